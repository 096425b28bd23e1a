"""Stored samples: the same on DuckDB and Postgres."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from engines import quote
from tables import mixed

import dbsample
from dbsample import DbsampleError, UsageError, store
from dbsample.store import migrations


def stocked(engine):
    """A table t, and a published sample of it called s."""
    engine.load("t", mixed(1000), "id")
    store.init(engine.source)
    store.define(engine.source, "s", "t", size=50)
    store.refresh(engine.source)
    return engine


@pytest.fixture
def db(engine):
    return stocked(engine)


def rows(db, name="s"):
    return db.run(f"SELECT * FROM {name} ORDER BY id")


def columns(db, name="s"):
    with db.connect() as connection:
        return [column[0] for column in connection.execute(f"SELECT * FROM {name} LIMIT 0").description]


def failure(db, *names):
    with pytest.raises(store.RefreshError) as caught:
        store.refresh(db.source, *names)
    return str(caught.value)


def test_the_view_holds_what_sample_gives_and_follows_the_source(db):
    drawn = dbsample.sample(db.source, "t", size=50).to_arrow().sort_by("id")
    assert rows(db) == [tuple(row.values()) for row in drawn.to_pylist()]
    assert columns(db) == columns(db, "t")
    db.run("CREATE VIEW above AS SELECT id FROM s")
    gone = rows(db)[0][0]
    store.refresh(db.source)
    db.run(f"DELETE FROM t WHERE id = {gone}")
    store.refresh(db.source)
    assert rows(db, "above") == [row[:1] for row in rows(db)]
    assert (gone,) not in rows(db, "above")
    store.refresh(db.source, full=True)
    logged = db.run("SELECT action, rows_in, rows_out, rows_added - rows_removed FROM dbsample.runs ORDER BY run")
    assert logged == [
        ("rebuilt", 1000, 50, 50),
        ("unchanged", 1000, 50, 0),
        ("updated", 999, 50, 0),
        ("rebuilt", 999, 50, 0),
    ]
    assert db.run("SELECT bool_and(finished_at > started_at AND seconds > 0) FROM dbsample.runs") == [(True,)]


def test_only_a_change_that_affects_the_rows_rebuilds(db):
    store.define(db.source, "s", "t", size=50, schedule="@daily", threads=1, min_rows=5)
    assert store.refresh(db.source)[0].action == "unchanged"
    store.define(db.source, "s", query="SELECT * FROM t WHERE flag", size=20, weight_column="w")
    assert store.refresh(db.source)[0].action == "rebuilt"
    assert db.run("SELECT count(*), round(sum(w)) FROM s") == db.run("SELECT 20, count(*) FROM t WHERE flag")


@pytest.mark.parametrize("change", ["ADD COLUMN n INTEGER", "DROP COLUMN z", "RENAME x TO y", "ALTER z TYPE TEXT"])
def test_columns_are_followed(db, change):
    db.run(f"ALTER TABLE t {change}")
    [run] = store.refresh(db.source)
    assert (run.action, run.rows_added, run.rows_removed) == ("rebuilt", 50, 50)
    assert columns(db) == columns(db, "t")
    assert set(rows(db)) < set(rows(db, "t"))
    db.run("DELETE FROM t WHERE id < 300")
    assert store.refresh(db.source)[0].action == "updated"
    assert set(rows(db)) < set(rows(db, "t"))


def test_an_emptied_source_fails_and_keeps_the_sample(db):
    before = rows(db)
    db.run("DELETE FROM t WHERE id >= 300")
    db.run("UPDATE dbsample.definitions SET min_rows = 500")
    assert "has 100 rows, and min_rows is 500" in failure(db)
    db.run("DELETE FROM t")
    store.define(db.source, "s", "t", size=50)
    assert "has 0 rows" in failure(db)
    assert rows(db) == before
    [status] = store.status(db.source)
    assert (status.state, status.rows) == ("failed", 50)
    assert db.run("SELECT error FROM dbsample.runs WHERE run = 3") == [(status.error,)]
    store.define(db.source, "s", "t", size=50, min_rows=0)
    store.refresh(db.source)
    assert rows(db) == []


def test_bad_definitions_fail_alone(db):
    bad = {
        "'a', 't', '{\"sise\": 5}', NULL": "Did you mean 'size'",
        "'b', 'tt', '{}', NULL": "Unknown table 'tt'",
        "'c', 't', '[1]', NULL": "JSON object",
        "'d', 't', '{}', 'nightly'": "Cannot read the schedule",
        "'e', 't', '{}', '0 0 30 2 *'": "Cannot read the schedule",
        "'f', NULL, NULL, NULL": "Give a source",
        "'g', 't', '{\"where\": \"CAST(word AS INTEGER) > 0\"}', NULL": "Cannot refresh 'g'",
        "'h', 'postgresql://u:hunter2@db/x', '{}', NULL": "not a URL",
        "'i', 't', '{\"where\": \"true); DROP TABLE t; --\"}', NULL": "",
        "'nowhere.j', 't', '{\"size\": 5}', NULL": "nowhere",
        "'dbsample.runs', 't', '{}', NULL": "other than dbsample",
        "'T', 't', '{}', NULL": "belongs to another table",
        "'', 't', '{}', NULL": "A sample is called",
    }
    db.run(f"INSERT INTO dbsample.definitions (name, source, options, schedule) VALUES ({'), ('.join(bad)})")
    assert "hunter2" not in failure(db)
    found = {status.name: status for status in store.status(db.source)}
    assert found["s"].state == "fresh"
    for values, cause in bad.items():
        assert cause in found[values.split("'")[1]].error
    assert len(rows(db, "t")) == 1000


def test_define_refuses_early(db):
    db.run("CREATE VIEW mine AS SELECT 1 AS id")
    for name, source, options, cause in [
        ("mine", "t", {}, "belongs to another"),
        ("n", "t", {"target": "lable"}, "Did you mean 'label'"),
        ("n", "t", {"where": "nope > 1"}, "nope"),
        ("n", "t", {"schedule": "* * * * * *"}, "schedule"),
        ("n", "t", {"min_rows": -1}, "min_rows"),
        ("n", "t", {"threshold": 0.5, "method": "mst"}, "does not apply"),
        ("n", "n", {}, "Unknown table"),
        ("s", "s", {}, "own source"),
    ]:
        with pytest.raises(UsageError, match=cause):
            store.define(db.source, name, source, **options)
    assert db.run("SELECT name, source FROM dbsample.definitions") == [("s", "t")]


def test_a_sample_of_a_sample_comes_second_but_never_of_itself(db):
    store.define(db.source, "m", "s", size=20)
    store.define(db.source, "a", "m", size=5)
    assert [run.name for run in store.refresh(db.source)] == ["s", "m", "a"]
    assert set(rows(db, "a")) < set(rows(db, "m")) < set(rows(db))
    db.run("CREATE VIEW loop AS SELECT * FROM s; UPDATE dbsample.definitions SET source = 'loop' WHERE name = 's'")
    assert "own source" in failure(db, "s")


def test_a_dropped_view_comes_back_and_a_replaced_one_is_left_alone(db):
    before = rows(db)
    db.run("DROP VIEW s")
    store.refresh(db.source)
    assert rows(db) == before
    db.run("DROP VIEW s; CREATE VIEW s AS SELECT 7 AS id")
    assert "belongs to another" in failure(db)
    store.drop(db.source, "s")
    assert rows(db) == [(7,)]


def test_a_definition_renamed_in_sql_leaves_an_orphan_until_it_is_dropped(db):
    db.run("UPDATE dbsample.definitions SET name = 'r'")
    assert [(status.name, status.state) for status in store.status(db.source)] == [("r", "due"), ("s", "orphaned")]
    store.refresh(db.source)
    assert rows(db, "r") == rows(db)
    store.drop(db.source, "s")
    store.drop(db.source, "r")
    left = db.run(
        "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('dbsample', 'main', 'public')"
    )
    assert sorted(name for (name,) in left) == ["definitions", "runs", "samples", "t", "version"]
    with pytest.raises(UsageError, match="Unknown sample"):
        store.drop(db.source, "s")


def test_names_stay_text(db):
    odd = 'it\'s "50%"; $1 \\ é'
    db.run(f"CREATE SCHEMA other; CREATE VIEW v AS SELECT id, x AS {quote(odd)}, z AS weight, count AS c0 FROM t")
    store.define(db.source, name := f"other.{quote(odd)}", "v", size=5, weight_column="digest")
    store.refresh(db.source, name)
    assert columns(db, name) == ["id", odd, "weight", "c0", "digest"]
    store.drop(db.source, name)


def test_racing_refreshes_take_turns(db):
    db.run("DELETE FROM t WHERE id < 600")
    with db.connect(), ThreadPoolExecutor(3) as threads:
        done = list(threads.map(lambda _: store.refresh(db.source)[0].action, range(3)))
    assert sorted(done) == ["unchanged", "unchanged", "updated"]
    assert len(set(rows(db))) == len(rows(db)) == 50


def test_a_run_left_running_counts_as_failed(db):
    db.run("UPDATE dbsample.runs SET status = 'running'")
    assert store.status(db.source)[0].state == "failed"
    store.refresh(db.source)
    assert db.run("SELECT status FROM dbsample.runs ORDER BY run") == [("failed",), ("succeeded",)]


def test_a_callers_connection_is_left_as_it_was(db):
    with db.connect() as connection:
        assert store.refresh(connection, full=True)[0].rows_out == 50
        connection.execute("BEGIN")
        with pytest.raises(UsageError, match="inside a transaction"):
            store.refresh(connection)
        connection.execute("ROLLBACK")


def test_versions(engine, monkeypatch):
    with pytest.raises(UsageError, match="Run dbsample init"):
        store.status(engine.source)
    assert [store.init(engine.source)["migrations"] for _ in range(2)] == [1, 0]
    steps = [lambda keeper: keeper.run("CREATE TABLE later (n INTEGER)"), lambda keeper: keeper.run("SELECT nope")]
    with monkeypatch.context() as later:
        later.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, *steps])
        with pytest.raises(UsageError, match="older dbsample"):
            store.refresh(engine.source)
        with pytest.raises(DbsampleError, match="nope"):
            store.init(engine.source)
        migrations.MIGRATIONS[-1] = lambda keeper: keeper.run("INSERT INTO later VALUES (1)")
        assert store.init(engine.source)["migrations"] == 2
    for call in (store.init, store.refresh, store.status, store.serve):
        with pytest.raises(UsageError, match=r"version 3.* Upgrade dbsample"):
            call(engine.source)


def test_init_creates_a_duckdb_file_but_not_one_named_like_the_schema(tmp_path):
    store.init(tmp_path / "new.duckdb")
    assert store.status(tmp_path / "new.duckdb") == []
    with pytest.raises(UsageError, match="another name"):
        store.init(tmp_path / "dbsample.duckdb")


def test_a_duckdb_file_may_be_renamed_or_attached(duck, tmp_path):
    duck.source = str(Path(stocked(duck).source).rename(tmp_path / "moved.duckdb"))
    assert store.refresh(duck.source)[0].action == "unchanged"
    with duckdb.connect() as other:
        assert other.execute(f"ATTACH '{duck.source}' AS far; SELECT count(*) FROM far.s").fetchall() == [(50,)]


def test_a_file_of_rows_cannot_store_samples(tmp_path):
    (path := tmp_path / "rows.csv").write_text("a\n1\n")
    with pytest.raises(UsageError, match="Stored samples need"):
        store.init(path)
