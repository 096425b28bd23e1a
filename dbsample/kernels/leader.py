"""Leader sampling, with a fixed threshold and with SimSam's adapting one. Both return each point's leader."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import distances, least

STRATEGIES = ("min", "avg", "max")


@kernel
def _pinned_leaders(points: Array, pinned: Array) -> tuple[Array, Array, Array, int]:
    packed, leaders, owners = np.empty_like(points), np.empty(len(pinned), np.int64), np.full(len(pinned), -1)
    count = 0
    for row in np.flatnonzero(pinned):
        packed[:, count], leaders[count], owners[row] = points[:, row], row, row
        count += 1
    return packed, leaders, owners, count


@kernel
def _sweep(
    points: Array, weights: Array, rows: Array, threshold: float, state: tuple[Array, Array, Array, int]
) -> tuple[int, Array]:
    """One pass over some points. Returns the number of leaders, and each point's similarity to the nearest one."""
    packed, leaders, owners, count = state
    scratch, seen = np.empty(points.shape[1]), np.ones(len(rows))
    for turn, row in enumerate(rows):
        if owners[row] == row:
            continue
        if count:
            distances(points, row, packed, 0, count, weights, scratch)
            best = least(scratch, count)
            seen[turn] = max(0.0, 1.0 - np.sqrt(scratch[best]))
            if seen[turn] >= threshold and (threshold < 1.0 or scratch[best] == 0.0):
                owners[row] = leaders[best]
                continue
        for feature in range(len(points)):
            packed[feature, count] = points[feature, row]
        leaders[count] = owners[row] = row
        count += 1
    return count, seen


@kernel
def leader(points: Array, weights: Array, pinned: Array, threshold: float) -> Array:
    state = _pinned_leaders(points, pinned)
    _sweep(points, weights, np.arange(len(pinned)), threshold, state)
    return state[2]


@kernel
def simsam(
    points: Array, weights: Array, pinned: Array, counts: Array, firsts: Array, sets: int, strategy: int, patience: int
) -> Array:
    """A point stands for `counts` rows, in the working sets from `firsts` on. `strategy` is a place in STRATEGIES."""
    packed, leaders, owners, count = _pinned_leaders(points, pinned)
    threshold, idle, unpinned = 0.0, 0, counts - pinned
    for turn in range(min(sets, counts.sum())):
        copies = (unpinned - (firsts[0] + turn - firsts) % sets + sets - 1) // sets
        rows, before = np.flatnonzero(copies > 0), count
        if not len(rows):
            continue
        count, seen = _sweep(points, weights, rows, threshold, (packed, leaders, owners, count))
        idle = 0 if count > before else idle + 1
        if idle == patience:
            break
        if idle:
            threshold = (seen.min(), (seen * copies[rows]).sum() / copies[rows].sum(), seen.max())[strategy]
    # Threshold 0 adds no leader. It only finds the rows that were never reached theirs.
    _sweep(points, weights, np.flatnonzero(owners < 0), 0.0, (packed, leaders, owners, count))
    return owners
