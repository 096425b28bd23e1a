import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.pipeline import Pipeline
from imblearn.utils.estimator_checks import parametrize_with_checks
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier
from tables import mixed

import dbsample
from dbsample.sklearn import Sampler

NOT_APPLICABLE = {
    "check_target_type": "A continuous y is a regression target. The refusal of multilabel y is tested below.",
    "check_samplers_one_label": "Rows of one class can be sampled: the aim is fewer rows, not balance.",
}


@parametrize_with_checks([Sampler(0.3, method="spread")], expected_failed_checks=lambda _: NOT_APPLICABLE)
def test_imbalanced_learns_own_checks(estimator, check):
    check(estimator)


def test_a_frame_gets_the_rows_that_sample_gives():
    frame = mixed(1500).to_pandas().set_index("id").sample(frac=1, random_state=0)
    X, y = frame.drop(columns="label"), frame["label"].astype("category")
    sampler = Sampler(100, method="spread", random_state=3)
    kept_X, kept_y = sampler.fit_resample(X, y)
    expected = dbsample.sample(frame, target="label", size=100, method="spread", seed=3)
    pd.testing.assert_frame_equal(kept_X, expected.to_pandas().drop(columns="label"))
    pd.testing.assert_series_equal(kept_y, y.iloc[sampler.sample_indices_])
    assert sampler.weights_.sum() == pytest.approx(1500)
    assert sampler.sampling_strategy_ == dict(kept_y.value_counts())
    assert list(X.columns) == list(sampler.feature_names_in_) and "y" not in X


@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame])
def test_other_frames_keep_their_type(kind):
    table = mixed(300)
    X, y = kind(table.select(["x", "word"])), table["label"].to_pylist()
    sampler = Sampler(30, method="spread")
    kept, _ = sampler.fit_resample(X, y)
    assert type(kept) is type(X)
    assert pa.table(kept)["x"].to_pylist() == table["x"].take(sampler.sample_indices_).to_pylist()


def test_grid_search_resamples_only_the_training_folds():
    X, y = make_classification(600, class_sep=2, random_state=0)
    steps = Pipeline([("sampler", Sampler(50)), ("tree", DecisionTreeClassifier(random_state=0))])
    grid = {"sampler__size": [40, 80], "sampler__method": ["guided", "random"]}
    search = GridSearchCV(steps, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_["tree"].tree_.n_node_samples[0] == search.best_params_["sampler__size"]
    assert len(search.predict(X)) == 600 and search.best_score_ > 0.8


def test_balance_regression_one_class_and_no_target():
    X, y = make_classification(600, weights=[0.9], random_state=0)
    assert np.bincount(Sampler(60, balance=True).fit_resample(X, y)[1]).tolist() == [30, 30]
    assert len(Sampler(60).fit_resample(X, np.zeros(600))[0]) == 60
    kept, nothing = Sampler(60).fit_resample(X)
    assert kept.shape == (60, 20) and nothing is None
    assert Sampler(60).fit(*make_regression(400, 4, random_state=0)).summary_["task"] == "regression"


def test_a_column_called_y_and_columns_by_number():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["Y", "y_"])
    assert set(Sampler(20, method="spread").fit(X, X["Y"] > 0).summary_["features"]) == {"Y", "y_"}
    assert Sampler(20, exclude=[0]).fit(X.to_numpy()).summary_["features"] == ["1"]


@pytest.mark.parametrize(
    ("sampler", "X", "y", "message"),
    [
        (Sampler(5), np.eye(9), np.ones((9, 3)), "Multilabel"),
        (Sampler(5), np.eye(9), np.ones(8), "inconsistent"),
        (Sampler(5), np.ones(9), None, "rows and columns"),
        (Sampler(5, balance=True), np.eye(9), None, "needs y"),
        (Sampler(5, options={"query": "x"}), np.eye(9), None, "query"),
        (Sampler(5, method="sprad"), np.eye(9), None, "spread"),
    ],
)
def test_wrong_calls(sampler, X, y, message):
    with pytest.raises(ValueError, match=message):
        clone(sampler).fit_resample(X, y)


def test_the_adapter_does_not_need_imbalanced_learn():
    code = "import sys, dbsample.sklearn; assert 'imblearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
