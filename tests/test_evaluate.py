import json
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from tables import mixed, shuffled

from dbsample import SourceError, UsageError
from dbsample.quality import evaluate, likeness, worth

QUICK = {"seeds": 2, "learners": "tree"}


def seen(source, table=None, **options):
    """The frames that a caller's estimator is fitted on, and those that it is scored on."""
    fitted, scored = [], []

    class Witness(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            fitted.append(X)
            return self

    def scorer(model, X, y):
        scored.append(X)
        return 0.0

    found = evaluate(source, table, estimator=Witness(), scorer=scorer, encode=False, seeds=2, **options)
    return found, fitted, scored


def board(rows, seed=0):
    """Two classes with a long, clean border, where rows near it teach the most."""
    x, y = np.random.default_rng(seed).random((2, rows))
    return pa.table({"x": x, "y": y, "label": y > 0.5 + 0.3 * np.sin(9 * x)})


@pytest.mark.parametrize("key", ["id", None])
def test_the_same_result_on_every_engine_and_in_any_order(duck, postgres, key):
    table = mixed(1500) if key else pa.concat_tables([mixed(500).drop_columns("id")] * 3)
    duck.load("t", table, key)
    postgres.load("t", shuffled(table), key)
    for options in ({"target": "label", "methods": ["guided"], **QUICK}, {"methods": ["leader"], "seeds": 2}):
        first, second = (evaluate(e.source, "t", size=150, **options).to_json() for e in (duck, postgres))
        assert first == second
        assert first["rows"] + first["held_out"] == 1500


@pytest.mark.parametrize("key", ["id", []])
def test_no_sample_holds_a_held_out_row(engine, key):
    engine.load("t", mixed(1000), key)
    found, fitted, scored = seen(engine.source, "t", target="label", size=300, methods=["spread", "leader"], key=key)
    held = set(scored[0]["x"])
    assert len(held) == found.held_out and 150 < len(held) < 250
    assert all(set(frame["x"]) == held for frame in scored)
    assert held.isdisjoint(x for frame in fitted for x in frame["x"])
    assert [len(frame) for frame in fitted[:2]] == [300, 300] and not fitted[0].equals(fitted[1])


def test_copies_of_a_keyless_row_fall_on_both_sides(engine):
    engine.load("t", {"a": [0, 1, 2, 3] * 500, "label": [False, True] * 1000})
    _, _, scored = seen(engine.source, "t", target="label", size=40, method="spread")
    counts = Counter(scored[0]["a"])
    assert len(counts) == 4 and all(99 <= count <= 101 for count in counts.values())


def test_a_read_only_transaction_is_enough_and_a_changing_query_is_refused(postgres):
    postgres.load("t", mixed(400).drop_columns("id"))
    options = {"target": "label", "size": 100, "method": "spread", **QUICK}
    expected = evaluate(postgres.source, "t", **options)
    postgres.run(f"ALTER DATABASE {postgres.database} SET default_transaction_read_only = on")
    assert evaluate(postgres.source, "t", **options) == expected
    with pytest.raises(SourceError, match="different rows"):
        evaluate(postgres.source, query="SELECT x, label, random() AS noise FROM t", **options)


def test_an_entity_stays_on_one_side(engine):
    owner = np.arange(2000) // 5
    engine.load("t", {"owner": owner, "mark": owner * 0.5, "x": np.sin(np.arange(2000)), "label": owner % 2 == 0})
    found, fitted, scored = seen(engine.source, "t", target="label", unit="owner", size=50)
    assert set(Counter(scored[0]["mark"]).values()) == {5}
    assert set(scored[0]["mark"]).isdisjoint(mark for frame in fitted for mark in frame["mark"])
    assert found["spread"].rows == 250


def test_rows_without_a_target_are_left_out_and_pins_stay_out_of_the_baseline():
    table = mixed(1000)
    table = table.set_column(7, "label", pa.array(table["label"].to_pylist(), mask=np.arange(1000) < 200))
    found, fitted, _ = seen(table, target="label", size="10%", method="spread", include="x > 1.5")
    assert found.rows + found.held_out == 800 and found["spread"].rows == 100
    pinned = [int((frame["x"] > 1.5).sum()) for frame in fitted if len(frame) == 100]
    assert min(pinned[:2]) > 2 * max(pinned[2:])


def test_losses_are_those_of_the_estimator():
    table, losses = board(2000), []

    def scorer(model, X, y):
        assert np.array_equal(y, X["y"] > 0.5 + 0.3 * np.sin(9 * X["x"]))
        losses.append(np.mean(model.predict(X) != y))
        return -losses[-1]

    tree = DecisionTreeClassifier(random_state=0)
    found = evaluate(table, target="label", size=100, method="spread", estimator=tree, scorer=scorer, encode=False)
    [score] = found["spread"].scores
    assert (score.loss, score.spread) == pytest.approx((np.mean(losses[:3]), np.std(losses[:3], ddof=1)))
    assert not hasattr(tree, "tree_")


def test_guided_wins_where_there_is_a_border_and_random_is_as_good_as_itself():
    found = evaluate(
        board(12_000), target="label", size=200, methods=["guided", "stratified"], learners=["tree", "neighbours"]
    )
    assert found["guided"].verdict == "better" and found["guided"].worth > 1.5
    said = re.search(r"its 200 rows are worth about ([\d,]+) random rows", repr(found))[1]
    assert int(said.replace(",", "")) == pytest.approx(200 * found["guided"].worth, rel=0.05)
    assert found["stratified"].verdict == "same" and "stratified: random is as good" in repr(found)


def test_random_is_as_good_on_noise():
    table = board(4000).set_column(2, "label", pa.array(np.random.default_rng(5).random(4000) < 0.5))
    found = evaluate(table, target="label", size=100, learners=["tree", "neighbours", "linear"])
    assert found["guided"].verdict == "same"


@pytest.mark.parametrize("target", ["label", "x"])
def test_every_learner(target):
    found = evaluate(mixed(400), target=target, size=150, method="spread", seeds=2)
    names = {score.measure.split()[0] for score in found["spread"].scores}
    assert names == {"boosting", "forest", "tree", "neighbours", "linear"}


def test_without_a_target_spread_resembles_and_leader_covers():
    found = evaluate(board(8000).drop_columns("label"), size=100, methods=["spread", "leader", "simsam"], seeds=2)
    spread, leader = ({s.measure: s for s in found[name].scores} for name in ("spread", "leader"))
    assert spread["distribution gap"].loss < spread["distribution gap"].random_loss
    assert leader["99th percentile distance"].worth > 1.5
    assert found["simsam"].rows != 100


def test_gaps_equal_the_textbook_statistics():
    first, second = np.random.default_rng(0).normal(size=(2, 300)).round(1)
    assert likeness.gap(first, second, np.ones(300)) == pytest.approx(stats.ks_2samp(first, second).statistic)
    symbols = np.array(["a", "a", "b", None], dtype=object)
    assert likeness.gap(symbols, symbols[1:3], np.array([3.0, 1.0])) == pytest.approx(0.25)


@pytest.mark.parametrize(("multiple", "expected"), [(1, 1), (3, 3), (0.4, 0.4), (100, 16), (0.01, 0.25)])
def test_worth_is_read_off_the_curve(multiple, expected):
    def random(size):
        return {"m": 20 - np.log(size) + np.array([-0.01, 0.01])}

    own = random(100 * multiple)
    curve = worth.learning_curve(random, 100, range(2, 10**6), own)
    assert worth.compare("any", 100, 100, own, curve).worth == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["sprad"]}, "Did you mean 'spread'"),
        ({"size": 290}, "nothing to compare"),
        ({"seeds": 1}, "at least 2"),
        ({"holdout": 2}, "Too few rows"),
        ({"holdout": -1}, "holdout must be"),
        ({"scorer": "roc"}, "Unknown scorer"),
        ({"scorer": "roc_auc"}, "Cannot fit and score"),
        ({"learners": "svm"}, "Unknown learner"),
        ({"estimator": "tree"}, "scikit-learn estimator"),
        ({"threshold": 0.5}, "does not apply"),
        ({"target": None}, "need a target"),
    ],
)
def test_wrong_calls(options, message):
    with pytest.raises(UsageError, match=message):
        evaluate(mixed(300), **{"target": "label", "size": 30, "methods": ["spread"], **QUICK, **options})


def test_the_command(engine):
    engine.load("t", board(1000))
    call = [sys.executable, "-m", "dbsample", "evaluate", engine.source, "t", "--target", "label", "--size", "200"]
    call += ["--methods", "spread,random", "--learners", "tree", "--seeds", "2", "--scorer", "roc_auc"]
    as_json = engine.name == "postgres"
    done = subprocess.run(call + ["--json"] * as_json, capture_output=True, text=True, timeout=120, check=True)
    if as_json:
        assert list(json.loads(done.stdout)["comparisons"]) == ["spread", "random"]
    else:
        assert "tree negated roc_auc" in done.stdout and "held-out rows" in done.stdout


def test_vectors_are_features(engine):
    vectors = np.random.default_rng(0).normal(size=(900, 4))
    column = pa.array([None, *vectors[1:].tolist()], pa.list_(pa.float32()))
    engine.load("t", {"v": column, "label": vectors[:, 0] > vectors[:, 3]})
    found = evaluate(engine.source, "t", target="label", size=200, method="spread", learners="linear", seeds=2)
    assert found["spread"].scores[0].loss < 0.1
    found = evaluate(engine.source, "t", features="v", size=60, method="leader", seeds=2)
    assert found["leader"].scores[2].loss < found["leader"].scores[2].random_loss
