-- An inverted index.  Run: INPUT=documents OUTPUT=directory THREADS=2 duckdb -f index.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

COPY (
    SELECT word, array_to_string(list_sort(list(document)), ' ')
    FROM (
        SELECT DISTINCT document, unnest(string_split(line, ' ')) AS word
        FROM read_csv(getenv('INPUT'), columns = {document: 'INTEGER', line: 'VARCHAR'},
                      delim = '\t', quote = '', escape = '', header = false, auto_detect = false)
    )
    WHERE strlen(word) > 0
    GROUP BY word
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', QUOTE '', HEADER false, PER_THREAD_OUTPUT);
