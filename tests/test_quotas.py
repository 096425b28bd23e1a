"""Quotas, pinned rows and whole entities."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import OWN_SIZE, SIZED, every_method, mixed, rows_of

import dbsample
from dbsample.planning.quotas import apportion

SITES = {"north": 1500, "south": 400, None: 90, "east": 10}


@pytest.fixture
def sites(engine):
    names = [name for name, rows in SITES.items() for _ in range(rows)]
    engine.load("t", mixed(2000).append_column("site", [names]), "id")
    return engine


def counts(sample, name="site"):
    return Counter(sample.to_arrow()[name].to_pylist())


@given(st.lists(st.tuples(st.integers(1, 10**6), st.integers(0, 5)), min_size=1, max_size=12), st.floats(0, 1))
def test_shares_are_exact_and_within_bounds(groups, fullness):
    high, low = np.array(groups).T
    low = np.minimum(low, high)
    total = int(low.sum() + fullness * (high - low).sum())
    shares = apportion(total, high, low, high)
    assert shares.sum() == total
    assert ((low <= shares) & (shares <= high)).all()
    free = shares > low
    assert ((shares[free] - 1) / high[free]).max(initial=0) <= ((shares + 1) / high).min()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"size": 100}, [75, 20, 4, 1]),
        ({"size": 100, "allocation": "equal"}, [30, 30, 30, 10]),
        ({"size": 100, "min_per_group": 12}, [62, 16, 12, 10]),
        ({"allocation": {"north": 5, "south": 9, None: 90, "east": 1}}, [5, 9, 90, 1]),
    ],
)
def test_allocation(sites, options, expected):
    for method in SIZED:
        chosen = dbsample.sample(sites.source, "t", method=method, target="label", by="site", **options)
        assert counts(chosen) == dict(zip(SITES, expected, strict=True)), method
        if method not in ("guided", "montecarlo"):
            site = np.array(chosen.to_arrow()["site"].to_pylist())
            assert {name: chosen.weights[site == name].sum() for name in SITES} == pytest.approx(SITES), method


def test_classes_can_be_balanced(sites):
    chosen = dbsample.sample(sites.source, "t", target="label", by="label", allocation="equal", size=90)
    assert set(counts(chosen, "label").values()) == {30}


def test_methods_with_their_own_size_work_within_each_group(sites):
    for options in OWN_SIZE.values():
        chosen = dbsample.sample(sites.source, "t", target="label", by="site", exclude="site", **options)
        site = np.array(chosen.to_arrow()["site"].to_pylist())
        assert {name: chosen.weights[site == name].sum() for name in SITES} == SITES


def test_a_group_can_be_left_out_on_purpose(sites):
    chosen = dbsample.sample(sites.source, "t", by="site", allocation={"north": 0, "south": 4, "NULL": 0, "east": 1})
    assert (counts(chosen), chosen.weights.sum(), chosen.summary()["unbiased"]) == ({"south": 4, "east": 1}, 410, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"allocation": {"north": 5, "south": 5, "east": 5}}, "does not list the group 'NULL'"),
        ({"allocation": {"nort": 5}}, "Did you mean 'north'"),
        ({"allocation": {"north": 5, "south": 5, None: 5, "east": 11}}, "'east' 11 rows, but it has only 10"),
        ({"allocation": {"north": 5, "south": 5, None: 5, "east": 5}, "size": 9}, "adds up to 20 rows"),
        ({"size": 30, "min_per_group": 10}, "need 40 rows"),
        ({"size": 30, "include": "flag"}, "more than the size"),
    ],
)
def test_quotas_that_cannot_hold(sites, options, cause):
    with pytest.raises(dbsample.UsageError, match=cause):
        dbsample.sample(sites.source, "t", by="site", **options)


def test_groups_of_any_type(engine):
    engine.run("""CREATE TABLE t AS SELECT n, CAST(n % 2 + 0.5 AS DECIMAL(5, 1)) AS d, n % 2 = 0 AS b,
                  DATE '2024-02-28' + CAST(n % 2 AS INTEGER) AS day FROM generate_series(1, 40) AS s(n)""")
    for by, names in {"d": ("0.5", 1.5), "b": (True, False), "day": ("2024-02-28", "2024-02-29")}.items():
        chosen = dbsample.sample(engine.source, "t", by=by, allocation=dict(zip(names, (1, 6), strict=True)))
        assert counts(chosen, "b") == {True: 1, False: 6}


@pytest.mark.parametrize("key", ["id", None])
def test_pinned_rows(duck, postgres, key):
    table = mixed(1500) if key else mixed(1000).drop_columns("id").take(np.arange(1500) % 1000)
    pinned = Counter(rows_of(table.filter(pa.compute.field("z") > 4)))
    for engine in (duck, postgres):
        engine.load("t", table, key)
    for name, options in every_method(100).items():
        first, second = (
            dbsample.sample(e.source, "t", target="label", include="z > 4", **options) for e in (duck, postgres)
        )
        assert rows_of(first) == rows_of(second), name
        assert pinned <= Counter(rows_of(first)) <= Counter(rows_of(table)), name
        assert (len(first), first.weights.sum()) == (options.get("size", len(first)), pytest.approx(1500)), name
        if first.summary()["unbiased"]:
            assert set(first.weights[first.to_arrow()["z"].to_numpy() > 4]) == {1}


@pytest.mark.parametrize("method", ["auto", "spread", "random", "stratified", "systematic", "sorted"])
def test_entities_are_taken_whole(duck, postgres, method):
    table = mixed(3000).append_column("customer", [[f"c{n % 300}" for n in np.arange(3000) ** 2 // 7]])
    found = []
    for engine in (duck, postgres):
        engine.load("t", table, "id")
        found.append(dbsample.sample(engine.source, "t", method=method, unit="customer", size=30, target="flag"))
    assert rows_of(found[0]) == rows_of(found[1])
    taken, whole = counts(found[0], "customer"), Counter(table["customer"].to_pylist())
    assert len(taken) == found[0].summary()["entities_out"] == 30
    assert all(rows == whole[customer] for customer, rows in taken.items())
    assert found[0].weights.sum() == pytest.approx(3000)


@pytest.mark.parametrize(("options", "cause"), [({"method": "leader"}, "unit does not apply"), ({}, "unit is NULL in")])
def test_units_that_cannot_be(options, cause):
    with pytest.raises(dbsample.UsageError, match=cause):
        dbsample.sample(mixed(200), unit="word", size=2, **options)
