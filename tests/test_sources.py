"""Every kind of source, the types that come back, and the state in which a caller's connection is left."""

import datetime
import decimal
import threading

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pyarrow as pa
import pytest
import sqlalchemy as sa
from tables import every_method, mixed, rows_of

import dbsample

TYPED = """
    CREATE TYPE mood AS ENUM ('sad', 'happy');
    CREATE TABLE t (
        id BIGINT, small SMALLINT, money DECIMAL(20, 4), token UUID, mood mood, doc JSON, list INTEGER[],
        words TEXT[], bytes BYTEA, gap INTERVAL, naive TIMESTAMP, zoned TIMESTAMPTZ, day DATE, clock TIME,
        single REAL, yes BOOLEAN
    );
    INSERT INTO t VALUES
        (9007199254740993, 1, 1234567890123456.7891, '00112233-4455-6677-8899-aabbccddeeff', 'sad',
         '{"b": 1, "a": [2]}',
         ARRAY[1, NULL], ARRAY['a,"b', '{}'], 'ab', INTERVAL '1 month -2 days 3 seconds', '2024-02-29 01:02:03.000004',
         '2024-06-01 12:00:00+02', '1999-12-31', '23:59:59.5', 0.1, true),
        (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (3, -5, -0.5, 'ffffffff-4455-6677-8899-000000000000', 'happy', '[]', ARRAY[7], ARRAY[''], '',
         INTERVAL '-1 hour', '1900-01-01', '1970-01-01 00:00:00+00', '2100-01-01', '00:00', -2, false)"""


def test_types_come_out_and_go_back_unchanged(engine):
    engine.run(TYPED)
    everything = sorted(map(repr, engine.run("SELECT CAST(t AS TEXT) FROM t")))
    for options in every_method(3).values():
        chosen = dbsample.sample(engine.source, "t", target="yes", include="true", **options)
        assert len(chosen) == 3
    chosen.save("copy")
    assert sorted(map(repr, engine.run("SELECT CAST(copy AS TEXT) FROM copy"))) == everything
    types = "SELECT data_type FROM information_schema.columns WHERE table_name = '{}' ORDER BY ordinal_position"
    assert engine.run(types.format("copy")) == engine.run(types.format("t"))

    row = max(chosen.to_arrow().to_pylist(), key=lambda row: row["id"])
    assert (row["money"], row["bytes"]) == (decimal.Decimal("1234567890123456.7891"), b"ab")
    assert (row["list"], row["words"], row["doc"]) == ([1, None], ['a,"b', "{}"], '{"b": 1, "a": [2]}')
    assert row["gap"] == pa.MonthDayNano([1, -2, 3 * 10**9])
    assert row["zoned"] == datetime.datetime(2024, 6, 1, 10, tzinfo=datetime.UTC)
    assert row["naive"] == datetime.datetime(2024, 2, 29, 1, 2, 3, 4)
    assert (str(chosen.to_pandas()["small"].dtype), chosen.to_pandas()["id"].max()) == ("Int16", 9007199254740993)


@pytest.mark.parametrize("key", [[], "token", "money", "naive", ["bytes", "clock", "gap", "single", "mood", "yes"]])
def test_types_give_the_same_rows_on_both_engines(duck, postgres, key):
    found = []
    for engine in (duck, postgres):
        engine.run(TYPED)
        engine.run("""DELETE FROM t; INSERT INTO t
                (id, money, token, mood, bytes, gap, naive, zoned, clock, single, yes)
            SELECT n, n * 1.25, CAST(md5(CAST(n AS TEXT)) AS UUID),
                   CAST(CASE WHEN n % 3 = 0 THEN 'sad' ELSE 'happy' END AS mood),
                   CAST(md5(CAST(n AS TEXT)) AS BYTEA), n % 7 * INTERVAL '5 months 1 day',
                   TIMESTAMP '2020-01-01' + n * n * INTERVAL '1.001 seconds',
                   TIMESTAMPTZ '2020-01-01 00:00+00' + n % 50 * INTERVAL '1 hour',
                   TIME '00:00' + n % 9 * INTERVAL '1 minute', n % 16 * 0.25, n % 2 = 0
            FROM generate_series(1, 500) AS s(n)""")
        samples = [
            dbsample.sample(engine.source, "t", key=key, method=m, size=40) for m in ("random", "spread", "leader")
        ]
        found.append([chosen.to_arrow()["id"].to_pylist() for chosen in samples])
    assert found[0] == found[1]


def test_postgres_values_that_arrow_cannot_hold_are_kept(postgres):
    postgres.run("""CREATE EXTENSION citext;
        CREATE TABLE t (n NUMERIC, m NUMERIC(5, 1), c CHAR(3), ci CITEXT, ts TIMESTAMP, ip INET, p POINT, grid INT[]);
        INSERT INTO t VALUES (1.50, 'NaN', 'a', 'A', 'infinity', '10.0.0.1', '(1,2)', '{{1},{2}}'),
                             (1e20, 1, 'b', 'a', '2000-01-01', '::1', '(0,0)', '{}')""")
    chosen = dbsample.sample(postgres.source, "t", method="leader", threshold=1.0, features="ci")
    chosen.save("copy")
    assert sorted(postgres.run("SELECT copy::text FROM copy")) == sorted(postgres.run("SELECT t::text FROM t"))
    assert sorted(chosen.to_arrow()["m"].to_pylist()) == ["1.0", "NaN"]


def test_a_pandas_frame_keeps_its_index_and_dtypes():
    frame = mixed(500).to_pandas().set_index(pd.Index([f"row {n % 400}" for n in range(500)], name="place"))
    frame = frame.astype({"count": "Int8", "label": "category", "x": "float16"})
    frame[7] = [1, "mixed", None, 2.5, (1,)] * 100
    frame["when"] = pd.date_range("2024-01-01", periods=500, freq="1001ns", tz="Asia/Tokyo")
    frame["month"] = pd.period_range("2000-01", periods=500, freq="M")
    frame["band"], frame["wait"] = pd.cut(frame["z"], 3), pd.to_timedelta(frame["id"], "s")
    before = frame.copy()
    chosen = dbsample.sample(frame, size=50, target="label", where="count > 0").to_pandas()
    pd.testing.assert_frame_equal(chosen, frame[frame["id"].isin(chosen["id"])])
    pd.testing.assert_frame_equal(frame, before)


def test_polars_and_arrow():
    table = mixed(500)
    expected = rows_of(dbsample.sample(table, size=30))
    for source in (pl.from_arrow(table), table.to_reader(), table.to_batches()[0]):
        assert rows_of(dbsample.sample(source, size=30)) == expected
    assert dbsample.sample(table, size=30).to_arrow().schema == table.schema
    assert dbsample.sample(table, query="SELECT DISTINCT label FROM source", size=9).to_arrow().shape == (3, 1)


def test_table_names(engine):
    engine.run('CREATE SCHEMA "my.s"; CREATE TABLE "my.s"."Orders" AS SELECT 1 AS a')
    for name in (None, "my.s.Orders", '"my.s".orders'):
        assert len(dbsample.sample(engine.source, name, size=1)) == 1


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_duckdb_connection_is_left_as_it_was(in_transaction):
    with duckdb.connect() as connection:
        connection.execute("BEGIN" if in_transaction else "SELECT 1").fetchall()
        connection.register("incoming", mixed(500))
        connection.execute("CREATE TEMPORARY TABLE t AS FROM incoming")
        state = (
            "SELECT name, value FROM duckdb_settings() UNION ALL SELECT table_name, '' FROM information_schema.tables"
        )
        before = sorted(connection.execute(state).fetchall())
        for source in ({"table": "t"}, {"table": "incoming"}, {"query": "FROM t"}):
            assert len(dbsample.sample(connection, **source)) > 0
        assert sorted(connection.execute(state).fetchall()) == before
        connection.execute("ROLLBACK" if in_transaction else "BEGIN")


def test_a_duckdb_file_that_this_process_has_open(duck):
    duck.load("t", mixed(100))
    for read_only in (False, True):
        with duckdb.connect(duck.source, read_only=read_only):
            assert len(dbsample.sample(duck.source, "t", size=5)) == 5


def test_a_sqlalchemy_connection_is_left_as_it_was(postgres):
    postgres.load("t", mixed(500), "id")
    database = sa.create_engine(postgres.source.replace("postgresql:", "postgresql+psycopg:"))
    expected = rows_of(dbsample.sample(postgres.source.replace("postgresql:", "postgres:"), "t", size=20))
    assert rows_of(dbsample.sample(database, "t", size=20)) == expected
    with database.connect() as connection:
        assert rows_of(dbsample.sample(connection, "t", size=20)) == expected
        connection.exec_driver_sql("DELETE FROM t WHERE id > 20; SET extra_float_digits = 0; SET DateStyle = 'German'")
        settings = connection.exec_driver_sql("SHOW ALL").fetchall()
        with pytest.raises(dbsample.UsageError):
            dbsample.sample(connection, "t", size=20, where="nope")
        chosen = dbsample.sample(connection, "t", size=20)
        assert rows_of(chosen) == rows_of(mixed(500).slice(0, 7))
        chosen.save("copy")
        assert connection.exec_driver_sql("SHOW ALL").fetchall() == settings
        connection.rollback()
    database.dispose()
    assert postgres.run("SELECT count(*), to_regclass('copy') FROM t") == [(500, None)]


def test_libpq_variables(postgres, monkeypatch):
    postgres.load("t", mixed(50))
    url = sa.make_url(postgres.source)
    given = {
        "HOST": url.host,
        "PORT": url.port,
        "USER": url.username,
        "DATABASE": url.database,
        "PASSWORD": url.password,
    }
    for name, value in given.items():
        monkeypatch.setenv(f"PG{name}", str(value or ""))
    assert len(dbsample.sample("postgresql://", "t", size=5)) == 5


def test_a_read_only_role_in_a_read_only_transaction_on_a_partitioned_table(postgres):
    postgres.load("flat", mixed(600), "id")
    role = f"reader_{postgres.database}"
    postgres.run(f"""
        CREATE TABLE t (LIKE flat, PRIMARY KEY (id)) PARTITION BY HASH (id);
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT * FROM flat; CREATE VIEW v AS SELECT * FROM t;
        CREATE ROLE {role} LOGIN PASSWORD 'pw'; GRANT SELECT ON t, v TO {role};
        ALTER ROLE {role} SET default_transaction_read_only = on""")
    reader = sa.make_url(postgres.source).set(username=role, password="pw")
    try:
        for options in every_method(40).values():
            expected = rows_of(dbsample.sample(postgres.source, "flat", target="label", **options))
            assert rows_of(dbsample.sample(reader, "t", target="label", **options)) == expected
            assert rows_of(dbsample.sample(reader, "v", target="label", key="id", **options)) == expected
        with pytest.raises(dbsample.SourceError, match="different rows on two reads"):
            dbsample.sample(reader, query="SELECT id, random() AS r FROM t", size=10)
        with pytest.raises(dbsample.SourceError, match="permission denied"):
            dbsample.sample(reader, "flat", size=10)
    finally:
        postgres.run(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_writes_during_a_run(engine):
    engine.load("t", {"id": np.arange(2000), "x": np.arange(2000) % 97, "version": np.zeros(2000, int)})
    stop = threading.Event()

    def write(connection):
        while not stop.wait(0.002):
            connection.execute("UPDATE t SET version = version + 1, id = id + 2000")

    with engine.connect() as writer:
        thread = threading.Thread(target=write, args=[writer])
        thread.start()
        try:
            samples = [dbsample.sample(engine.source, "t", key="id", method="leader", size=50) for _ in range(4)]
        finally:
            stop.set()
            thread.join()
    versions = [set(chosen.to_arrow()["version"].to_pylist()) for chosen in samples]
    assert all(len(version) == 1 for version in versions)
    assert versions[0] != versions[-1]


def test_a_callers_read_committed_transaction_is_read_once(postgres):
    postgres.load("t", mixed(300), "id")
    with psycopg.connect(postgres.source) as connection:
        connection.execute("SELECT 1")
        assert len(dbsample.sample(connection, "t", size=30, where="random() < 0.5")) == 30
        assert connection.info.transaction_status.name == "INTRANS"


@pytest.mark.parametrize("text", ["1=1); DELETE FROM t; SELECT (1", "true)) AS r; COMMIT; DELETE FROM t; SELECT ((1"])
@pytest.mark.parametrize("option", ["where", "include", "query"])
def test_sql_options_cannot_change_the_source(engine, option, text):
    engine.load("t", mixed(50))
    given = {"query": f"SELECT * FROM t WHERE {text}"} if option == "query" else {"table": "t", option: text}
    with engine.connect() as connection, pytest.raises(dbsample.DbsampleError):
        dbsample.sample(connection, size=5, **given)
    assert engine.run("SELECT count(*) FROM t") == [(50,)]
