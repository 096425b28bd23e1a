"""Draws that respect quotas: in proportion to a score, and one row for each class."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.teaching.pool import Pool


def draw(rows: Array, groups: Array, scores: Array, counts: Array, rng: np.random.Generator) -> Array:
    """`counts[g]` distinct rows of each group, systematically along `rows`, which are sorted by group."""
    bounds = np.searchsorted(groups[rows], np.arange(len(counts) + 1))
    return np.asarray(rows[_systematic(scores[rows], bounds, counts, rng.random(len(counts)))])


@kernel
def _systematic(scores: Array, bounds: Array, counts: Array, starts: Array) -> Array:
    drawn = np.zeros(len(scores), np.bool_)
    for group in range(len(counts)):
        first, end, wanted, credit = bounds[group], bounds[group + 1], counts[group], starts[group]
        scale = _chance_scale(scores[first:end], wanted)
        for row in range(first, end):
            credit += min(scores[row] * scale, 1.0)
            # The second test makes the count exact whatever rounding has done.
            if wanted and (credit >= 1 or wanted >= end - row):
                drawn[row] = True
                credit -= 1
                wanted -= 1
    return drawn


@kernel
def _chance_scale(scores: Array, count: int) -> float:
    """The factor at which the scores, each capped at 1, sum to `count`."""
    scale, before = 0.0, -1
    while True:
        certain, rest = 0, 0.0
        for score in scores:
            if score * scale >= 1:
                certain += 1
            else:
                rest += score
        if certain <= before or certain >= count or rest == 0:
            return scale
        scale, before = (count - certain) / rest, certain


def one_of_each_class(pool: Pool, quotas: Array, merit: Array) -> Array:
    """The best row of each class that has none pinned. If quotas are short, the largest classes come first."""
    totals = np.bincount(pool.labels, pool.weights)
    totals[pool.labels[pool.pinned]] = 0
    rows = np.flatnonzero((totals[pool.labels] > 0) & (quotas[pool.groups] > 0))
    present = np.unique(pool.labels[rows])
    wanted = present[np.argsort(-totals[present], kind="stable")[: quotas.sum()]]
    rows = rows[np.isin(pool.labels[rows], wanted)]
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    rows = rows[np.unique(pool.labels[rows] * len(quotas) + pool.groups[rows], return_index=True)[1]]
    return rows[_seated(pool.labels[rows], pool.groups[rows], quotas)] if len(rows) else rows


def _seated(classes: Array, groups: Array, quotas: Array) -> Array:
    """Which (class, group) pairs to use. Greedy seating could give away the only group of another class."""
    class_nodes, group_nodes = 2 + len(quotas) + classes, 2 + groups
    distinct = np.unique(class_nodes)
    tails = np.concatenate([np.zeros_like(distinct), class_nodes, 2 + np.arange(len(quotas))])
    heads = np.concatenate([distinct, group_nodes, np.ones(len(quotas))])
    capacities = np.concatenate([np.ones(len(distinct) + len(classes)), quotas])
    edges = (capacities.astype(np.int32), (tails.astype(np.int32), heads.astype(np.int32)))
    flow = maximum_flow(csr_array(edges, shape=(distinct[-1] + 1,) * 2), 0, 1).flow
    return np.asarray(flow[class_nodes, group_nodes] > 0).ravel()
