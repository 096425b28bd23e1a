"""Spherical k-means about the mean of unit vectors, in exact arithmetic."""

from dataclasses import dataclass

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.vectors import COARSE, centred, directions, snapped

_TURNS = 2
_PIECE = 2048


@dataclass(frozen=True)
class Centroids:
    axes: Array
    offsets: Array  # Most models' vectors lean one way. Without these, the centroids on that side would get them all.

    @classmethod
    def of(cls, vectors: Array, count: int) -> "Centroids":
        spread, mean = centred(vectors), snapped(vectors.mean(axis=0, dtype=float), COARSE)

        def toward(sums: Array) -> Centroids:
            axes = np.ascontiguousarray(directions(sums, COARSE))
            return cls(axes, (axes @ mean).astype(np.float32))

        found = toward(spread[np.arange(count) * len(vectors) // count])
        for _ in range(_TURNS):
            found = toward(_sums(spread, found.nearest(vectors, 1)[:, 0], count))
        return found

    def nearest(self, vectors: Array, count: int) -> Array:
        """For each vector, the places of its `count` nearest centroids, nearest first."""
        pieces = (snapped(vectors[start : start + _PIECE], COARSE) for start in range(0, len(vectors), _PIECE))
        return np.concatenate([_best(p @ self.axes.T, self.offsets, min(count, len(self.axes))) for p in pieces])


@kernel
def _sums(vectors: Array, homes: Array, count: int) -> Array:
    sums = np.zeros((count, vectors.shape[1]))
    for row in range(len(vectors)):
        for place in range(vectors.shape[1]):
            sums[homes[row], place] += vectors[row, place]
    return sums


@kernel
def _best(scores: Array, offsets: Array, count: int) -> Array:
    places, best = np.zeros((len(scores), count), np.int16), np.empty(count, np.float32)
    for row in range(len(scores)):
        best[:] = -np.inf
        for place in range(len(offsets)):
            score, rank = scores[row, place] - offsets[place], count - 1
            if score > best[rank]:
                while rank and score > best[rank - 1]:
                    best[rank], places[row, rank] = best[rank - 1], places[row, rank - 1]
                    rank -= 1
                best[rank], places[row, rank] = score, place
    return places
