-- The triangles through each vertex.  Run: INPUT=rows OUTPUT=directory THREADS=2 duckdb -f triangles.sql
SET threads = getenv('THREADS')::INTEGER;
SET preserve_insertion_order = false;

CREATE MACRO pairs(path) AS TABLE
FROM read_csv(path, columns = {a: 'BIGINT', b: 'BIGINT'}, delim = ' ', quote = '', escape = '',
              header = false, auto_detect = false);

CREATE TABLE edge AS
SELECT DISTINCT least(a, b) AS a, greatest(a, b) AS b FROM pairs(getenv('INPUT')) WHERE a != b;

CREATE TABLE degree AS
SELECT vertex, count(*) AS n FROM (SELECT unnest([a, b]) AS vertex FROM edge) GROUP BY vertex;

-- From the lower degree to the higher.
CREATE TABLE link AS
SELECT if(x.n <= y.n, a, b) AS a, if(x.n <= y.n, b, a) AS b
FROM edge JOIN degree x ON a = x.vertex JOIN degree y ON b = y.vertex;

COPY (
    SELECT vertex, count(*)
    FROM (SELECT unnest([x.a, x.b, y.b]) AS vertex
          FROM link x JOIN link y ON x.b = y.a JOIN link z ON z.a = x.a AND z.b = y.b)
    GROUP BY vertex
) TO (getenv('OUTPUT')) (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT);
