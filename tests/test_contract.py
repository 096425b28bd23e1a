"""What every method promises. A new method inherits these tests through `every_method`."""

import json
from collections import Counter

import duckdb
import numpy as np
import pyarrow.parquet
import pytest
from tables import every_method, mixed, rows_of, shuffled

import dbsample
from dbsample.methods import METHODS

CASES = every_method(150)
methods = pytest.mark.parametrize("case", CASES)


def test_every_method_is_covered():
    assert {options["method"] for options in CASES.values()} == set(METHODS)


def keyless(rows):
    """With copies, and with rows that differ only in a column that is no feature."""
    table = mixed(rows).drop_columns("id").take(np.arange(rows) % (rows * 2 // 3))
    return table.append_column("note", [np.arange(rows) % 2])


@pytest.mark.parametrize("key", ["id", None])
@methods
def test_same_rows_on_every_engine_in_any_order_with_any_threads(duck, postgres, case, key):
    # More rows than the pilot holds, so that the plan is learned from a subset.
    table = mixed(18_000) if key else keyless(18_000)
    options = CASES[case] | {"target": "label", "key": key, "exclude": [] if key else "note", "stratum_size": 100}
    duck.load("t", table)
    postgres.load("t", shuffled(table))
    samples = [
        dbsample.sample(duck.source, "t", threads=1, **options),
        dbsample.sample(postgres.source, "t", threads=3, **options),
        dbsample.sample(shuffled(table, 2), threads=4, **options),
    ]
    first, second, third = (list(zip(rows_of(s), s.weights.tolist(), strict=True)) for s in samples)
    assert first == second
    assert sorted(first) == sorted(third)
    assert Counter(rows_of(samples[0])) <= Counter(rows_of(table))
    assert len(first) == options.get("size", len(first))
    assert samples[0].weights.sum() == pytest.approx(len(table))


@pytest.mark.parametrize("method", ["spread", "random", "stratified"])
@pytest.mark.parametrize("key", ["id", None])
def test_same_rows_where_the_table_is_thinned(duck, postgres, method, key):
    table = mixed(90_000) if key else keyless(90_000)
    duck.load("t", table)
    postgres.load("t", shuffled(table))
    first, second = (
        rows_of(dbsample.sample(engine.source, "t", method=method, size=100, target="label", key=key))
        for engine in (duck, postgres)
    )
    assert first == second


def test_same_rows_with_a_uuid_key(duck, postgres):
    samples = []
    for engine in (duck, postgres):
        engine.run("""CREATE TABLE t AS SELECT CAST(md5(CAST(n AS TEXT)) AS UUID) AS id, n
                      FROM generate_series(1, 500) AS numbers(n)""")
        samples.append(dbsample.sample(engine.source, "t", method="random", size=50, key="id").to_arrow()["n"])
    assert samples[0].to_pylist() == samples[1].to_pylist()


@methods
def test_the_summary_is_json(case):
    chosen = dbsample.sample(mixed(600), target="label", key="id", **CASES[case])
    summary = json.loads(json.dumps(chosen.summary(), allow_nan=False))
    assert (summary["method"], summary["rows_in"], summary["rows_out"]) == (CASES[case]["method"], 600, len(chosen))
    assert summary["unbiased"] == (case in ("spread", "random", "stratified", "systematic", "sorted"))
    assert summary["strata"] >= 1
    assert summary["seconds"]["fetch"] > 0


@pytest.mark.parametrize("case", ["guided", "spread", "random", "stratified", "systematic", "sorted", "mst"])
def test_another_seed_gives_other_rows(case):
    first, second = (rows_of(dbsample.sample(mixed(2000), target="label", seed=s, **CASES[case])) for s in (0, 1))
    assert first != second


def test_a_parquet_file_gives_the_same_rows_as_its_table(tmp_path):
    table = mixed(3000)
    pyarrow.parquet.write_table(table.slice(0, 1000), tmp_path / "part[1].parquet")
    pyarrow.parquet.write_table(table.slice(1000), tmp_path / "it's 2.parquet")
    expected = sorted(rows_of(dbsample.sample(table, size=50)))
    assert sorted(rows_of(dbsample.sample(tmp_path / "*.parquet", size=50))) == expected
    assert len(dbsample.sample(tmp_path / "part[1].parquet", size=1.0)) == 1000


def test_the_settings_of_a_duckdb_connection_change_nothing():
    table, samples = mixed(3000), []
    for settings in (
        "threads = 1",
        "default_collation = 'nocase'",
        "default_order = 'desc'",
        "integer_division = true",
    ):
        with duckdb.connect() as connection:
            connection.execute(f"SET {settings}; SET default_null_order = 'nulls_first'")
            connection.from_arrow(table).create("t")
            samples.append([rows_of(dbsample.sample(connection, "t", target="word", size=n)) for n in (None, 90)])
    assert all(sample == samples[0] for sample in samples)


@pytest.mark.parametrize(
    ("options", "method"),
    [({}, "simsam"), ({"size": 9}, "spread"), ({"size": 9, "target": "label"}, "guided"), ({"target": "x"}, "simsam")],
)
def test_auto(options, method):
    assert dbsample.sample(mixed(200), **options).summary()["method"] == method
