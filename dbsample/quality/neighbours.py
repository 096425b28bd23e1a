"""Finds each row's nearest kept row."""

import sys

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels import pivots
from dbsample.plan import Plan

_ALWAYS_EXACT = 4096  # Kept rows.
_BUDGET = 1536  # Comparisons for each row. A fixed number keeps the time in proportion to the table.


class Neighbours:
    """Whatever the budget, the search goes on until it has found the similarity that the method `promised`."""

    def __init__(self, locators: Array, points: Array, plan: Plan, promised: float, exact: bool) -> None:
        self._weights, self._enough = plan.weights(), 1 - promised
        self._budget = sys.maxsize if exact or len(locators) <= _ALWAYS_EXACT else _BUDGET
        self._locators, self._firsts = np.unique(locators, return_index=True)
        order = np.random.default_rng(0).permutation(np.sort(self._firsts))
        self._tree = pivots.grow(np.ascontiguousarray(points[:, order]), order, self._weights)

    def nearest(self, locators: Array, points: Array) -> tuple[Array, Array, Array]:
        """Each row's representative, their similarity, and whether no kept row is nearer for certain."""
        places = np.searchsorted(self._locators, locators).clip(max=len(self._locators) - 1)
        found, gaps, certain = self._firsts[places], np.zeros(len(locators)), np.ones(len(locators), bool)
        others = np.flatnonzero(self._locators[places] != locators)  # A kept row stands for itself.
        if len(others):
            searched = pivots.search(points, others, self._tree, self._weights, self._budget, self._enough)
            found[others], gaps[others], certain[others] = searched
        return found, np.maximum(0.0, 1 - gaps), certain
