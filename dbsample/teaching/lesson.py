"""What the teacher wants taught: which rows to start from, and how far a student lags on each."""

import numpy as np

from dbsample.arrays import Array

LAG_POWER = 3
VALUE_POWER = 1.5
LABEL_SHARE = 0.5
BORDER = 0.5
TRUST = 0.5
SOFT = 1
VALUE_TRUST = 0.0
VALUE_LABEL = 0.0


class ClassLesson:
    def __init__(self, labels: Array, beliefs: Array, weights: Array) -> None:
        self._own = np.arange(len(labels)), labels
        self._belief = beliefs[self._own]
        self._trust = self._belief / beliefs.max(axis=1)
        self.merit = self._belief
        doubt = np.sqrt(np.maximum(1 - (beliefs**2).sum(axis=1), 0))
        opening = (BORDER * unit_mean(doubt) + 1 - BORDER) * ((self._trust >= TRUST) + 1e-6) * weights
        self.opening = unit_mean(opening * np.bincount(labels, weights)[labels] / np.bincount(labels, opening)[labels])
        self.truth = beliefs * (1 - LABEL_SHARE)
        self.truth[self._own] += LABEL_SHARE

    def lag(self, student: Array, agreed_only: bool) -> Array:
        trust = self._trust >= 1 if agreed_only else self._trust**SOFT
        return unit_mean((np.maximum(self._belief - student[self._own], 0) * trust) ** LAG_POWER)


class ValueLesson:
    def __init__(self, labels: Array, beliefs: Array, weights: Array) -> None:
        self._labels = labels
        self._error = np.abs(beliefs[:, 0] - labels)
        self.merit = -self._error
        self.opening = unit_mean(weights / (1 + VALUE_TRUST * unit_mean(self._error)))
        self.truth = beliefs * (1 - VALUE_LABEL) + VALUE_LABEL * labels[:, None]

    def lag(self, student: Array, agreed_only: bool) -> Array:
        return unit_mean(np.maximum(np.abs(student[:, 0] - self._labels) - SOFT * self._error, 0) ** VALUE_POWER)


def unit_mean(scores: Array) -> Array:
    return np.asarray(scores / (scores.mean() or 1.0))
