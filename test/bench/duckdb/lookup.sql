-- The sales of each brand.  Run: INPUT=rows OUTPUT=directory THREADS=2 duckdb -f lookup.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

CREATE MACRO pairs(path) AS TABLE
FROM read_csv(path, columns = {a: 'BIGINT', b: 'BIGINT'}, delim = ' ', quote = '', escape = '',
              header = false, auto_detect = false);

COPY (
    SELECT brand.b, sum(sale.b)
    FROM pairs(getenv('INPUT')) sale JOIN pairs(getenv('INPUT') || '.brands') brand USING (a)
    GROUP BY ALL
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
