"""The kernels against plain implementations."""

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dbsample.kernels import farthest, leader, mst
from dbsample.kernels.similarity import all_pairs, distances, nearest, scaled, tabulated
from dbsample.plan import Feature, Plan
from dbsample.sampling.blocks import points_of

values = st.floats(-2, 2, width=16) | st.sampled_from([0.0, 1.0, np.nan, np.inf, -np.inf, 1e300])


@st.composite
def clouds(draw):
    """Points, weights, and the distances of all pairs by the definition."""
    raw = draw(arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 40)), elements=values))
    weights = np.arange(1.0, len(raw) + 1) / np.arange(1.0, len(raw) + 1).sum()
    return scaled(raw, np.ones(len(raw))), weights, plain.point_distances(raw, weights)


def normal_cloud(count, seed):
    raw, weights = np.random.default_rng(seed).normal(0, 0.3, (3, count)), np.array([0.5, 0.3, 0.2])
    return raw, weights, plain.point_distances(raw, weights)


def vector_cloud(count, seed):
    """Two vectors and a number. Some of the first vector are missing."""
    rng = np.random.default_rng(seed)
    long, number, short = (rng.normal(0.5, 1, (count, length)).astype("f4") for length in (40, 1, 3))
    long[::50] = 0
    features = (Feature("long", 0.5, 1.0, 40), Feature("number", 0.3, 4.0), Feature("short", 0.2, 1.0, 3))
    plan = Plan(count, features, {}, 0, (1.0,), (), {})
    squares = plain.point_distances([number[:, 0].astype(float) / 4], [0.3]) ** 2
    for vectors, weight in ((long.astype(float), 0.5), (short.astype(float), 0.2)):
        norms = np.linalg.norm(vectors, axis=1)
        cosines = vectors @ vectors.T / np.maximum(np.outer(norms, norms), 1e-30) + np.outer(norms == 0, norms == 0)
        squares += weight * np.minimum(1, 1 - cosines) ** 2
    block = {"f0": np.fromiter(long, object), "f1": number[:, 0], "f2": np.fromiter(short, object)}
    return points_of(block, plan), plan.weights(), np.sqrt(squares)


def unpinned(points):
    return np.zeros(points.shape[1], bool)


@given(clouds())
def test_nearest(cloud):
    points, weights, distances = cloud
    gaps = nearest(points, np.ascontiguousarray(points[:, ::3]), weights)[1]
    assert np.sqrt(gaps) == pytest.approx(distances[:, ::3].min(axis=1))


@given(clouds(), st.sampled_from([0.123, 0.517, 0.771, 0.949, 1.0]))
def test_leader_equals_a_plain_loop(cloud, threshold):
    points, weights, distances = cloud
    owners = leader.leader(points, weights, unpinned(points), threshold)
    assert np.unique(owners).tolist() == plain.leaders(1 - distances, threshold)
    assert (1 - distances[np.arange(len(owners)), owners] >= threshold).all()


@pytest.mark.parametrize("patience", [1, 2, 3])
@pytest.mark.parametrize(("strategy", "adapt"), [("min", min), ("avg", np.mean), ("max", max)])
@pytest.mark.parametrize("seed", range(3))
def test_simsam_equals_a_plain_loop(seed, strategy, adapt, patience):
    points, weights, distances = normal_cloud(120, seed)
    counts = np.random.default_rng(seed).choice([1, 2, 11], 120, p=[1 - 0.03 * seed, 0.02 * seed, 0.01 * seed])
    firsts, rows = (np.cumsum(counts) - counts) % 8, np.repeat(np.arange(120), counts)
    settings = (8, leader.STRATEGIES.index(strategy), patience)
    owners = leader.simsam(points, weights, unpinned(points), counts, firsts, *settings)
    expected = plain.simsam(1 - distances, [rows[k::8] for k in range(8)], adapt, patience)
    assert np.unique(owners).tolist() == sorted(expected)


@given(clouds())
def test_the_tree_is_as_short_as_a_brute_force_one(cloud):
    points, weights, distances = cloud
    joined, parents, lengths = mst.spanning_tree(points, weights)
    shortest = sum(distances[edge] for edge in plain.kruskal(distances))
    assert sorted(joined) == list(range(len(distances)))
    assert np.sqrt(lengths).sum() == pytest.approx(shortest)
    assert distances[joined[1:], parents[joined[1:]]].sum() == pytest.approx(shortest)


def test_trial_scores_are_the_accuracy_of_the_nearest_neighbour():
    points, weights, distances = normal_cloud(600, 0)
    rng = np.random.default_rng(1)
    labels, trials, votes = rng.integers(3, size=600), rng.integers(600, size=(7, 30)), rng.random(600)
    expected = [votes[labels[trial][distances[:, trial].argmin(axis=1)] == labels].sum() for trial in trials]
    assert mst.trial_scores(points, weights, labels, trials, np.arange(600), votes) == pytest.approx(expected)


def test_vectors_have_the_same_distances_by_loop_by_blas_and_by_table():
    points, weights, expected = vector_cloud(120, 0)
    table = all_pairs(points, points, weights)
    assert np.sqrt(table) == pytest.approx(expected, abs=1e-6)
    for some, their_weights in ((points, weights), tabulated(points, weights)):
        for row in (0, 7, 119):
            distances(some, row, some, 5, 120, their_weights, found := np.empty(115))
            assert found.tolist() == table[row, 5:].tolist()
    assert nearest(points, points[:, ::3], weights)[1].tolist() == table[:, ::3].min(axis=1).tolist()


@pytest.mark.parametrize("cloud", [normal_cloud, vector_cloud])
def test_farthest_first_equals_a_plain_loop(cloud):
    points, weights, distances = cloud(700, 0)
    order, kept = np.argsort(points[0]), [0]
    points, distances = np.ascontiguousarray(points[:, order]), distances[np.ix_(order, order)]
    while len(kept) < 60:
        kept.append(distances[:, kept].min(axis=1).argmax())
    owners, gaps = farthest.farthest_first(points, weights, unpinned(points), 60, 1.5)
    assert set(owners) == set(kept)
    assert np.sqrt(gaps) == pytest.approx(distances[:, kept].min(axis=1), abs=1e-6)


@given(clouds(), st.integers(1, 40))
def test_farthest_first_gives_the_count_even_among_copies(cloud, count):
    points, weights, _ = cloud
    owners, _ = farthest.farthest_first(points, weights, unpinned(points), count, 1.5)
    assert len(set(owners)) == min(count, len(owners))
