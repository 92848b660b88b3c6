-- Readings by station and year.  Run: INPUT=table OUTPUT=directory THREADS=2 duckdb -f table.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

COPY (
    SELECT station, year(date), count(*), round(10 * min(temperature))::INTEGER
    FROM read_csv(getenv('INPUT'), header = true, auto_detect = false,
                  columns = {station: 'VARCHAR', date: 'DATE', humidity: 'INTEGER',
                             temperature: 'DOUBLE', remark: 'VARCHAR'})
    GROUP BY ALL
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
