"""Raw values made fit for learners and distances: finite, on one scale, with few symbols."""

from dataclasses import dataclass

import numpy as np

from dbsample.arrays import Array
from dbsample.teaching.pool import Pool

MOST_SYMBOLS = 250
MOST_CLASSES = 32
FOLDED_CLASSES = 16
FENCE = 10  # Multiples of the range of the middle 98%, beyond which a value is clipped.


@dataclass(frozen=True)
class Examples:
    values: Array
    """(n, d) float32: standard scores or symbol ranks, NaN where missing."""
    symbolic: Array
    labels: Array
    """(n,) class codes below `classes`, or standard scores."""
    classes: int
    """0 for regression."""

    def columns(self, kept: Array) -> "Examples":
        return Examples(np.ascontiguousarray(self.values[:, kept]), self.symbolic[kept], self.labels, self.classes)


def examples(pool: Pool) -> Examples:
    # A pool may have no columns, and LightGBM needs one.
    values = np.zeros((len(pool.labels), max(len(pool.symbolic), 1)), np.float32)
    symbolic = np.zeros(values.shape[1], bool)
    for column, is_symbol in enumerate(pool.symbolic):
        symbolic[column] = is_symbol
        values[:, column] = (_symbol_ranks if is_symbol else _standard_scores)(pool.values[:, column])
    if not pool.classify:
        return Examples(values, symbolic, np.nan_to_num(_standard_scores(pool.labels)), 0)
    labels = _frequency_ranks(pool.labels)
    if labels.max() >= MOST_CLASSES:
        # Boosting grows a tree for each class. Folded classes are seldom neighbours, so most borders survive.
        labels %= FOLDED_CLASSES
    return Examples(values, symbolic, labels, max(int(labels.max()) + 1, 2))


def _standard_scores(column: Array) -> Array:
    finite = column[np.isfinite(column)]
    if not len(finite):
        return np.sign(column)
    low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = finite.min(), finite.max()
    unit = max(abs(low), abs(high)) or 1.0  # Dividing first keeps the squares of 1e300 finite.
    low, high = low / unit, high / unit
    margin = FENCE * (high - low) or 1.0
    with np.errstate(over="ignore"):
        clipped = np.clip(column / unit, low - margin, high + margin)
    return np.asarray((clipped - np.nanmean(clipped)) / (np.nanstd(clipped) or 1.0))


def _symbol_ranks(column: Array) -> Array:
    ranks = _frequency_ranks(np.nan_to_num(column, nan=-1).astype(np.int64))
    return np.asarray(np.minimum(ranks, MOST_SYMBOLS))


def _frequency_ranks(codes: Array) -> Array:
    _, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-counts, kind="stable"))[inverse]
