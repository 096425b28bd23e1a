WITH dbsample_pool AS
(SELECT lot, quota, start_, weight, (CAST(0 AS BIGINT) / CAST(8 AS BIGINT)) * 7 + CASE WHEN ((CAST(c3 AS TEXT) COLLATE "C") < 'plus') THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 48.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 39.0e0) THEN 0 ELSE 1 END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 57.0e0) THEN 2 ELSE 3 END END ELSE CASE WHEN ((CAST(c3 AS TEXT) COLLATE "C") < 'team') THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 47.0e0) THEN 4 ELSE 5 END ELSE 6 END END AS bucket, (CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 47.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 38.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 32.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 27.0e0) THEN 0 ELSE 1 END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 35.0e0) THEN 2 ELSE 3 END END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 43.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 41.0e0) THEN 4 ELSE 5 END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 45.0e0) THEN 6 ELSE 7 END END END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 56.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 51.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 49.0e0) THEN 8 ELSE 9 END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 53.0e0) THEN 10 ELSE 11 END END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 62.0e0) THEN CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 59.0e0) THEN 12 ELSE 13 END ELSE CASE WHEN (CAST(c1 AS DOUBLE PRECISION) < 67.0e0) THEN 14 ELSE 15 END END END END + CASE WHEN ((CAST(c3 AS TEXT) COLLATE "C") < 'team') THEN CASE WHEN ((CAST(c3 AS TEXT) COLLATE "C") < 'plus') THEN 0 ELSE 16 END ELSE 32 END) AS o0, CAST(c1 AS DOUBLE PRECISION) AS o1, ((((code * 489446215 + 1245208132) & 2147483647) * code + 4611686020084949311) % 2147483629) AS o2, c0 AS o3, c0, c1, c2, c3, c4
FROM (WITH dbsample_claims AS
(SELECT digest, members, row_number() OVER (ORDER BY pinned ASC NULLS LAST) - 1 AS lot, least(members, 1) AS low, CAST(members AS DOUBLE PRECISION) AS claim, CAST(greatest(least(CAST(sum(members) OVER () AS BIGINT), 2), sum(least(members, 1)) OVER ()) AS BIGINT) AS size_
FROM (SELECT pinned, CAST(0 AS BIGINT) AS digest, count(*) AS members
FROM (SELECT pinned
FROM (SELECT * FROM (SELECT *, false FROM (SELECT "user_id", "age", "country", "plan", "joined" FROM "public"."users") AS dbsample_source) AS renamed(c0, c1, c2, c3, c4, pinned)) AS dbsample_rows) AS named GROUP BY pinned) AS counted),
dbsample_quotas AS
(SELECT digest, CAST(least(2147483629, ceil(2147483629 * (greatest(8, CAST(65536 AS DOUBLE PRECISION) / size_) * quota + 100) / members)) AS BIGINT) AS rate, lot, quota, (lot * 1098323249 + 263193550) % 2147483629 AS start_, CAST(members AS DOUBLE PRECISION) / quota AS weight
FROM (SELECT *, CAST(floor(ideal) + CAST(row_number() OVER (ORDER BY CASE WHEN (floor(ideal) < members) THEN floor((ideal - floor(ideal)) * 1000000000 + CAST(0.5 AS DOUBLE PRECISION)) ELSE -1 END DESC, lot ASC) <= size_ - sum(floor(ideal)) OVER () AS INTEGER) AS BIGINT) AS quota
FROM (SELECT *, CAST(least(greatest((SELECT CASE WHEN (slope > 0) THEN left_ / slope ELSE at_ END AS anon_1
FROM (SELECT at_, sum(slope) OVER (ORDER BY at_ ASC) AS slope, (size_ - sum(low) OVER ()) - sum(base) OVER (ORDER BY at_ ASC) AS left_
FROM (SELECT low / claim AS at_, claim AS slope, -low AS base, low, size_
FROM dbsample_claims UNION ALL SELECT members / claim AS anon_2, -claim AS anon_3, members, 0 AS anon_4, size_
FROM dbsample_claims) AS bends) AS pieces
WHERE at_ * slope <= left_ + 0.001 ORDER BY at_ DESC
 LIMIT 1) * claim, low), members) AS DOUBLE PRECISION) AS ideal
FROM dbsample_claims) AS ideals) AS shared)
 SELECT *, row_code AS code
FROM (SELECT *, coalesce(CAST(c0 AS BIGINT), 2147483628) % 2147483629 AS row_code, CAST(0 AS BIGINT) AS row_group
FROM (SELECT * FROM (SELECT *, false FROM (SELECT "user_id", "age", "country", "plan", "joined" FROM "public"."users") AS dbsample_source) AS renamed(c0, c1, c2, c3, c4, pinned)) AS dbsample_rows) AS dbsample_rows JOIN dbsample_quotas ON row_group = digest
WHERE ((((row_code * 1003071577 + 897762418) & 2147483647) * row_code + 4611686019355235768) % 2147483629) < rate) AS dbsample_rows),
dbsample_ranked AS
(SELECT *, row_number() OVER (PARTITION BY lot ORDER BY bucket ASC NULLS LAST, o0 ASC NULLS LAST, o1 ASC NULLS LAST, o2 ASC NULLS LAST, o3 ASC NULLS LAST) AS rank_, count(*) OVER (PARTITION BY lot) AS in_lot
FROM dbsample_pool)
 SELECT c0 AS "user_id", c1 AS "age", c2 AS "country", c3 AS "plan", c4 AS "joined"
FROM dbsample_ranked
WHERE (rank_ * quota + start_ % in_lot) % in_lot < quota
