-- Postgres: a role that can sample the shop in demo.sql and little else. Run this as the database's owner or a
-- superuser, set a password with \password sampler, and then run dbsample init as sampler.
CREATE ROLE sampler LOGIN;
CREATE SCHEMA dbsample AUTHORIZATION sampler;

-- Where its views are published, and what it may read.
CREATE SCHEMA samples AUTHORIZATION sampler;
ALTER ROLE sampler SET search_path = samples, public;
GRANT SELECT ON orders, users TO sampler;
