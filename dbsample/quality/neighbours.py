"""Finds each row's nearest kept row."""

import sys

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels import pivots, similarity
from dbsample.plan import Plan

_ALWAYS_EXACT = 4096  # Kept rows.
_BUDGET = 1536  # Comparisons for each row. A fixed number keeps the time in proportion to the table.


class Neighbours:
    """Whatever the budget, the search goes on until it has found the similarity that the method `promised`."""

    def __init__(self, locators: Array, points: Array, plan: Plan, promised: float, exact: bool) -> None:
        exact = exact or len(locators) <= _ALWAYS_EXACT
        self._budget = sys.maxsize if exact else _BUDGET
        self._enough = (1 - promised) ** 2 if promised else np.inf
        self._all_pairs = exact and plan.has_vectors  # In many dimensions a tree rules out little, and BLAS is faster.
        self._locators, self._firsts = np.unique(locators, return_index=True)
        order = np.random.default_rng(0).permutation(np.sort(self._firsts))
        self._tree = pivots.grow(points, order, plan.weights(), plan.has_vectors)

    def nearest(self, locators: Array, points: Array) -> tuple[Array, Array, Array]:
        """Each row's representative, their similarity, and whether no kept row is nearer for certain."""
        places = np.searchsorted(self._locators, locators).clip(max=len(self._locators) - 1)
        found, gaps, certain = self._firsts[places], np.zeros(len(locators)), np.ones(len(locators), bool)
        rows, tree = np.flatnonzero(self._locators[places] != locators), self._tree  # A kept row stands for itself.
        if self._all_pairs:
            places, gaps[rows] = similarity.nearest(np.ascontiguousarray(points[:, rows]), tree.points, tree.weights)
            found[rows] = tree.order[places]
        else:
            # Neighbours search the same nodes, which then stay in the cache.
            rows = rows[np.argsort(pivots.descend(points, rows, tree))]
            found[rows], gaps[rows], certain[rows] = pivots.search(points, rows, tree, self._budget, self._enough)
        return found, np.maximum(0.0, 1 - np.sqrt(gaps)), certain
