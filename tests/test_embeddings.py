"""Vectors as features, against cosines from plain numpy."""

import json

import numpy as np
import pyarrow as pa
import pytest
from tables import every_method, shuffled
from test_renewal import Kept

import dbsample
from dbsample.plan import Plan

NEAR = {"method": "leader", "threshold": 0.95}
METHODS = every_method(60) | {"near-duplicates": NEAR}


def items(rows, length=24, topics=12, copies=0, seed=0):
    """Vectors of many sizes about some topics. The last `copies` rows nearly repeat the first."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(topics, size=rows)
    vectors = rng.normal(size=(topics, length))[topic] + rng.normal(0.3, 0.8, (rows, length))
    vectors[rows - copies :] = vectors[:copies] + rng.normal(0, 0.2, (copies, length))
    vectors = (vectors * rng.uniform(0.1, 10, (rows, 1))).astype(np.float32)
    return pa.table({"id": np.arange(rows), "v": list(vectors), "x": rng.normal(size=rows), "label": topic % 3})


def with_vectors(table, changes):
    vectors = table["v"].to_pylist()
    for row, vector in changes.items():
        vectors[row] = vector
    return table.set_column(1, "v", pa.array(vectors, table["v"].type))


def cosines(left, right):
    a, b = (np.array(table["v"].to_pylist()) for table in (left, right))
    return (a / np.linalg.norm(a, axis=1, keepdims=True)) @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T


def outcome(sample):
    return sorted(zip(sample.to_arrow()["id"].to_pylist(), sample.weights.tolist(), strict=True))


@pytest.mark.parametrize(("features", "key"), [(["v"], "id"), (["v", "x"], [])])
def test_every_method_gives_the_same_rows_everywhere(duck, postgres, features, key):
    table = items(500, length=8, copies=40)
    table = with_vectors(table, {3: None, 4: [0.0] * 8, 5: [float("nan"), *[1.0] * 7], 6: table["v"][7].as_py()})
    duck.load("t", table, key)
    postgres.load("t", shuffled(table), key)
    for name, options in METHODS.items():
        asked = options | {"target": "label", "features": features, "stratum_size": 100, "key": key}
        first = dbsample.sample(duck.source, "t", threads=1, **asked)
        assert outcome(first) == outcome(dbsample.sample(postgres.source, "t", threads=3, **asked)), name
        assert len(first) == options.get("size", len(first))
        assert first.weights.sum() == pytest.approx(500)


def test_near_duplicates_go_and_every_row_keeps_a_neighbour(duck, postgres):
    table = items(5000, length=48, copies=500).select(["id", "v"])
    duck.load("t", table, "id")
    postgres.load("t", shuffled(table), "id")
    sample = dbsample.sample(duck.source, "t", **NEAR)
    assert outcome(sample) == outcome(dbsample.sample(postgres.source, "t", threads=1, **NEAR))
    assert sample.summary()["features"] == ["v"]
    assert 4500 <= len(sample) <= 4510
    assert cosines(table, sample.to_arrow()).max(axis=1).min() >= 0.95


def test_a_stream_of_several_chunks_finds_its_earlier_leaders():
    rng = np.random.default_rng(0)
    sources = rng.integers(300, size=8500)
    vectors = rng.standard_normal((300, 4096), np.float32)[sources]
    table = pa.table({"id": np.arange(8500), "v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 4096)})
    kept, weights = zip(*outcome(dbsample.sample(table, key="id", method="leader", threshold=1.0)), strict=True)
    assert sorted(zip(sources[list(kept)], weights, strict=True)) == list(enumerate(np.bincount(sources)))


@pytest.mark.parametrize("threshold", [0.3, 0.7, 0.95])
def test_the_threshold_is_a_cosine(threshold):
    table = items(600, copies=60)
    kept = dbsample.sample(table, features=["v"], method="leader", threshold=threshold).to_arrow()
    assert cosines(table, kept).max(axis=1).min() >= threshold
    assert np.triu(cosines(kept, kept), 1).max() < threshold


@pytest.mark.parametrize("weight", [0.75, 0.25])
def test_beside_a_symbol(weight):
    table = items(600, copies=60).append_column("tag", pa.array(["a", "b", "c"] * 200))
    relevance = {"v": weight, "tag": 1 - weight}
    kept = dbsample.sample(table, relevance=relevance, method="leader", threshold=0.8).to_arrow()

    def similarity(rows):
        differs = np.not_equal.outer(rows["tag"].to_pylist(), kept["tag"].to_pylist())
        return 1 - np.sqrt(weight * np.minimum(1, 1 - cosines(rows, kept)) ** 2 + (1 - weight) * differs)

    assert similarity(table).max(axis=1).min() >= 0.8
    assert np.triu(similarity(kept), 1).max() < 0.8


@pytest.mark.parametrize(("rows", "size"), [(1500, 40), (20_000, 30)])
def test_the_similarity_reported_for_a_size_holds(rows, size):
    table = items(rows, length=3)
    sample = dbsample.sample(table, features=["v"], method="leader", size=size)
    assert 0.7 < sample.summary()["similarity"] <= cosines(table, sample.to_arrow()).max(axis=1).min() + 1e-6


def test_strata_keep_topics_together():
    table = items(4000, length=64, topics=3)

    def error(method, seed):
        kept = dbsample.sample(table, features=["v"], method=method, size=300, seed=seed).to_arrow()
        return np.abs(np.bincount(kept["label"]) - np.bincount(table["label"]) * 300 / 4000).sum()

    assert sum(error("spread", seed) for seed in range(3)) < sum(error("random", seed) for seed in range(3)) / 2


def test_groups_and_pinned_rows(engine):
    engine.load("t", {"id": range(6), "v": [[1.0, 0.01 * i] for i in range(6)], "g": list("aaaabb")}, "id")
    sample = dbsample.sample(engine.source, "t", features=["v"], by="g", include="id in (1, 2)", **NEAR)
    assert [row for row, _ in outcome(sample)] in ([1, 2, 4], [1, 2, 5])
    assert sample.weights.sum() == 6


def test_vectors_without_a_direction_are_missing(engine):
    missing = "(NULL), ('{}'), ('{0,0}'), ('{1,NULL}'), ('{NaN,1}'), ('{1,Infinity}')"
    values = f"{missing}, ('{{1,2}}'), ('{{2,4}}'), ('{{-1,-2}}')"
    values = values.replace("{", "[").replace("}", "]") if engine.name == "duckdb" else values
    engine.run(f"CREATE TABLE t (v DOUBLE PRECISION[]); INSERT INTO t VALUES {values}")
    assert sorted(dbsample.sample(engine.source, "t", method="leader", threshold=0.01).weights) == [1, 2, 6]


def test_ragged_arrays_are_ignored_unless_asked_for(engine):
    engine.load("t", with_vectors(items(50), {9: [1.0, 2.0]}), "id")
    assert "differ in length, from 2 to 24" in dbsample.sample(engine.source, "t", size=5).summary()["ignored"]["v"]
    with pytest.raises(dbsample.UsageError, match=r"'v' cannot be a feature.*differ in length"):
        dbsample.sample(engine.source, "t", size=5, features=["v"])


def test_a_ragged_array_outside_the_pilot_is_an_error(duck):
    vector = "CASE WHEN id = 7 THEN [1, 2, 3] ELSE [id, 1] END"
    duck.run(f"CREATE TABLE t AS SELECT id, CAST({vector} AS FLOAT[]) AS v FROM range(200000) AS r(id)")
    with pytest.raises(dbsample.UsageError, match="'v' has vectors of 2 elements, and also of 3"):
        dbsample.sample(duck.source, "t", key="id", **NEAR)


@pytest.mark.parametrize("options", [NEAR, {"method": "simsam", "stratum_size": 100}], ids=["leader", "simsam"])
def test_refresh(engine, options):
    table = items(500, copies=100).select(["id", "v"])
    run = engine.run
    engine.run = lambda sql: [tuple(tuple(v) if isinstance(v, list) else v for v in row) for row in run(sql)]
    kept = Kept(engine, table[:450], "id", **options)
    assert json.loads(json.dumps(Plan.from_json(kept.state["plan"]).to_json())) == kept.state["plan"]
    kept.append(table[450:])
    assert kept.refresh().removed == 0
    engine.run("DELETE FROM t WHERE id < 50")
    assert not kept.refresh().rebuilt
    assert kept.weight == pytest.approx(450)
    if options is NEAR:
        assert cosines(table[50:], table.take([row[0] for row in kept.rows])).max(axis=1).min() >= 0.95


def test_pgvector(duck, postgres):
    if not postgres.run("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        pytest.skip("needs a server with pgvector")
    table = with_vectors(items(300, length=600, copies=30), {3: None})
    duck.load("t", table)
    postgres.load("t", table)
    postgres.run("CREATE EXTENSION vector; ALTER TABLE t ALTER v TYPE vector(600)")
    for options in (NEAR, {"size": 30}, {"method": "mst", "target": "label", "stratum_size": 100}):
        found, expected = (dbsample.sample(e.source, "t", features=["v"], **options) for e in (postgres, duck))
        assert outcome(found) == outcome(expected)
        assert found.to_arrow()["v"].to_pylist() == expected.to_arrow()["v"].to_pylist()
