-- Samples of the shop in demo.sql, on DuckDB or Postgres. Run dbsample init first, and dbsample refresh afterwards.
CREATE VIEW churn_source AS SELECT * FROM orders JOIN users USING (user_id);

-- A training set, refreshed every night at 03:00 UTC.
INSERT INTO dbsample.definitions (name, source, options, schedule)
VALUES ('churn_train', 'churn_source', '{"target": "churned", "size": 5000, "key": "order_id"}', '0 3 * * *');

-- A weighted miniature for dashboards. It stays as it is if a load leaves fewer than 100,000 orders.
INSERT INTO dbsample.definitions (name, source, options, schedule, min_rows)
VALUES ('orders_mini', 'orders', '{"size": 0.01, "by": "channel", "weight_column": "weight"}', '@hourly', 100000);

-- Test data: every user is at least 0.8 similar to one of these. Without a schedule it is refreshed on demand.
INSERT INTO dbsample.definitions (name, source, options)
VALUES ('users_cover', 'users', '{"method": "leader", "threshold": 0.8}');
