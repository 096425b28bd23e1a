"""Leader sampling over inverted lists: a row meets only the leaders filed under the centroids nearest to it."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.centroids import Centroids
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import distances

_PROBES = 8
_ONE_LIST = 4096  # Up to this many rows, every row meets every leader.
_MOST_LISTS = 2048
_LONGEST_LIST = 16_384  # Without a limit, rows that share a vector and differ elsewhere would take quadratic time.
_ROWS_PER_CENTROID = 24
_PIECE = 1024


@dataclass(frozen=True)
class Points:
    vectors: Array  # Of the feature that is searched, a point to a row.
    rest: Array  # The other features, a feature to a row.

    def __getitem__(self, rows: Array | slice) -> "Points":
        return Points(self.vectors[rows], np.ascontiguousarray(self.rest[:, rows]))

    def __add__(self, other: "Points") -> "Points":
        return Points(np.vstack([self.vectors, other.vectors]), np.hstack([self.rest, other.rest]))


class Leaders:
    """The leaders of one stream of about `rows` points, whose start is a fair sample of it."""

    def __init__(self, start: Points, rows: int, weights: Array, threshold: float) -> None:
        lists = 1 if rows <= _ONE_LIST else min(_MOST_LISTS, math.isqrt(2 * rows))
        self._centroids = Centroids.of(start.vectors[: lists * _ROWS_PER_CENTROID], lists)
        rest = weights[: len(start.rest)]
        self._test = (rest if (rest < 0).any() else rest.ravel(), weights[-1, 0], threshold)
        self._lists = [(start[np.arange(0)], np.arange(0))] * lists
        self._count = 0

    def follow(self, points: Points, pinned: Array, threads: Executor) -> tuple[Array, Array]:
        """The number of each point's leader, and the points that became leaders, in the order of their numbers."""
        pieces = np.split(points.vectors, range(_PIECE, len(pinned), _PIECE))
        probes = np.concatenate(list(threads.map(partial(self._centroids.nearest, count=_PROBES), pieces)))
        homes, visitors = (_grouped(lists, len(self._lists)) for lists in (probes[:, :1], probes))
        owners = np.full(len(pinned), -1)
        new = [self._file(place, points, rows[pinned[rows]], owners) for place, rows in enumerate(homes)]
        visitors = [rows[~pinned[rows]] for rows in visitors]
        for rows, found in zip(
            visitors, threads.map(partial(self._claims, points), visitors, self._lists), strict=True
        ):
            owners[rows] = np.where(owners[rows] < 0, found, owners[rows])
        for place, rows in enumerate(homes):
            while len(piece := (rows := rows[owners[rows] < 0])[:_PIECE]):
                rivals = points[piece]
                new.append(self._file(place, points, piece[self._matches(rivals, rivals) < 0], owners))
                free = visitors[place][owners[visitors[place]] < 0]
                owners[free] = self._claims(points, free, (points[new[-1]], owners[new[-1]]))
        return owners, np.concatenate(new)

    def _file(self, place: int, points: Points, rows: Array, owners: Array) -> Array:
        if len(rows):
            owners[rows] = self._count + np.arange(len(rows))
            self._count += len(rows)
            leaders, numbers = self._lists[place]
            latest = slice(-_LONGEST_LIST, None)
            self._lists[place] = ((leaders + points[rows])[latest], np.append(numbers, owners[rows])[latest])
        return rows

    def _claims(self, points: Points, rows: Array, filed: tuple[Points, Array]) -> Array:
        """For each of `rows`, the number of a leader among those `filed`, or -1."""
        (leaders, numbers), found = filed, np.full(len(rows), -1)
        for start in range(0, len(rows) if len(numbers) else 0, _PIECE):
            found[start : start + _PIECE] = self._matches(points[rows[start : start + _PIECE]], leaders)
        return np.asarray(np.append(numbers, -1)[found])

    def _matches(self, points: Points, leaders: Points) -> Array:
        products = points.vectors @ leaders.vectors.T
        both = (points.vectors, points.rest, leaders.vectors, leaders.rest)
        return _first_matches(products, *both, *self._test, points is leaders)


def _grouped(lists: Array, count: int) -> list[Array]:
    """For each list, the rows that name it."""
    rows = np.argsort(lists.ravel(), kind="stable") // lists.shape[1]
    return np.split(rows, np.cumsum(np.bincount(lists.ravel(), minlength=count))[:-1])


@kernel
def _first_matches(
    products: Array,
    vectors: Array,
    rest: Array,
    leaders: Array,
    leaders_rest: Array,
    weights: Array,
    weight: float,
    threshold: float,
    rivals: bool,
) -> Array:
    """Each point's first similar leader, or -1. Among `rivals`, the leaders are the earlier points without one.

    `products` are rounded, in a way that depends on BLAS. They only rule out pairs that are clearly too far apart.
    """
    found, squares = np.full(len(vectors), -1), np.empty(len(leaders))
    slack, allowed = (vectors.shape[1] + 4) * 2.0**-22, (1.0 - threshold) ** 2 + 1e-12
    least = np.float32(1.0 - np.sqrt(allowed / weight) - slack if allowed < weight else -2.0)
    for row in range(len(vectors)):
        count, hopes = row if rivals else len(leaders), 0
        for leader in range(count):
            hopes += products[row, leader] >= least
        if not hopes:
            continue
        distances(rest, row, leaders_rest, 0, count, weights, squares)
        for leader in range(count):
            gap = min(1.0, max(0.0, 1.0 - products[row, leader] - slack))
            if squares[leader] + weight * gap * gap > allowed or (rivals and found[leader] >= 0):
                continue
            gap = 0.0
            for place in range(vectors.shape[1]):
                gap += (np.float64(vectors[row, place]) - leaders[leader, place]) ** 2
            square = squares[leader] + weight * min(1.0, gap / 2) ** 2
            if max(0.0, 1.0 - np.sqrt(square)) >= threshold and (threshold < 1.0 or square == 0.0):
                found[row] = leader
                break
    return found
