"""What the teacher wants taught, for each kind of label.

`opening` scores the rows to start from. `truth` is what students should predict. A lag scores each row by how much
worse a student does on it than the teacher, so an error that the teacher makes too counts as noise. Scores have a
mean of 1.
"""

import numpy as np

from dbsample.arrays import Array

CLASS_POWER = 4
VALUE_POWER = 3
RARE = 0.1  # A class's least share of the opening, as a part of an equal share.
LABEL_SHARE = 0.55  # A row's own label holds detail that the teacher misses.


class ClassLesson:
    def __init__(self, labels: Array, beliefs: Array, weights: Array) -> None:
        self._own = np.arange(len(labels)), labels
        self.merit = beliefs[self._own]
        self._trust = self.merit / beliefs.max(axis=1)
        trusted = weights * np.where(self._trust >= 0.5, 1, 1e-6)
        # Dropping doubted rows must not change the classes' shares, and the teacher may doubt all of a rare class.
        shares = np.maximum(np.bincount(labels, weights), RARE * weights.sum() / beliefs.shape[1])
        self.opening = unit_mean(trusted * shares[labels] / np.bincount(labels, trusted)[labels])
        self.truth = beliefs * (1 - LABEL_SHARE)
        self.truth[self._own] += LABEL_SHARE

    def lag(self, beliefs: Array) -> Array:
        return self._lag(beliefs, self._trust)

    def tree_lag(self, beliefs: Array) -> Array:
        # Boosting needs some unlikely labels to stay calibrated. A tree only grows a wrong leaf around them.
        return self._lag(beliefs, self._trust >= 1)

    def shortfall(self, beliefs: Array, rows: Array) -> Array:
        # As in log loss, a gap counts for more where the student's probability is small.
        return np.asarray((self.truth[rows] - beliefs) * 0.7 / (0.3 + beliefs))

    def _lag(self, beliefs: Array, trust: Array) -> Array:
        return unit_mean((np.maximum(self.merit - beliefs[self._own], 0) * trust) ** CLASS_POWER)


class ValueLesson:
    def __init__(self, labels: Array, beliefs: Array, weights: Array) -> None:
        self._labels = labels
        self._noise = np.abs(beliefs[:, 0] - labels)
        self.opening = unit_mean(weights / (1 + 2 * unit_mean(self._noise)))
        self.truth = beliefs

    def lag(self, beliefs: Array) -> Array:
        return unit_mean(np.maximum(np.abs(beliefs[:, 0] - self._labels) - 2 * self._noise, 0) ** VALUE_POWER)

    tree_lag = lag

    def shortfall(self, beliefs: Array, rows: Array) -> Array:
        """Empty: for values, the jury does better on its own errors alone."""
        return np.empty((len(rows), 0))


def unit_mean(scores: Array) -> Array:
    return np.asarray(scores / (scores.mean() or 1.0))
