"""What each method does with a whole table, checked by independent code."""

import math
from collections import Counter

import numpy as np
import plain
import pyarrow as pa
import pytest
from tables import mixed

import dbsample
from dbsample.planning.relevance import gain_ratio


def ids(sample):
    return sample.to_arrow()["id"].to_pylist()


def rings(rows, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(2, rows)) * np.where(np.arange(rows) % 2, 1, 3)
    return pa.table({"id": np.arange(rows), "a": points[0], "b": points[1], "label": np.arange(rows) % 2})


@pytest.mark.parametrize("options", [{"threshold": 0.6}, {"threshold": 0.9}, {"size": 5}, {"size": 300}])
def test_every_row_is_within_the_threshold_of_a_leader(engine, options):
    engine.load("t", table := mixed(2500), "id")
    chosen = dbsample.sample(engine.source, "t", method="leader", stratum_size=100, **options)
    least = plain.plan_similarity(table, chosen.to_arrow(), chosen.plan).max(axis=1).min()
    assert least >= chosen.summary()["similarity"] - 1e-12
    assert chosen.summary()["similarity"] == options.get("threshold", pytest.approx(least))
    assert chosen.summary()["strata"] >= 25


def test_leaders_merged_across_strata_hold_the_similarity_reported():
    table = rings(150_000)
    chosen = dbsample.sample(table, method="leader", size=20, key="id", exclude="label")
    least = plain.plan_similarity(table, chosen.to_arrow(), chosen.plan).max(axis=1).min()
    assert len(chosen) == 20 < chosen.summary()["strata"]
    assert least - 0.1 < chosen.summary()["similarity"] <= least


def test_leader_sampling_of_one_column_equals_a_plain_loop_over_the_sorted_table(engine):
    engine.load("t", table := rings(400).select(["id", "a"]), "id")
    chosen = dbsample.sample(engine.source, "t", method="leader", threshold=0.97, scale="range")
    ordered = table.sort_by("a")
    values = ordered["a"].to_numpy()
    similarity = 1 - np.abs(values[:, None] - values) / np.ptp(values)
    assert ids(chosen) == sorted(ordered["id"].take(plain.leaders(similarity, 0.97)).to_pylist())


def test_simsam_takes_systematic_working_sets(engine):
    engine.load("t", table := rings(400).select(["id", "a"]), "id")
    chosen = dbsample.sample(engine.source, "t", method="simsam", working_sets=7, strategy="avg")
    ordered = table.sort_by("a")
    sets = [range(k, 400, 7) for k in range(7)]
    expected = plain.simsam(plain.plan_similarity(ordered, ordered, chosen.plan), sets, np.mean, 2)
    assert ids(chosen) == sorted(ordered["id"].take(expected).to_pylist())


def test_mst_keeps_one_row_of_each_homogeneous_subset(engine):
    engine.load("t", table := rings(200), "id")
    chosen = dbsample.sample(engine.source, "t", method="mst", target="label", scale="range")
    labels = table["label"].to_numpy()
    tree = plain.kruskal(1 - plain.plan_similarity(table, table, chosen.plan))
    subsets, _ = plain.components(200, [(a, b) for a, b in tree if labels[a] == labels[b]])
    assert dict(zip((subsets[row] for row in ids(chosen)), chosen.weights, strict=True)) == Counter(subsets)
    assert len(chosen) == len(set(subsets))


@pytest.mark.parametrize("options", [{"method": "mst"}, {"method": "montecarlo", "size": 10}])
def test_more_trials_classify_better(options):
    table = rings(300)

    def accuracy(trials):
        chosen = dbsample.sample(table, target="label", key="id", trials=trials, **options)
        closest = plain.plan_similarity(table, chosen.to_arrow(), chosen.plan).argmax(axis=1)
        return np.mean(chosen.to_arrow()["label"].to_numpy()[closest] == table["label"].to_numpy())

    assert accuracy(300) > accuracy(1)


def test_montecarlo_without_a_size_takes_a_row_of_each_class():
    labels = dbsample.sample(mixed(900), method="montecarlo", target="label").to_arrow()["label"]
    assert sorted(labels.to_pylist()) == ["high", "low", "odd"]


def test_prototypes_are_chosen_among_the_leaders():
    both, leaders = (dbsample.sample(mixed(4000), method=m, target="label", key="id") for m in ("simsam+mst", "simsam"))
    assert set(ids(both)) < set(ids(leaders))


@pytest.mark.parametrize(("method", "column"), [("systematic", "id"), ("sorted", "a")])
def test_systematic_methods_take_even_steps(engine, method, column):
    engine.load("t", table := rings(1000), "id")
    chosen = dbsample.sample(engine.source, "t", method=method, size=50, features="a").to_arrow()
    assert set(np.diff(np.sort(np.searchsorted(np.sort(table[column]), chosen[column])))) == {20}


@pytest.mark.parametrize("key", ["id", []])
def test_drawing_with_replacement(engine, key):
    engine.load("t", rings(1000), key)
    chosen = dbsample.sample(engine.source, "t", method="stratified", target="label", size=1000, replace=True, key=key)
    assert Counter(row % 2 for row in ids(chosen)) == {0: 500, 1: 500}
    assert len(set(ids(chosen))) == pytest.approx(1000 * (1 - 1 / math.e), abs=40)


def test_spread_is_unbiased_with_less_error_than_random():
    table = mixed(3000)
    columns = {"x": table["x"].to_numpy(), "word": table["word"].to_numpy() == "B", "count": table["count"].to_numpy()}
    errors = []
    for seed in range(60):
        chosen = dbsample.sample(table, size=150, seed=seed, key="id", features=list(columns))
        rows = np.array(ids(chosen)) // 3
        errors.append([np.average(v[rows], weights=chosen.weights) - v.mean() for v in columns.values()])
    of_random = np.array([values.std() for values in columns.values()]) / math.sqrt(150)
    assert (np.abs(np.mean(errors, axis=0)) < 3.5 * np.std(errors, axis=0) / math.sqrt(60)).all()
    assert max(np.std(errors, axis=0) / of_random) < 0.85


def test_guided_leaves_out_rows_without_a_target(engine):
    engine.load("t", table := mixed(2000), "id")
    chosen = dbsample.sample(engine.source, "t", target="z", size=100)
    assert chosen.to_arrow()["z"].null_count == 0
    assert chosen.summary()["rows_without_target"] == table["z"].null_count > 0
    assert chosen.weights == pytest.approx(np.full(100, 20))


def test_gain_ratio_of_quinlans_weather_data():
    outlook = np.array([0, 0, 1, 2, 2, 2, 1, 0, 0, 2, 0, 1, 1, 2])
    play = np.array([0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0])
    assert gain_ratio(outlook, play) == pytest.approx(0.156, abs=0.001)


def test_relevance():
    def weights(**options):
        return dbsample.explain(mixed(3000), size=10, key="id", **options).summary["relevance"]

    assert set(list(weights(target="label"))[:3]) == {"x", "z", "word"}
    assert len(set(weights(target="label", relevance="equal").values())) == 1
    assert weights(relevance={"z": 1, "word": 3}) == {"word": 0.75, "z": 0.25}


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.arange(3000) % 3 * 10.0, "classification"),
        (np.arange(3000) % 300, "classification"),
        (np.arange(3000) % 300 + 17, "regression"),
        (np.arange(3000) % 3 / 2, "regression"),
    ],
)
def test_the_task_is_inferred(values, task):
    assert dbsample.explain(mixed(3000).append_column("y", [values]), target="y").summary["task"] == task


def test_one_wild_value_does_not_flatten_a_column():
    table = pa.table({"v": [*np.linspace(0, 1, 50), 1e9]})
    robust, plain_range = (
        len(dbsample.sample(table, method="leader", threshold=0.9, scale=s)) for s in ("robust", "range")
    )
    assert (robust, plain_range) == (11, 2)


def test_a_symbol_with_thousands_of_values_makes_few_strata():
    table = pa.table({"city": [f"c{n % 3000}" for n in range(9000)], "v": np.arange(9000) % 7})
    assert dbsample.sample(table, method="leader", threshold=0.0).summary()["strata"] <= 16
