-- Edges in order.  Run: INPUT=edges OUTPUT=file THREADS=2 duckdb -f order.sql
SET threads = getenv('THREADS')::INTEGER;

COPY (
    FROM read_csv(getenv('INPUT'), columns = {source: 'BIGINT', target: 'BIGINT'}, delim = ' ',
                  quote = '', escape = '', header = false, auto_detect = false)
    ORDER BY source, target
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false);
