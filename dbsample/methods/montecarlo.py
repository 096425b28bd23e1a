"""The best of several random sets by 1-NN accuracy: Skalak's Monte Carlo sampling (1994), as Sebban describes it."""

import numpy as np

from dbsample.arrays import Array
from dbsample.methods.base import Candidates, PoolMethod
from dbsample.spec import Spec

_PAIRS = 200_000_000  # Prototypes, over all trials, times judges. Beyond this, fewer rows judge.
_FEWEST_JUDGES = 512
_ELEMENTS = 32  # Of vectors, which cost about as much as a pair of plain rows.


def pool_rows(size: int) -> int:
    return max(20_000, 4 * size)


def choose(pool: Candidates, quotas: Array, spec: Spec) -> Array:
    from dbsample.kernels.mst import trial_scores
    from dbsample.kernels.similarity import scaled

    rng = np.random.default_rng(spec.seed)
    trials = np.array([_trial(pool, quotas, rng) for _ in range(spec.trials or 1)])
    pinned = np.broadcast_to(np.flatnonzero(pool.pinned), (len(trials), int(pool.pinned.sum())))
    prototypes = np.ascontiguousarray(np.hstack([trials, pinned]))
    pairs = _PAIRS // (1 + sum(feature.length for feature in pool.plan.features) // _ELEMENTS)
    judges = rng.permutation(len(pool.labels))[: max(_FEWEST_JUDGES, pairs // prototypes.size)]
    points = scaled(pool.values, pool.plan.spans())
    scores = trial_scores(points, pool.plan.weights(), pool.labels, prototypes, judges, pool.weights[judges])
    return np.asarray(trials[np.argmax(scores)])


def _trial(pool: Candidates, quotas: Array, rng: np.random.Generator) -> Array:
    """Random rows in proportion to their weights, after one row of each class where there is room."""
    luck = rng.exponential(size=len(pool.labels)) / pool.weights
    luck[pool.pinned] = np.inf
    order = np.argsort(luck, kind="stable")
    classes, firsts = np.unique(pool.labels[order], return_index=True)
    luck[order[firsts[~np.isin(classes, pool.labels[pool.pinned])]]] = -1.0
    order = np.lexsort([luck, pool.parts])
    parts = pool.parts[order]
    return order[np.arange(len(order)) - np.searchsorted(parts, parts) < quotas[parts]]


MONTECARLO = PoolMethod(
    name="montecarlo", pool_rows=pool_rows, choose=choose, size="optional", options={"trials": 100}, target="classes"
)
