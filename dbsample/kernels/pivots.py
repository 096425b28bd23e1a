"""Nearest-neighbour search in a tree of pivots, each of which owns the points that are nearest to it.

The tree knows points only by their distances, so it serves any features and is the same on every engine.
A node is a run of the reordered points that starts with its pivots. A leaf is all pivots.
"""

import heapq

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import distances, least

Tree = tuple[Array, Array, Array, Array]  # The points, their old places, each one's own run, and that run's radius.
_LEAF = 96
_PIVOTS = 32
_QUEUEING = 4  # A pivot with points of its own costs about this many comparisons.
_SLACK = 1e-9  # Rounding must not prune a nearest point.


@kernel
def _pivots(size: int) -> int:
    return size if size <= _LEAF else min(_PIVOTS, max(8, size // _PIVOTS))


@kernel
def _owners(points: Array, start: int, stop: int, weights: Array) -> tuple[Array, Array]:
    """The nearest pivot of each other point in a node, and the squared distance to it."""
    count = _pivots(stop - start)
    owners, gaps, scratch = np.empty(stop - start - count, np.int64), np.empty(stop - start - count), np.empty(count)
    sizes = np.zeros(count, np.int64)
    for row in range(len(owners)):
        distances(points, start + count + row, points, start, start + count, weights, scratch)
        owner = least(scratch, count)
        for pivot in range(count):  # Ties, as between symbols, are dealt out, or the tree would be a chain.
            if scratch[pivot] == scratch[owner] and sizes[pivot] < sizes[owner]:
                owner = pivot
        owners[row], gaps[row] = owner, scratch[owner]
        sizes[owner] += 1
    return owners, gaps


@kernel
def grow(points: Array, order: Array, weights: Array) -> Tree:
    """`points` have been shuffled by `order`, so the first of any run are a fair choice of pivots. Both are changed."""
    runs, radii = np.zeros((len(order), 2), np.int64), np.zeros(len(order))
    waiting = [(0, len(order))]
    while waiting:
        start, stop = waiting.pop()
        if stop - start <= _LEAF:
            continue
        owners, gaps = _owners(points, start, stop, weights)
        first = end = stop - len(owners)
        moved = first + np.argsort(owners, kind="mergesort")
        order[first:stop] = order[moved]
        for feature in range(len(points)):
            points[feature, first:stop] = points[feature][moved]
        for row in range(len(owners)):
            radii[start + owners[row]] = max(radii[start + owners[row]], np.sqrt(gaps[row]))
        for pivot, size in enumerate(np.bincount(owners)):
            runs[start + pivot, 0], runs[start + pivot, 1] = end, end + size
            waiting.append((end, end + size))
            end += size
    return points, order, runs, radii


@kernel
def _descend(points: Array, row: int, tree: Tree, weights: Array, scratch: Array) -> int:
    """The place in the tree that always taking the nearest pivot leads to."""
    kept, order, runs, _ = tree
    start, stop, place = 0, len(order), 0
    while stop - start > _LEAF:
        distances(points, row, kept, start, start + _pivots(stop - start), weights, scratch)
        place = start + least(scratch, _pivots(stop - start))
        start, stop = runs[place, 0], runs[place, 1]
    return place


@kernel
def _search(
    points: Array, row: int, tree: Tree, weights: Array, budget: int, enough: float, scratch: Array
) -> tuple[int, float, bool]:
    kept, order, runs, radii = tree
    best, reach = 0, np.inf
    # A node's detour from the nearest pivots, which orders the search; a distance that it cannot beat; and its run.
    waiting = [(0.0, 0.0, 0, len(order))]
    while waiting and reach > 0:
        detour, bound, start, stop = heapq.heappop(waiting)
        if bound > reach:
            continue
        if budget <= 0 and reach <= enough:
            return order[best], reach, False
        count = _pivots(stop - start)
        distances(points, row, kept, start, start + count, weights, scratch)
        budget -= count if count == stop - start else count * _QUEUEING
        closest = least(scratch, count)
        near = np.sqrt(scratch[closest])
        if near < reach:
            best, reach = start + closest, near
        for pivot in range(start, start + count * (count < stop - start)):
            far = np.sqrt(scratch[pivot - start])
            below = max(bound, max(far - radii[pivot], (far - near) / 2) - _SLACK)
            if below <= reach and runs[pivot, 0] < runs[pivot, 1]:
                heapq.heappush(waiting, (detour + far - near, below, runs[pivot, 0], runs[pivot, 1]))
    return order[best], reach, True


@kernel
def search(points: Array, rows: Array, tree: Tree, weights: Array, budget: int, enough: float) -> tuple[Array, ...]:
    """For each of `rows`: a near point of the tree, the distance to it, and whether none is nearer for certain.

    A search ends early once it has compared `budget` points and has found one within the distance `enough`.
    """
    found, gaps, certain = np.empty(len(rows), np.int64), np.empty(len(rows)), np.empty(len(rows), np.bool_)
    scratch = np.empty(_LEAF)
    # Neighbours search the same nodes, which then stay in the cache.
    for turn in np.argsort(np.array([_descend(points, row, tree, weights, scratch) for row in rows])):
        found[turn], gaps[turn], certain[turn] = _search(points, rows[turn], tree, weights, budget, enough, scratch)
    return found, gaps, certain
