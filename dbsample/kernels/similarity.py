"""Squared weighted distances between scaled points. Similarity is 1 minus their root.

Points are stored one feature to a row, so that every inner loop runs over neighbouring memory and vectorises.
Symbols are whole numbers and missing values lie far from everything, so one formula serves all features.
Vectors come last, as `Plan.weights` lays them out. Their difference is half their squared distance: 1 - cosine.
"""

from itertools import pairwise

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel

_FINITE = 1e308
_INFINITE = 1.4e308
_MISSING = 1.7e308
_TABLE_ENTRIES = 2**22


@kernel
def scaled(values: Array, spans: Array) -> Array:
    points = np.empty(values.shape)
    for feature in range(len(spans)):
        for row in range(values.shape[1]):
            value = values[feature, row]
            finite = min(_FINITE, max(-_FINITE, value / spans[feature]))
            present = np.copysign(_INFINITE, value) if np.isinf(value) else finite
            points[feature, row] = _MISSING if np.isnan(value) else present
    return points


@kernel
def distances(points: Array, row: int, others: Array, start: int, stop: int, weights: Array, out: Array) -> None:
    """Fills out[:stop - start] with the squared distances from points[:, row] to others[:, start:stop]."""
    count = stop - start
    if weights.ndim == 2:  # Decided while compiling. A test at run time would slow plain features by half.
        _with_vectors(points, row, others, start, stop, weights, out)
        return
    for other in range(count):
        out[other] = 0.0
    for feature in range(len(weights)):
        value, weight, column = points[feature, row], weights[feature], others[feature, start:stop]
        for other in range(count):
            gap = column[other] - value
            gap = gap * gap
            out[other] += weight * (gap if gap < 1.0 else 1.0)


@kernel
def _with_vectors(points: Array, row: int, others: Array, start: int, stop: int, weights: Array, out: Array) -> None:
    count, first = stop - start, 0
    if weights.shape[1] > 1:  # They come from `tabulated`.
        for other in range(count):
            out[other] = weights[int(points[0, row]), int(others[0, start + other])]
        return
    out[:count], squares = 0.0, np.empty(count)
    while first < len(weights):
        squares[:], end = 0.0, first + 1 + max(0, -int(weights[first, 0]))
        for place in range(first, end):
            value, column = points[place, row], others[place, start:stop]
            for other in range(count):
                squares[other] += (column[other] - value) ** 2
        for other in range(count):
            square = squares[other] if end == first + 1 else (squares[other] / 2) ** 2
            out[other] += weights[end - 1, 0] * min(1.0, square)
        first = end


def has_vectors(weights: Array) -> bool:
    return weights.ndim == 2


def all_pairs(points: Array, others: Array, weights: Array) -> Array:
    """The squared distances that `distances` gives, to the last bit, with a BLAS product for each vector."""
    weights = weights.ravel()
    firsts = np.flatnonzero(weights < 0).tolist()
    plain = slice(firsts[0] if firsts else None)
    table = _plain_pairs(np.ascontiguousarray(points[plain]), np.ascontiguousarray(others[plain]), weights[plain])
    for first, end in pairwise([*firsts, len(weights)]):
        left, right = points[first:end], others[first:end]
        lengths = [np.einsum("ij,ij->j", vectors, vectors) for vectors in (left, right)]
        _add_products(table, left.T @ right, lengths[0], lengths[1], weights[end - 1])
    return table


@kernel
def _plain_pairs(points: Array, others: Array, weights: Array) -> Array:
    table = np.empty((points.shape[1], others.shape[1]))
    for row in range(len(table)):
        distances(points, row, others, 0, others.shape[1], weights, table[row])
    return table


@kernel
def _add_products(table: Array, products: Array, left: Array, right: Array, weight: float) -> None:
    for row in range(len(left)):
        for other in range(len(right)):
            table[row, other] += weight * min(1.0, (left[row] + right[other]) / 2 - products[row, other]) ** 2


def tabulated(points: Array, weights: Array) -> tuple[Array, Array]:
    """Points and weights that give the same distances sooner: places in a table of all pairs, and that table."""
    count = points.shape[1]
    if not (has_vectors(weights) and 4 <= count**2 <= _TABLE_ENTRIES):
        return points, weights
    return np.arange(count, dtype=float)[None], all_pairs(points, points, weights)


@kernel
def least(values: Array, count: int) -> int:
    """The place of the first smallest of values[:count], none of which is negative."""
    # Such doubles order as their bits do, and a minimum of integers vectorises without fastmath.
    bits = values.view(np.int64)
    lowest = bits[0]
    for place in range(count):
        lowest = min(lowest, bits[place])
    first = count
    for place in range(count):
        first = min(first, place if bits[place] == lowest else count)
    return first


def nearest(points: Array, others: Array, weights: Array) -> tuple[Array, Array]:
    """For each point, the first nearest of `others` and the squared distance to it."""
    if not has_vectors(weights):
        return _nearest(points, others, weights)
    found, gaps = np.empty(points.shape[1], np.int64), np.empty(points.shape[1])
    step = max(64, _TABLE_ENTRIES // 4 // others.shape[1])
    for start in range(0, len(found), step):
        table = all_pairs(points[:, start : start + step], others, weights)
        found[start : start + step], gaps[start : start + step] = table.argmin(axis=1), table.min(axis=1)
    return found, gaps


@kernel
def _nearest(points: Array, others: Array, weights: Array) -> tuple[Array, Array]:
    count = others.shape[1]
    found, gaps, scratch = np.empty(points.shape[1], np.int64), np.empty(points.shape[1]), np.empty(count)
    for row in range(points.shape[1]):
        distances(points, row, others, 0, count, weights, scratch)
        found[row] = least(scratch, count)
        gaps[row] = scratch[found[row]]
    return found, gaps


@kernel
def paired(points: Array, partners: Array, weights: Array) -> Array:
    """The squared distance from each point to its partner."""
    gaps = np.empty(len(partners))
    for row in range(len(partners)):
        distances(points, row, points, partners[row], partners[row] + 1, weights, gaps[row:])
    return gaps
