"""Live views: the standalone SELECT."""

from collections import Counter

import numpy as np
import pytest
from tables import mixed, rows_of

import dbsample


def view_rows(engine):
    return sorted(map(repr, engine.run("SELECT * FROM v")))


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize(
    "options",
    [
        {"size": 100},
        {"size": 0.013, "target": "word", "where": "count > 0"},
        {"size": 23, "target": "count"},
        {"size": 100, "target": "x"},
        {"size": 900, "by": "count", "allocation": "equal", "method": "random"},
        {"size": 200, "by": ["count", "flag"], "min_per_group": 5, "method": "sorted"},
        {"size": 50, "method": "systematic"},
        {"size": 10**6, "method": "stratified", "target": "label"},
    ],
)
def test_a_view_gives_the_rows_and_weights_of_sample(engine, key, options):
    engine.load("t", mixed(3000) if key else mixed(1500).drop_columns("id").take(np.arange(3000) % 1500), key)
    options = {"method": "spread", "weight_column": "my w"} | options
    engine.run(f"CREATE VIEW v AS {dbsample.to_sql(engine.source, 't', **options)}")
    assert view_rows(engine) == sorted(rows_of(dbsample.sample(engine.source, "t", **options)))


@pytest.mark.parametrize("key", ["id", []])
def test_a_view_of_a_thinned_table(engine, key):
    engine.load("t", mixed(80_000), key)
    engine.run(f"CREATE VIEW v AS {dbsample.to_sql(engine.source, 't', size=300, target='label', key=key)}")
    assert view_rows(engine) == sorted(
        rows_of(dbsample.sample(engine.source, "t", size=300, target="label", method="spread", key=key))
    )


def test_a_view_follows_its_source(engine):
    engine.load("t", mixed(2000), "id")
    engine.run(f"CREATE VIEW v AS {dbsample.to_sql(engine.source, 't', size=0.05, target='label')}")
    engine.run("INSERT INTO t (id, label) SELECT -id - 1, 'new' FROM t; DELETE FROM t WHERE label = 'odd'")
    engine.run("ALTER TABLE t ADD COLUMN later INTEGER")
    source, found = (Counter(label for (label,) in engine.run(f"SELECT label FROM {name}")) for name in "tv")
    assert dict(found) == pytest.approx({label: rows * 0.05 for label, rows in source.items()}, abs=1)
    engine.run("DELETE FROM t")
    assert view_rows(engine) == []


@pytest.mark.parametrize(
    ("options", "cause"), [({"method": "leader"}, "needs Python"), ({"include": "flag"}, "cannot take include")]
)
def test_what_needs_python_is_refused(duck, options, cause):
    with pytest.raises(dbsample.UsageError, match=cause):
        dbsample.to_sql(duck.source, "t", size=5, **options)
