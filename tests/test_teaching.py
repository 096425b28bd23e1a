from dataclasses import replace

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from dbsample.methods.guided import pool_rows
from dbsample.teaching import Pool, choose, learners, rounds
from dbsample.teaching.draws import draw
from dbsample.teaching.features import examples
from dbsample.teaching.jury import admit, gains, swear_in
from dbsample.teaching.space import embed


def make_pool(values, labels, **changes):
    values, labels = np.asarray(values, float), np.asarray(labels)
    rows = len(labels)
    pool = Pool(
        values=values,
        symbolic=np.zeros(values.shape[1], bool),
        labels=labels,
        classify=labels.dtype.kind == "i",
        weights=np.ones(rows),
        groups=np.zeros(rows, np.int64),
        pinned=np.zeros(rows, bool),
    )
    return replace(pool, **changes)


def waves(rows, seed=0, classify=True):
    rng = np.random.default_rng(seed)
    values = rng.uniform(-1, 1, (rows, 3))
    height = np.sin(4 * values[:, 0]) + 2 * values[:, 1] + rng.normal(0, 0.1, rows)
    return make_pool(values, (height > 0).astype(np.int64) if classify else height)


def chosen(pool, *quotas, seed=0):
    """`choose`, with its contract checked."""
    rows = choose(pool, np.array(quotas), seed)
    assert np.all(np.diff(rows) > 0)
    assert not pool.pinned[rows].any()
    assert np.bincount(pool.groups[rows], minlength=len(quotas)).tolist() == list(quotas)
    return rows


def loss(learner, pool, rows, test):
    predicted = learner.fit(pool.values[rows], pool.labels[rows]).predict(test.values)
    return np.mean((predicted - test.labels) ** 2)


def random_loss(learner, pool, size, test):
    samples = [np.random.default_rng(seed).choice(len(pool.labels), size, replace=False) for seed in range(5)]
    return np.mean([loss(learner, pool, rows, test) for rows in samples])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_beats_twice_as_many_random_rows_for_classification():
    pool, test = waves(6000), waves(4000, seed=1)
    rows = chosen(pool, 200)
    for learner in (
        LGBMClassifier(n_estimators=40, min_child_samples=5, n_jobs=1, verbose=-1),
        DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
        KNeighborsClassifier(),
    ):
        assert loss(learner, pool, rows, test) < random_loss(learner, pool, 400, test), learner


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_beats_random_rows_for_regression_and_spares_a_line():
    pool, test = waves(6000, classify=False), waves(4000, seed=1, classify=False)
    rows = chosen(pool, 200)
    boosting = LGBMRegressor(n_estimators=60, min_child_samples=5, n_jobs=1, verbose=-1)
    assert loss(boosting, pool, rows, test) < random_loss(boosting, pool, 200, test)
    assert loss(KNeighborsRegressor(), pool, rows, test) < random_loss(KNeighborsRegressor(), pool, 400, test)
    assert loss(Ridge(), pool, rows, test) < 1.1 * random_loss(Ridge(), pool, 200, test)


def test_wrong_labels_are_left_out():
    pool = waves(5000)
    flipped = np.random.default_rng(1).random(5000) < 0.1
    rows = chosen(replace(pool, labels=pool.labels ^ flipped), 200)
    assert flipped[rows].mean() < 0.07


@pytest.mark.parametrize("classify", [True, False])
def test_rows_follow_the_seed_and_not_the_threads(classify, monkeypatch):
    pool = waves(1500, classify=classify)
    rows = chosen(pool, 100)
    assert not np.array_equal(rows, chosen(pool, 100, seed=1))
    monkeypatch.setattr(learners, "PART_ROWS", 200)
    for threads in (1, 4):
        monkeypatch.setattr(rounds, "THREADS", threads)
        with threadpool_limits(threads):
            assert np.array_equal(rows, chosen(pool, 100))


@pytest.mark.parametrize("classify", [True, False])
def test_quotas_are_exact_around_pinned_rows(classify):
    pool = replace(waves(900, classify=classify), groups=np.arange(900) % 5, pinned=np.arange(900) < 50)
    chosen(pool, 0, 1, 40, 169, 170, 0)


def test_new_rows_go_where_pinned_rows_are_not():
    pool = waves(4000)
    left = pool.values[:, 0] < 0
    rows = chosen(replace(pool, pinned=left & (np.arange(4000) < 2000)), 20)
    assert left[rows].mean() < 0.25


def test_weights_say_where_the_table_is():
    pool = waves(4000)
    left = pool.values[:, 0] < 0
    assert left[chosen(replace(pool, weights=np.where(left, 100.0, 1.0)), 100)].mean() > 0.7


def test_each_of_hundreds_of_classes_gets_a_row():
    rng = np.random.default_rng(0)
    labels = np.append(np.arange(1200) % 300, 300)
    pool = make_pool(rng.normal(size=(301, 3))[labels] + rng.normal(0, 0.05, (1201, 3)), labels)
    assert len(set(labels[chosen(pool, 320)])) == 301


def test_the_largest_classes_come_first_when_not_all_fit():
    labels = np.repeat(np.arange(4), [5, 40, 3, 30])
    assert set(labels[chosen(make_pool(labels[:, None], labels), 2)]) == {1, 3}


def test_a_class_leaves_a_group_to_the_class_that_has_no_other():
    labels, groups = np.repeat([0, 0, 1], [30, 2, 2]), np.repeat([0, 1, 0], [30, 2, 2])
    assert set(labels[chosen(make_pool(np.arange(34)[:, None], labels, groups=groups), 1, 1)]) == {0, 1}


def test_rare_positives_get_far_more_than_their_share():
    values = np.random.default_rng(0).normal(size=(10_000, 3))
    labels = (values[:, 0] >= np.sort(values[:, 0])[-10]).astype(np.int64)
    assert labels[chosen(make_pool(values, labels), 300)].sum() >= 4  # Random rows would hold 0.3.


def test_a_label_of_pure_noise_keeps_both_classes_common():
    rng = np.random.default_rng(0)
    pool = make_pool(rng.normal(size=(3000, 4)), rng.integers(2, size=3000))
    assert 0.35 < pool.labels[chosen(pool, 200)].mean() < 0.65


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [[0, 1, 2, 1, 0], [0] * 5, [3.0, -1e300, np.inf, 0.0, 1e300], [2.5] * 5])
def test_tiny_pools(labels):
    for rows in range(1, 6):
        for size in range(rows + 1):
            chosen(make_pool(np.arange(rows)[:, None], labels[:rows]), size)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("columns", [slice(0), slice(1), slice(2), slice(None)])
def test_awkward_columns(classify, columns):
    rng = np.random.default_rng(0)
    wild = rng.choice([np.inf, -np.inf, np.nan, 1.7e308, -1.7e308, 1e-320, 0, 1], 400)
    symbols = np.where(rng.random(400) < 0.1, np.nan, rng.integers(5000, size=400))
    values = np.column_stack([np.full(400, np.nan), np.ones(400), wild, np.full(400, np.inf), symbols, wild * np.nan])
    pool = waves(400, classify=classify)
    chosen(replace(pool, values=values[:, columns], symbolic=(np.arange(6) >= 4)[columns]), 30)


def test_one_wild_value_does_not_flatten_a_column():
    values = np.append(np.linspace(0, 1, 999), 1e300)[:, None]
    scores = examples(make_pool(values, np.zeros(1000))).values[:999, 0]
    assert scores.std() > 0.5


def test_the_useful_column_is_found_among_hundreds():
    values = np.random.default_rng(0).normal(size=(1500, 200))
    rows = chosen(make_pool(values, (values[:, 170] > 0).astype(np.int64)), 60)
    assert np.abs(values[rows, 170]).min() < 0.03


def test_duplicates_and_a_size_near_the_pool():
    pool = make_pool(np.arange(300)[:, None] % 3, np.arange(300) % 2)
    chosen(pool, 299)


def test_a_quota_above_the_group_is_refused():
    with pytest.raises(ValueError, match="quota"):
        choose(waves(10), np.array([11]), 0)


def test_the_pool_is_larger_than_the_sample():
    assert all(pool_rows(size) >= 4 * size for size in (1, 1000, 10**4, 10**6))


def test_draws_follow_scores_capped_at_certainty():
    rng, scores = np.random.default_rng(0), np.array([100.0, 1, 2, 3, 4])
    draws = [draw(np.arange(5), np.zeros(5, np.int64), scores, np.array([3]), rng) for _ in range(2000)]
    assert np.bincount(np.concatenate(draws)) / 2000 == pytest.approx([1, 0.2, 0.4, 0.6, 0.8], abs=0.04)


def test_the_jury_measures_the_fall_in_a_neighbour_regression_error():
    data = examples(waves(300, classify=False))
    space = embed(data, np.ones(3))
    jury = swear_in(data, space, space.order, data.labels[space.order, None], 30)
    shortfall = np.zeros((300, 1))
    admit(jury, np.arange(30), shortfall)

    def error(rows):
        distances = np.linalg.norm(space.points[:, None] - space.points[rows], axis=2)
        return np.sum((data.labels[rows][np.argsort(distances)[:, :5]].mean(axis=1) - data.labels) ** 2)

    expected = [error(np.arange(30)) - error(np.append(np.arange(30), row)) for row in range(30, 40)]
    assert gains(jury, np.arange(30, 40), shortfall) == pytest.approx(expected)
