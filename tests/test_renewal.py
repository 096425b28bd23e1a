"""Which rows a refresh keeps, on two bare tables. Publishing them is the store's business."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from plain import plan_similarity
from tables import every_method, mixed

from dbsample.backends.duck import database as duck_database
from dbsample.backends.postgres import database as postgres_database
from dbsample.plan import Plan
from dbsample.progress import Progress
from dbsample.sampling.renewal import Tables, renew
from dbsample.spec import Spec

CASES = every_method(200) | {
    "replace": {"method": "random", "size": 200, "replace": True},
    "quotas": {"method": "leader", "size": 200, "by": "flag", "allocation": "equal", "include": "x > 2.5"},
}


class Kept:
    def __init__(self, engine, rows, key, **options):
        self.engine, self.state, self.names = engine, None, rows.column_names
        self.spec = Spec.parse({"table": "t", "key": key, **options})
        engine.load("t", rows, key)
        columns = ", ".join(f'"{name}" AS c{place}' for place, name in enumerate(self.names))
        extra = "CAST(0 AS DOUBLE PRECISION) AS weight, CAST(0 AS BIGINT) AS digest"
        engine.run(
            f"CREATE TABLE kept AS SELECT {columns}, {extra} FROM t LIMIT 0; CREATE TABLE ledger (digest BIGINT)"
        )
        self.refresh()

    def refresh(self):
        reading = (duck_database if self.engine.name == "duckdb" else postgres_database).reading
        with self.engine.connect() as connection:
            connection.execute("BEGIN" if self.engine.name == "duckdb" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            with reading(connection, self.spec) as snapshot:
                renewal = renew(snapshot, self.spec, Tables("kept", "ledger"), self.state, Progress())
            connection.execute("COMMIT")
        self.state = json.loads(json.dumps(renewal.state))
        found = self.engine.run("SELECT * FROM kept")
        self.rows, self.weight = Counter(row[:-2] for row in found), sum(row[-2] for row in found)
        return renewal

    def append(self, rows):
        self.engine.load("arriving", rows)
        self.engine.run("INSERT INTO t SELECT * FROM arriving")

    def check_against_source(self):
        source = Counter(self.engine.run("SELECT * FROM t"))
        assert self.rows.keys() <= source.keys() if self.spec.replace else self.rows <= source
        assert self.weight == pytest.approx(source.total())


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("case", CASES)
def test_a_refresh_keeps_what_it_can(engine, case, key):
    rows = mixed(3000) if key else mixed(3000).drop_columns("id").take(np.arange(3000) % 2500)
    kept = Kept(engine, rows, key, target="label", **CASES[case])
    first = kept.rows
    assert not kept.refresh().changed

    kept.append(mixed(30, seed=1, start=10**6).select(kept.names))
    renewal = kept.refresh()
    assert (kept.rows & first).total() >= 0.9 * first.total()
    assert (renewal.added, renewal.removed) == ((kept.rows - first).total(), (first - kept.rows).total())
    kept.check_against_source()

    second = kept.rows
    engine.run("DELETE FROM t WHERE count = 5; UPDATE t SET z = z + 1 WHERE count = 6")
    assert not kept.refresh().rebuilt
    kept.check_against_source()
    untouched = Counter({row: n for row, n in second.items() if row[kept.names.index("count")] not in (5, 6)})
    assert (kept.rows & untouched).total() >= 0.9 * untouched.total()
    assert kept.rows.total() == CASES[case].get("size", kept.rows.total())


@pytest.mark.parametrize("case", every_method(200))
def test_a_new_region_with_a_new_class_is_represented(duck, case):
    kept = Kept(duck, mixed(3000), "id", target="label", **CASES[case])
    kept.append(mixed(60, seed=2, start=10**6))
    duck.run("UPDATE t SET x = x + 50, label = 'new' WHERE id >= 1000000")
    assert kept.refresh().drift > 0
    assert any(row[-1] == "new" for row in kept.rows)


def test_an_updated_row_stays_and_is_current(engine):
    kept = Kept(engine, mixed(2000), "id", size=100)
    ids = {row[0] for row in kept.rows}
    engine.run("UPDATE t SET count = count + 100")
    renewal = kept.refresh()
    assert ({row[0] for row in kept.rows}, renewal.added, renewal.removed) == (ids, 0, 0)
    assert all(row[3] >= 100 for row in kept.rows)


@pytest.mark.parametrize("key", ["id", []])
def test_leader_keeps_its_guarantee(engine, key):
    kept = Kept(engine, mixed(1500), key, method="leader", threshold=0.7, stratum_size=200)
    kept.append(mixed(200, seed=3, start=10**6))
    kept.refresh()
    engine.run("DELETE FROM t WHERE id IN (SELECT c0 FROM kept WHERE c0 % 5 = 0); UPDATE t SET x = -x WHERE id % 7 = 0")
    assert not kept.refresh().rebuilt
    source, leaders = (
        pa.Table.from_pylist([dict(zip(kept.names, row, strict=True)) for row in rows])
        for rows in (engine.run("SELECT * FROM t"), kept.rows)
    )
    assert plan_similarity(source, leaders, Plan.from_json(kept.state["plan"])).max(axis=1).min() >= 0.7 - 1e-12


def test_late_rows_get_their_share(duck):
    kept = Kept(duck, mixed(2000), "id", size=200)
    for night in range(1, 9):
        kept.append(mixed(250, seed=night, start=night * 10**6))
        kept.refresh()
    assert sum(row[0] >= 10**6 for row in kept.rows) == pytest.approx(100, abs=15)


def test_entities_stay_whole(engine):
    kept = Kept(engine, mixed(3000), "id", size=40, unit="day")
    days = {row[5] for row in kept.rows}
    kept.append(mixed(100, seed=1, start=10**6))
    kept.refresh()
    assert {row[5] for row in kept.rows} == days
    assert kept.rows == Counter(row for row in engine.run("SELECT * FROM t") if row[5] in days)


def test_a_constant_column_that_begins_to_vary_rebuilds(duck):
    kept = Kept(duck, mixed(500).append_column("site", pa.array([1] * 500)), "id", method="leader", threshold=0.7)
    duck.run("UPDATE t SET site = 2 WHERE id = 30")
    assert kept.refresh().rebuilt
    assert any(row[-1] == 2 for row in kept.rows)
