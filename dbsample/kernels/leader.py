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
    points: Array,
    weights: Array,
    start: int,
    stop: int,
    threshold: float,
    state: tuple[Array, Array, Array, int],
    seen: Array,
) -> int:
    """One pass over points[:, start:stop]. Returns the number of leaders, and notes each similarity in `seen`."""
    packed, leaders, owners, count = state
    scratch = np.empty(points.shape[1])
    for row in range(start, stop):
        if owners[row] == row:
            continue
        if count:
            distances(points, row, packed, 0, count, weights, scratch)
            best = least(scratch, count)
            seen[row] = max(0.0, 1.0 - np.sqrt(scratch[best]))
            if seen[row] >= threshold and (threshold < 1.0 or scratch[best] == 0.0):
                owners[row] = leaders[best]
                continue
        for feature in range(len(weights)):
            packed[feature, count] = points[feature, row]
        leaders[count] = owners[row] = row
        count += 1
    return count


@kernel
def leader(points: Array, weights: Array, pinned: Array, threshold: float) -> Array:
    state = _pinned_leaders(points, pinned)
    _sweep(points, weights, 0, len(pinned), threshold, state, np.empty(len(pinned)))
    return state[2]


@kernel
def simsam(points: Array, weights: Array, pinned: Array, sets: Array, strategy: int, patience: int) -> Array:
    """Working set k is points[:, sets[k]:sets[k + 1]]. `strategy` is a place in STRATEGIES."""
    packed, leaders, owners, count = _pinned_leaders(points, pinned)
    seen = np.empty(len(pinned))
    threshold, idle = 0.0, 0
    for k in range(len(sets) - 1):
        start, stop, before = sets[k], sets[k + 1], count
        # Once patience is spent, threshold 0 adds no leader and only finds the remaining rows theirs.
        count = _sweep(
            points, weights, start, stop, threshold * (idle < patience), (packed, leaders, owners, count), seen
        )
        compared = seen[start:stop][~pinned[start:stop]]
        idle = 0 if count > before else idle + 1
        if idle and len(compared):
            threshold = (compared.min(), compared.mean(), compared.max())[strategy]
    return owners
