"""The pool as points, in an order that keeps neighbours together."""

from dataclasses import dataclass

import numpy as np

from dbsample.arrays import Array
from dbsample.teaching.features import Examples

LEAF_ROWS = 32
DISTANCE_POWER = 0.05
ORDER_POWER = 0.25


@dataclass(frozen=True)
class Space:
    points: Array
    """(n, d) float32."""
    mismatch: Array
    """(d,) the squared distance between unequal symbols; 0 for a column of numbers."""
    order: Array
    """Rows along a k-d tree that halves each node."""

    def cells(self, depth: int) -> Array:
        """For each row, its node of the tree at that depth."""
        cells = np.empty(len(self.order), np.int64)
        cells[self.order] = ((np.arange(len(cells)) + 1 << depth) - 1) // len(cells)
        return cells


def embed(examples: Examples, importance: Array) -> Space:
    values = np.nan_to_num(examples.values)
    # Importance counts for little in distances, since the user's learner will not know it.
    scale = (importance**DISTANCE_POWER).astype(np.float32)
    points = np.where(examples.symbolic, values, values * scale)
    spread = np.where(examples.symbolic, 1.25 * values.std(axis=0) + 1e-9, 1)
    order = _kd_order((values * (importance**ORDER_POWER / spread)).astype(np.float32))
    return Space(points, 2 * scale**2 * examples.symbolic, order)


def _kd_order(points: Array) -> Array:
    """A level's nodes are the rows of one matrix. They differ in size by one at most."""
    order = np.arange(len(points))
    for depth in range((len(points) // LEAF_ROWS).bit_length()):
        bounds = np.arange(2**depth + 1) * len(points) >> depth
        places = bounds[:-1, None] + np.arange((len(points) >> depth) + 1)
        nodes, inside = order.take(places, mode="clip"), places < bounds[1:, None]
        step = (len(points) >> depth) // 200 + 1
        widest = points[nodes[:, ::step]].var(axis=1, where=inside[:, ::step, None]).argmax(axis=1)
        keys = np.where(inside, points[nodes, widest[:, None]], np.inf)
        order = np.take_along_axis(nodes, np.argsort(keys, kind="stable"), axis=1)[inside]
    return order
