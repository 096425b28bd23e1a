-- A made-up shop, the same on DuckDB and Postgres. Its random numbers are arithmetic on the keys.
CREATE TABLE users (user_id BIGINT PRIMARY KEY, age INTEGER, country TEXT, plan TEXT, joined DATE);
INSERT INTO users
SELECT id,
       18 + a % 31 + b % 29,
       CASE WHEN a % 100 < 55 THEN 'US' WHEN a % 100 < 80 THEN 'DE' WHEN a % 100 < 99 THEN 'JP' ELSE 'IS' END,
       CASE WHEN b % 10 < 6 THEN 'free' WHEN b % 10 < 9 THEN 'plus' ELSE 'team' END,
       DATE '2020-01-01' + CAST(a % 1499 AS INTEGER)
FROM (SELECT id, (id * 48271 % 999983) * (id + 7919) % 1000003 AS a, (id * 69621 % 999979) * (id + 104729) % 1000033 AS b
      FROM (SELECT CAST(n AS BIGINT) AS id FROM generate_series(1, 20000) AS series(n)) AS ids) AS draws;

CREATE TABLE orders (
    order_id BIGINT PRIMARY KEY, user_id BIGINT, amount DOUBLE PRECISION, items INTEGER, days_late INTEGER,
    discount DOUBLE PRECISION, channel TEXT, churned BOOLEAN
);
INSERT INTO orders
SELECT id, 1 + c % 20000, amount, 1 + a % 7, days_late, CASE WHEN b % 4 > 0 THEN b % 41 END, channel,
       (days_late > 6 AND b % 41 < 20) OR (channel = 'app' AND amount > 150 + 30 * (a % 7)) OR c % 97 < 2
FROM (SELECT id, a, b, c,
             5 + (a % 211) * (b % 199) * CAST(0.015625 AS DOUBLE PRECISION) AS amount,
             CASE WHEN c % 3 = 0 THEN a % 13 ELSE 0 END AS days_late,
             CASE WHEN c % 11 < 6 THEN 'web' WHEN c % 11 < 10 THEN 'app' ELSE 'phone' END AS channel
      FROM (SELECT id, (id * 48271 % 999983) * (id + 7919) % 1000003 AS a,
                   (id * 69621 % 999979) * (id + 104729) % 1000033 AS b,
                   (id * 16807 % 999961) * (id + 1299709) % 1000037 AS c
            FROM (SELECT CAST(n AS BIGINT) AS id FROM generate_series(1, 200000) AS series(n)) AS ids) AS draws) AS made;
