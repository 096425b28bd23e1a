"""Nearest-neighbour search in a tree of pivots, each of which owns the points that are nearest to it.

The tree knows points only by their distances, so it serves any features and is the same on every engine.
A node is a run of the reordered points that starts with its pivots. A leaf is all pivots.
"""

import heapq
from typing import NamedTuple

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import distances, least

_LEAF = 96
_PIVOTS = 32
_QUEUEING = 4  # A pivot with points of its own costs about this many comparisons.
_SLACK = 1e-9  # Rounding must not prune a nearest point.


class Tree(NamedTuple):
    points: Array
    weights: Array
    cosines: bool  # Whether any feature is a vector.
    order: Array  # Where each point came from.
    runs: Array  # Where the points that each one owns start and stop.
    radii: Array


def grow(points: Array, order: Array, weights: Array, cosines: bool) -> Tree:
    """A tree of points[:, order]. `order` is random, so the first of any run are a fair choice of pivots."""
    runs, radii = np.zeros((len(order), 2), np.int64), np.zeros(len(order))
    tree = Tree(np.ascontiguousarray(points[:, order]), weights, cosines, order.copy(), runs, radii)
    waiting = [(0, len(order))] * (len(order) > _LEAF)
    while waiting:
        start, stop = waiting.pop()
        owners, sizes = _owners(tree, start, stop)
        first = start + len(sizes)
        moved = first + np.argsort(owners, kind="stable")
        tree.order[first:stop], tree.points[:, first:stop] = tree.order[moved], tree.points[:, moved]
        ends = first + np.cumsum(sizes)
        runs[start:first, 0], runs[start:first, 1] = ends - sizes, ends
        waiting += runs[start:first][sizes > _LEAF].tolist()
    return tree


@kernel
def _pivots(size: int) -> int:
    return size if size <= _LEAF else min(_PIVOTS, max(8, size // _PIVOTS))


@kernel
def _length(square: float, cosines: bool) -> float:
    """Obeys the triangle inequality, which 1 - cosine does only under a further root."""
    return float(np.sqrt(np.sqrt(square)) if cosines else np.sqrt(square))


@kernel
def _owners(tree: Tree, start: int, stop: int) -> tuple[Array, Array]:
    """The nearest pivot of each other point in a node, and how many each pivot owns. Sets the pivots' radii."""
    count = _pivots(stop - start)
    owners, sizes, scratch = np.empty(stop - start - count, np.int64), np.zeros(count, np.int64), np.empty(count)
    for row in range(len(owners)):
        distances(tree.points, start + count + row, tree.points, start, start + count, tree.weights, scratch)
        owner = least(scratch, count)
        for pivot in range(count):  # Ties, as between symbols, are dealt out, or the tree would be a chain.
            if scratch[pivot] == scratch[owner] and sizes[pivot] < sizes[owner]:
                owner = pivot
        owners[row] = owner
        sizes[owner] += 1
        tree.radii[start + owner] = max(tree.radii[start + owner], _length(scratch[owner], tree.cosines))
    return owners, sizes


@kernel
def descend(points: Array, rows: Array, tree: Tree) -> Array:
    """For each of `rows`, the place in the tree that always taking the nearest pivot leads to."""
    places, scratch = np.zeros(len(rows), np.int64), np.empty(_LEAF)
    for turn in range(len(rows)):
        start, stop = 0, len(tree.order)
        while stop - start > _LEAF:
            count = _pivots(stop - start)
            distances(points, rows[turn], tree.points, start, start + count, tree.weights, scratch)
            places[turn] = start + least(scratch, count)
            start, stop = tree.runs[places[turn], 0], tree.runs[places[turn], 1]
    return places


@kernel
def _search(points: Array, row: int, tree: Tree, budget: int, enough: float, scratch: Array) -> tuple[int, float, bool]:
    kept, weights, cosines, order, runs, radii = tree
    best, gap, reach = 0, np.inf, np.inf
    # A node's detour from the nearest pivots, which orders the search; a length that it cannot beat; and its pivot.
    waiting = [(0.0, 0.0, -1)]
    while waiting and gap > 0:
        detour, bound, owner = heapq.heappop(waiting)
        if bound > reach:
            continue
        if budget <= 0 and gap < enough:
            return order[best], gap, False
        start, stop = (runs[owner, 0], runs[owner, 1]) if owner >= 0 else (0, len(order))
        count = _pivots(stop - start)
        distances(points, row, kept, start, start + count, weights, scratch)
        closest = least(scratch, count)
        near = _length(scratch[closest], cosines)
        if scratch[closest] < gap:
            best, gap, reach = start + closest, scratch[closest], near
        budget -= count if count == stop - start else count * _QUEUEING
        for pivot in range(start, start + count * (count < stop - start)):
            far = _length(scratch[pivot - start], cosines)
            below = max(bound, max(far - radii[pivot], (far - near) / 2) - _SLACK)
            if below <= reach and runs[pivot, 0] < runs[pivot, 1]:
                heapq.heappush(waiting, (detour + far - near, below, pivot))
    return order[best], gap, True


@kernel
def search(points: Array, rows: Array, tree: Tree, budget: int, enough: float) -> tuple[Array, Array, Array]:
    """For each of `rows`: a near point of the tree, the squared distance, and whether none is nearer for certain.

    A search ends early once it has spent `budget` comparisons and has found a squared distance under `enough`.
    """
    found, gaps, certain = np.empty(len(rows), np.int64), np.empty(len(rows)), np.empty(len(rows), np.bool_)
    scratch = np.empty(_LEAF)
    for turn in range(len(rows)):
        found[turn], gaps[turn], certain[turn] = _search(points, rows[turn], tree, budget, enough, scratch)
    return found, gaps, certain
