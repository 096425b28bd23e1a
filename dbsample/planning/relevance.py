"""Attribute relevance: Quinlan's information gain ratio, as at the root of a decision tree."""

import math
from collections.abc import Sequence

import numpy as np

from dbsample.arrays import Array
from dbsample.errors import UsageError
from dbsample.planning.pilot import Observed
from dbsample.spec import Spec

_BINS = 10


def weights(features: Sequence[Observed], target: Observed | None, spec: Spec) -> list[float]:
    """They sum to 1."""
    if isinstance(spec.relevance, dict):
        scores = [spec.relevance[seen.column.name] for seen in features]
        if features and not any(scores):
            raise UsageError("relevance gives every usable feature the weight 0.")
    elif target is None or spec.relevance == "equal":
        scores = [1.0] * len(features)
    else:
        labels = target.ranks if spec.task == "classification" else binned(target)
        scores = [gain_ratio(seen.ranks if seen.column.symbolic else binned(seen), labels) for seen in features]
    total = math.fsum(scores)
    return [score / total if total else 1 / len(scores) for score in scores]


def binned(seen: Observed) -> Array:
    """Equal-frequency bins, or clusters of vectors, and one more for missing values."""
    if seen.cloud:
        return seen.cloud.clusters(_BINS)
    edges = np.append(seen.edges(_BINS), len(seen.levels))
    return np.searchsorted(edges, np.arange(len(seen.counts)), side="right")[seen.ranks]


def gain_ratio(values: Array, labels: Array) -> float:
    split = _entropy(values)
    gain = split + _entropy(labels) - _entropy(values * (int(labels.max(initial=0)) + 1) + labels)
    # Rounded, so that the last bits of a platform's logarithm cannot reorder the features.
    return max(0.0, round(gain / split, 9)) if split > 0 else 0.0


def _entropy(codes: Array) -> float:
    shares = np.unique(codes, return_counts=True)[1] / max(1, len(codes))
    return -math.fsum((shares * np.log2(shares)).tolist())
