"""The shortcuts that large tables take: a short sort key, a shortlist, and a key that is found."""

from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import mixed, rows_of, shuffled

import dbsample
from dbsample.sampling import shortlist
from dbsample.sampling.cutting import blocks, starts
from dbsample.sql.strata import Layout

values = st.sampled_from([0.0, -0.0, 1.0, None])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), values), min_size=1, max_size=60), st.integers(1, 9))
def test_copies_merge_wherever_batches_end(rows, batch_rows):
    rows = sorted(rows, key=lambda row: row[:2])
    cells, first, second = zip(*rows, strict=True)
    table = pa.table(
        {"cell": cells, "loc": range(len(rows)), "f0": np.array(first, float), "f1": pa.array(second, pa.float64())}
    )
    layout, points = Layout(stratum_size=3, compared=("f0", "f1"), sorted_by=1), Counter(rows)
    found = list(blocks(table.to_batches(batch_rows), layout))
    merged = [(rows[loc], count) for block in found for loc, count in zip(block["loc"], block["count"], strict=True)]
    assert merged == list(points.items())
    opening = [rows[loc] for block in found for loc in block["loc"][starts(block, layout)]]
    assert opening == [point for cell in range(3) for point in [p for p in points if p[0] == cell][::3]]
    assert all(starts(block, layout)[0] == 0 for block in found)


def test_copies_share_a_leader_when_the_sort_leaves_features_out(duck, postgres):
    # Pairs of points share the first feature, and so nearly the second that the curve does not part them.
    point = np.arange(40_000) % 10_000
    table = pa.table({"id": np.arange(40_000), "a": np.sin(point // 2), "b": np.cos(point // 2 * 3) + point % 2 * 1e-6})
    duck.load("t", table, "id")
    postgres.load("t", shuffled(table), "id")
    options = {"method": "leader", "threshold": 1.0, "stratum_size": 7}
    first, second = (dbsample.sample(engine.source, "t", **options) for engine in (duck, postgres))
    assert first.plan.sorted_by == 1
    assert first.weights.tolist() == [4] * 10_000
    assert rows_of(first) == rows_of(second)


def test_a_duckdb_connection_that_keeps_no_order_gives_the_same_rows():
    samples = []
    for keeps in ("true", "false"):
        with duckdb.connect(config={"preserve_insertion_order": keeps, "threads": 4}) as connection:
            connection.from_arrow(mixed(300_000).select(["id", "x", "count"])).create("t")
            found = (dbsample.sample(connection, "t", **o) for o in ({}, {"method": "leader", "threshold": 0.99}))
            samples.append([sample.to_arrow() for sample in found])
    assert samples[0] == samples[1]


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("method", ["spread", "guided"])
def test_a_shortlist_changes_no_row(engine, method, key, monkeypatch):
    rows = np.arange(150_000)
    table = mixed(len(rows)).select(["id", "x", "word", "label"]).append_column("region", [rows % 1000 // 997])
    engine.load("t", table if key else table.take(rows % 100_000 % (1 + rows // 2)), key)
    options = {"method": method, "size": 40, "target": "label", "by": "region", "include": "id < 9", "seed": 3}
    whole = dbsample.sample(engine.source, "t", **options)
    monkeypatch.setattr(shortlist, "_LEAST_GAIN", 1)
    short = dbsample.sample(engine.source, "t", **options)
    assert short.summary()["seconds"].keys() - whole.summary()["seconds"].keys() == {"thin"}
    assert (rows_of(short), short.weights.tolist(), short.plan) == (rows_of(whole), whole.weights.tolist(), whole.plan)


def test_a_unique_id_in_the_first_column_serves_as_the_key(engine):
    engine.load("declared", table := mixed(3000), "id")
    engine.load("plain", table)
    declared, plain = (dbsample.sample(engine.source, name, size=50) for name in ("declared", "plain"))
    assert plain.summary()["key"] == ["id"]
    assert rows_of(plain) == rows_of(declared)
    assert dbsample.sample(engine.source, "plain", size=50, key=[]).summary()["key"] == []


@pytest.mark.parametrize("last", [0, None])
def test_an_id_that_fails_in_the_last_row_is_no_key(engine, last):
    engine.load("t", {"id": pa.array([*range(30_000), last], pa.int64()), "x": np.arange(30_001.0)})
    chosen = dbsample.sample(engine.source, "t", size=30_000)
    assert (chosen.summary()["key"], len(set(rows_of(chosen)))) == ([], 30_000)
