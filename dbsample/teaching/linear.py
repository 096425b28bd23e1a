"""A linear student for regression. The others favour rows that would tilt a straight line."""

import numpy as np

from dbsample.arrays import Array
from dbsample.teaching.features import Examples

MOST_TERMS = 96  # Under 100, OpenBLAS solves on one thread, so the result is the same with any number.
SYMBOL_TERMS = 8
TOLERANCE = 0.04  # Of the reference line's squared error.


class Line:
    def __init__(self, examples: Examples, reference: Array) -> None:
        terms = [np.ones(len(examples.labels), np.float32)]
        for column, symbolic in zip(np.nan_to_num(examples.values.T), examples.symbolic, strict=True):
            symbols = range(min(int(column.max()) + 1, SYMBOL_TERMS))
            terms += [column == symbol for symbol in symbols] if symbolic else [column]
        self._terms = np.stack(terms[:MOST_TERMS])
        self._labels = examples.labels
        self._goal = self._fitted(reference)

    def helped_by(self, sample: Array) -> Array:
        """Whether each row would pull the sample's line toward the reference line. All do while the two are close."""
        fitted = self._fitted(sample)
        drift = self._goal - fitted
        tolerable = np.mean(drift**2) <= TOLERANCE * np.mean((self._goal - self._labels) ** 2)
        return np.asarray((drift * (self._labels - fitted) > 0) | tolerable)

    def _fitted(self, rows: Array) -> Array:
        # einsum, because the order of a BLAS sum depends on the number of threads.
        terms = np.take(self._terms, rows, axis=1).astype(np.float64)
        gram = np.einsum("in,jn->ij", terms, terms) + np.eye(len(terms))
        slopes = np.linalg.solve(gram, np.einsum("in,n->i", terms, self._labels[rows]))
        return np.asarray(np.einsum("i,in->n", slopes, self._terms))
