-- The caller sets @rows. The last statement fails, so that an error and its status are compared too.
CREATE TABLE readings (id INTEGER PRIMARY KEY, station TEXT, value REAL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < @rows)
INSERT INTO readings SELECT n, printf('station %02d', n * n % 37), n * 7919 % 1009 / 8.0 FROM numbers;
CREATE INDEX by_value ON readings (value);
UPDATE readings SET value = -value WHERE id % 11 = 0;
DELETE FROM readings WHERE station LIKE '%3';
SELECT station, count(*), avg(value), rank() OVER (ORDER BY sum(value)) FROM readings GROUP BY station;
SELECT count(*) FROM readings AS a JOIN readings AS b ON a.value = b.value WHERE a.id < 500;
PRAGMA integrity_check;
INSERT INTO readings VALUES (1, 'again', 0);
