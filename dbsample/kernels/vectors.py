"""Vectors on a binary grid. Their products are exact, so BLAS gives the same bits on any threads and blocks."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel

FINE = 2.0**24  # A float holds each element, and a double holds each product of two vectors.
COARSE = 2.0**11  # A float holds each product of two vectors.
_AXIS = 2.0**16  # A double holds the product with a column of thousands of fine vectors.
_TURNS = 8


@kernel
def units(vectors: Array, grid: float) -> Array:
    """Each row at length 1, after one more element: 2 where the row has no direction, which sets it far apart."""
    out = np.zeros((len(vectors), vectors.shape[1] + 1), np.float32)
    for row in range(len(vectors)):
        square = 0.0
        for value in vectors[row]:
            square += np.float64(value) * np.float64(value)
        if not 0.0 < square < np.inf:
            out[row, 0] = 2.0
            continue
        factor = grid / np.sqrt(square)
        for place in range(vectors.shape[1]):
            out[row, place + 1] = np.rint(vectors[row, place] * factor) * (1.0 / grid) + 0.0
    return out


def snapped(values: Array, grid: float) -> Array:
    steps: Array = values * grid
    np.rint(steps, out=steps)
    steps /= grid
    return steps


def directions(vectors: Array, grid: float) -> Array:
    return units(np.ascontiguousarray(vectors, np.float32), grid)[:, 1:]


def centred(vectors: Array) -> Array:
    return vectors - snapped(vectors.mean(axis=0, dtype=float), FINE)


def principal_axes(vectors: Array, count: int) -> Array:
    """By power iteration, as the last bits from LAPACK depend on the threads. For up to 16,384 vectors."""
    spread, axes = centred(vectors), np.zeros((count, vectors.shape[1]))
    for found, axis in enumerate(np.random.default_rng(0).integers(-99, 100, (count, 1, vectors.shape[1])) / _AXIS):
        for _ in range(_TURNS):
            axis = directions(directions(axis @ spread.T, _AXIS) @ spread, _AXIS)
            axis = directions(axis - snapped(axis @ axes.T, _AXIS) @ axes, _AXIS)
        axes[found] = axis[0]
    return axes
