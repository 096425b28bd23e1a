"""Inputs that break other samplers, for every method that they apply to and on every engine."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from engines import quote
from tables import SIZED, every_method, mixed, rows_of, shuffled

import dbsample


def each(engine, size, names=None, table="t", **options):
    """Each method's name and sample. Every sample holds only source rows, and weights that sum to the source's."""
    source = Counter(
        rows_of(dbsample.sample(engine.source, table, method="random", size=1.0, query=options.get("query")))
    )
    for name, own in every_method(size).items():
        if names is None or name in names:
            chosen = dbsample.sample(engine.source, table, **own, **options)
            assert Counter(rows_of(chosen)) <= source, name
            assert chosen.weights.sum() == pytest.approx(source.total()), name
            assert name not in SIZED or len(chosen) == min(size, source.total()), name
            yield name, chosen


def column(sample, name):
    return sample.to_arrow()[name].to_pylist()


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_tiny_tables(engine, rows):
    engine.load("t", table := mixed(5).slice(0, rows))
    for name, chosen in each(engine, 10, target="label"):
        assert chosen.to_arrow().schema.types == table.schema.types
        assert list(chosen.to_pandas()) == table.column_names
        assert len(chosen) == rows if name in SIZED else min(1, rows) <= len(chosen) <= rows


@pytest.mark.parametrize("size", [0, -1, 0.0, -0.5, 1.5, True, "0%", "many", float("nan")])
def test_a_size_must_be_positive(size):
    with pytest.raises(dbsample.UsageError, match="size must be"):
        dbsample.sample(mixed(5), size=size)


@pytest.mark.parametrize(("size", "rows"), [(1e-9, 1), (0.25, 3), (0.35, 4), (0.34, 3), ("50%", 5), (1.0, 10), (1, 1)])
def test_fractions_round_half_up_and_never_to_nothing(size, rows):
    assert len(dbsample.sample(mixed(10), size=size)) == rows


def test_rare_classes(engine):
    engine.load("t", mixed(1051).append_column("y", [["a"] * 1000 + ["b"] * 50 + ["c"]]))
    for name, chosen in each(engine, 20, ["spread", "stratified", "guided"], target="y"):
        assert set(column(chosen, "y")) == {"a", "b", "c"}
        with pytest.raises(dbsample.UsageError, match="each of the 3 classes"):
            dbsample.sample(engine.source, "t", method=name, target="y", size=2)


def test_mostly_duplicates_without_a_key(engine):
    counts = [6000, 3000, 700, *[1] * 300]
    engine.load(
        "t", shuffled(pa.table({"v": np.repeat(np.arange(303), counts), "y": np.repeat(np.arange(303) % 2, counts)}))
    )
    found = {name: Counter(column(chosen, "v")) for name, chosen in each(engine, 1000, target="y")}
    assert [found["spread"][v] for v in range(3)] == pytest.approx([600, 300, 70], abs=2)
    assert max(found["simsam"].values()) == max(found["leader-threshold"].values()) == 1


def test_thinning_does_not_drop_copies_as_a_block(engine):
    engine.load("t", {"v": np.repeat(np.arange(4), [100_000, 60_000, 39_000, 1000])})
    found = Counter(column(dbsample.sample(engine.source, "t", size=1000), "v"))
    assert [found[v] for v in range(4)] == pytest.approx([500, 300, 195, 5], abs=1)


def test_identical_features_with_different_labels(engine):
    table, found = pa.table({"v": np.arange(300) % 4, "y": np.arange(300) % 3}), []
    for rows in (table, shuffled(table)):
        engine.load("t", rows)
        found.append({name: rows_of(chosen) for name, chosen in each(engine, 20, target="y")})
    assert found[0] == found[1]


@pytest.mark.parametrize("rows", [3000, 60_000])
def test_one_value_almost_everywhere(engine, rows):
    engine.load("t", {"id": np.arange(rows), "v": np.r_[np.zeros(rows - 2), 5.0, 9.0]}, "id")
    for options in ({"threshold": 0.9}, {"size": 3}):
        assert column(dbsample.sample(engine.source, "t", method="leader", **options), "v") == [0, 5, 9]
    if rows == 3000:
        assert dbsample.explain(engine.source, "t").tree[-1].startswith("  v >= 5")


@pytest.mark.parametrize("features", [["word"], ["count"], ["constant", "nothing", "flag"]])
def test_plain_columns(engine, features):
    table = mixed(300).append_column("constant", [[7] * 300]).append_column("nothing", pa.nulls(300, pa.float64()))
    engine.load("t", table.select([*features, "label"]))
    for name, chosen in each(engine, 20, target="label"):
        assert chosen.summary()["features"] == ([] if name in ("random", "stratified", "systematic") else features[-1:])


def test_no_usable_feature(engine):
    engine.load("t", {"id": np.arange(100), "constant": [1] * 100, "y": np.arange(100) % 2})
    assert len(list(each(engine, 10, ["spread", "random", "stratified", "systematic", "sorted"], target="y"))) == 5
    for name in ("guided", "simsam", "leader", "mst", "montecarlo"):
        with pytest.raises(dbsample.UsageError, match=r"needs a feature.*'id': the key.*'constant': constant"):
            dbsample.sample(engine.source, "t", target="y", **every_method(10)[name])


def test_rows_that_differ_only_by_null_and_nan(duck, postgres):
    table = pa.table({"x": [None, np.nan] * 50, "v": np.arange(100) // 4, "y": np.arange(100) // 20 % 2})
    duck.load("t", table)
    postgres.load("t", shuffled(table))
    first, second = ([rows_of(chosen) for _, chosen in each(e, 30, target="y")] for e in (duck, postgres))
    assert first == second


@pytest.mark.parametrize("key", ["id", []])
def test_special_numbers(duck, postgres, key):
    special = [None, np.nan, np.inf, -np.inf, -0.0, 1e300, -1.7e308, 1.7e308, 5e-324, 0.1 + 0.2]
    table = mixed(300).set_column(1, "x", [special * 3 + list(np.linspace(-1, 1, 270))])
    found = []
    for engine in (duck, postgres):
        engine.load("t", table)
        assert sorted(rows_of(dbsample.sample(engine.source, "t", size=1.0, key=key))) == sorted(rows_of(table))
        found.append([rows_of(chosen) for _, chosen in each(engine, 200, target="label", key=key)])
        found[-1] += [rows_of(dbsample.sample(engine.source, "t", size=50, target="x", scale="range", key=key))]
        found[-1] += [rows_of(dbsample.sample(engine.source, "t", size=50, target="x", method="spread", key=key))]
    assert found[0] == found[1]


@pytest.mark.parametrize(
    "key",
    [
        {"k": [f"k{n}" for n in range(20_000)]},
        {"k": np.arange(20_000) * 1000},
        {"k": 2**62 + np.arange(20_000)},
        {"j": np.arange(20_000) // 100, "k": [str(n % 100) for n in range(20_000)]},
    ],
    ids=["text", "thousands", "huge", "composite"],
)
def test_keys(engine, key):
    engine.load("t", key | {"row": np.arange(20_000), "v": np.arange(20_000) % 3})
    for _, chosen in each(engine, 1000, ["random", "spread"], key=list(key), features="v"):
        rows = np.array(column(chosen, "row"))
        assert len(set(rows)) == 1000
        for bins in (rows % 10, rows // 2000):
            assert ((np.bincount(bins) - 100) ** 2 / 100).sum() < 30


@pytest.mark.parametrize(("key", "cause"), [("count", "not unique"), (["flag", "label"], "not unique"), ("z", "NULL")])
def test_a_key_must_be_unique(engine, key, cause):
    engine.load("t", mixed(300))
    with pytest.raises(dbsample.UsageError, match=cause):
        dbsample.sample(engine.source, "t", size=5, key=key)


def test_one_repeat_among_extreme_keys_is_found(engine):
    keys = [-(2**63), 2**63 - 1, *range(-70, 70)]
    engine.load("t", {"k": keys})
    assert len(dbsample.sample(engine.source, "t", size=5, key="k")) == 5
    engine.load("t", {"k": [*keys, -33]})
    with pytest.raises(dbsample.UsageError, match="not unique: 1 rows"):
        dbsample.sample(engine.source, "t", size=5, key="k")


def test_identifiers_are_not_features(engine):
    table = mixed(500).rename_columns({"id": "serial"}).append_column("email", [[f"{n}@x" for n in range(500)]])
    engine.load("t", table)
    ignored = dbsample.sample(engine.source, "t", size=5).summary()["ignored"]
    assert ignored == {"serial": "an identifier", "email": "an identifier"}


def test_a_table_stored_in_label_and_time_order(engine):
    engine.load("t", {"id": np.arange(4000), "v": np.arange(4000) % 200 / 7, "y": np.arange(4000) // 2000}, "id")
    for name, chosen in each(engine, 100, target="y"):
        assert {row // 1000 for row in column(chosen, "id")} == {0, 1, 2, 3} or len(chosen) < 20, name


def test_views_and_joins(engine):
    engine.load("a", mixed(400), "id")
    engine.load("b", {"count": np.arange(20), "size": np.arange(20) % 3})
    join = "SELECT * FROM a JOIN b USING (count)"
    engine.run(f"CREATE VIEW t AS {join}")
    of_query = each(engine, 30, table=None, target="label", query=f"{join} -- all of it\n;")
    assert [rows_of(s) for _, s in each(engine, 30, target="label")] == [rows_of(s) for _, s in of_query]


def test_where_applies_before_sampling(engine):
    engine.load("t", mixed(900), "id")
    chosen = dbsample.sample(engine.source, "t", size=40, where="label LIKE 'h%' AND word <> ':a' -- ; no more")
    assert column(chosen, "label") == ["high"] * 40


@pytest.mark.parametrize("method", ["spread", "simsam"])
def test_a_source_that_changes_between_reads(engine, method):
    engine.load("t", mixed(2000), "id")
    size = 100 if method == "spread" else None
    query = "SELECT id, floor(random() * 5) AS r FROM t WHERE random() < 0.5"
    chosen = dbsample.sample(engine.source, query=query, method=method, size=size, key="id")
    assert chosen.weights.sum() == pytest.approx(chosen.summary()["rows_in"])
    assert Counter(column(chosen, "r")).keys() == set(range(5))
    with pytest.raises(dbsample.SourceError, match="different rows on two reads"):
        dbsample.sample(engine.source, "t", method=method, size=size, where="random() < 0.5")


def test_odd_names_and_values(engine):
    names = [
        "a b",
        'q"r',
        "50%",
        ":x",
        "a.b",
        "Select",
        "n" * 63,
        "loc",
        "weight",
        "c1",
        "pinned",
        "{0}",
        "$1",
        "rowid",
    ]
    words = ["it's", "a\\", "\\'; DROP TABLE t; --", "%(x)s", ":y", "{1}", "$$"]
    rng = np.random.default_rng(0)
    table = pa.table({name: rng.choice(words, 300) for name in names})
    engine.load(name := 'My "odd".table %s', table)
    for _, chosen in each(engine, 30, table=name, target='q"r', stratum_size=20):
        assert chosen.to_arrow().column_names == names
    chosen.save(quote(saved := 'dbsample_pool\'s "copy" 1.%'), weight_column="w :%")
    assert len(dbsample.sample(engine.source, saved, size=25, by="a b", exclude="w :%")) == 25


def test_long_names_that_start_alike():
    names = ["n" * 70 + "1", "n" * 70 + "2", "a", "A"]
    table = pa.table({name: np.arange(100) % (place + 3) for place, name in enumerate(names)})
    chosen = dbsample.sample(table, method="leader", threshold=1.0)
    assert (len(chosen), chosen.to_arrow().column_names) == (60, names)


def test_a_huge_stratum_is_refused(engine):
    engine.run("CREATE TABLE t AS SELECT n % 1000 AS v, n % 2 AS y FROM generate_series(1, 200000) AS s(n)")
    with pytest.raises(dbsample.UsageError, match="limited to 100,000"):
        dbsample.sample(engine.source, "t", method="mst", target="y", stratum_size=10**7)
    assert dbsample.sample(engine.source, "t", where="v < 10", stratum_size=10**12).summary()["strata"] == 1
