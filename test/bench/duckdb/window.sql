-- A moving sum of three rows.  Run: INPUT=rows OUTPUT=directory THREADS=2 duckdb -f window.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

CREATE MACRO pairs(path) AS TABLE
FROM read_csv(path, columns = {a: 'BIGINT', b: 'BIGINT'}, delim = ' ', quote = '', escape = '',
              header = false, auto_detect = false);

COPY (
    SELECT a, (sum(b) OVER (ORDER BY a ROWS 2 PRECEDING))::BIGINT FROM pairs(getenv('INPUT'))
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
