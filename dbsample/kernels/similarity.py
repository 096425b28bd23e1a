"""Squared weighted distances between scaled points. Similarity is 1 minus their root.

Points are stored one feature to a row, so that every inner loop runs over neighbouring memory and vectorises.
Symbols are whole numbers and missing values lie far from everything, so one formula serves all features.
"""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel

_FINITE = 1e308
_INFINITE = 1.4e308
_MISSING = 1.7e308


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
    for other in range(count):
        out[other] = 0.0
    for feature in range(len(weights)):
        value, weight, column = points[feature, row], weights[feature], others[feature, start:stop]
        for other in range(count):
            gap = column[other] - value
            gap = gap * gap
            out[other] += weight * (gap if gap < 1.0 else 1.0)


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


@kernel
def nearest(points: Array, others: Array, weights: Array) -> tuple[Array, Array]:
    """For each point, the first nearest of `others` and the squared distance to it."""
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
