-- The three greatest of each key.  Run: INPUT=rows OUTPUT=directory THREADS=2 duckdb -f top.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

CREATE MACRO pairs(path) AS TABLE
FROM read_csv(path, columns = {a: 'BIGINT', b: 'BIGINT'}, delim = ' ', quote = '', escape = '',
              header = false, auto_detect = false);

COPY (
    SELECT a, unnest(max(b, 3)) FROM pairs(getenv('INPUT')) GROUP BY a
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
