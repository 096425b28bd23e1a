"""Mixed columns as a matrix of numbers, for learners and for the picture."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from dbsample.arrays import Array

Encoder = Callable[[Array], Array]
_LEVELS = 40
_WILD = 20  # Standard deviations.
_HUGE = 1e150  # Its square is finite.


def encoder(reference: Array) -> Encoder:
    """Turns a column like `reference` into a block of columns whose total variance is about 1."""
    if reference.ndim == 2:
        return lambda values: _directions(values, reference.shape[1])
    if reference.dtype == object:
        common = [level for level, _ in Counter(reference).most_common(_LEVELS)]
        return lambda values: np.array([values == level for level in common], np.float32).T
    finite = np.sort(reference[np.isfinite(reference)]).clip(-_HUGE, _HUGE)
    centre, spread = (finite.mean(), finite.std() or 1.0) if len(finite) else (0.0, 1.0)
    flagged = bool(np.isnan(reference).any())

    def standardise(values: Array) -> Array:
        scores = np.nan_to_num((values.clip(-_HUGE, _HUGE) - centre) / spread).clip(-_WILD, _WILD)
        return np.array([scores, *[np.isnan(values)] * flagged], np.float32).T

    return standardise


def _directions(vectors: Array, width: int) -> Array:
    fitted = np.zeros((len(vectors), width), np.float32)
    fitted[:, : vectors.shape[1]] = np.nan_to_num(vectors[:, :width], posinf=0, neginf=0)
    lengths = np.linalg.norm(fitted, axis=1, keepdims=True)
    return np.asarray(fitted / np.where(lengths > 0, lengths, 1))
