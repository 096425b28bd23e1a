"""A vector column of the pilot, and the planes that halve it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbsample.arrays import Array, joined, matrix
from dbsample.kernels.centroids import Centroids
from dbsample.kernels.vectors import FINE, centred, principal_axes, units
from dbsample.plan import Plane

_TERMS = 16  # Of a plane. More keep hardly more neighbours together, and engines are slow to plan them.
_STEPS = 64  # Whole factors keep each product exact, whether or not an engine fuses it with the sum.
_JUDGED_ROWS = 512


@dataclass(frozen=True)
class Cloud:
    units: Array  # A row for each pilot row.

    @classmethod
    def of(cls, vectors: Array, length: int) -> "Cloud":
        return cls(units(matrix(vectors, length), FINE))

    @property
    def length(self) -> int:
        return int(self.units.shape[1]) - 1

    @cached_property
    def present(self) -> Array:
        return np.asarray(self.units[:, 0] == 0)

    def ranks(self) -> Array:
        """Equal for equal directions."""
        return np.unique(joined(self.units), return_inverse=True)[1]

    def clusters(self, count: int) -> Array:
        """Each row's cluster, with one more for missing vectors."""
        centroids = Centroids.of(self.units[self.present] if self.present.any() else self.units, count)
        return np.where(self.present, centroids.nearest(self.units, 1)[:, 0], count).astype(np.int64)

    def planes(self, members: Array, count: int) -> list[tuple[float, Plane]]:
        """Planes across the principal axes, each with the mean squared difference that lies along its axis."""
        members = members[self.present[members]]
        vectors = self.units[members[:: -(-len(members) // (_JUDGED_ROWS * count)) or 1], 1:]
        if not len(vectors):
            return []
        spread, axes = centred(vectors), principal_axes(vectors, min(count, self.length))
        # The mean of 1 - cosine over all pairs is the total variance.
        whole = _mean(np.einsum("ij,ij->i", spread, spread))
        found = [(whole * min(whole, 2 * _mean((spread @ axis) ** 2)), _halving(vectors, axis)) for axis in axes]
        return [(gain, plane) for gain, plane in found if gain and plane]

    def below(self, members: Array, plane: Plane) -> Array:
        places, factors = np.array(plane).T
        return np.asarray(self.units[np.ix_(members, places + 1)] @ factors.astype(float) < 0)


def _mean(values: Array) -> float:
    return math.fsum(values.tolist()) / len(values)


def _halving(vectors: Array, axis: Array) -> Plane:
    """It passes through the origin, so that a vector's length does not matter, and is tilted until it halves."""
    places = np.sort(np.argsort(-np.abs(axis), kind="stable")[:_TERMS])
    used = vectors[:, places].astype(float)
    across, toward = (values / (np.abs(values).max() or 1) for values in (axis[places], used.mean(axis=0)))
    tilts = np.linspace(-1, 1, 65)[np.argsort(np.abs(np.arange(65) - 32), kind="stable"), None]
    factors = np.rint(_STEPS * ((1 - np.abs(tilts)) * across + tilts * toward))
    imbalance = np.abs(2 * (factors @ used.T < 0).sum(axis=1) - len(used))
    best = factors[np.argmin(np.maximum(imbalance, len(used) // 16))]
    return tuple((int(place), int(factor)) for place, factor in zip(places, best, strict=True) if factor)
