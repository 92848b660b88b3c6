-- Two-step paths from each vertex.  Run: INPUT=edges OUTPUT=directory THREADS=2 duckdb -f join.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

CREATE TABLE edge AS
FROM read_csv(getenv('INPUT'), columns = {source: 'BIGINT', target: 'BIGINT'}, delim = ' ',
              quote = '', escape = '', header = false, auto_detect = false);

COPY (
    SELECT source, sum(degree)
    FROM edge JOIN (SELECT source AS middle, count(*) AS degree FROM edge GROUP BY source)
        ON target = middle
    GROUP BY source
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
