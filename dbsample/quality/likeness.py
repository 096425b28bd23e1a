"""Judges a sample without a target: how like the held-out rows it is, and how near to each of them."""

from collections import defaultdict
from typing import Any

import numpy as np

from dbsample.arrays import Array
from dbsample.plan import Plan
from dbsample.quality.cases import Cases
from dbsample.quality.encoding import encoder

_DIRECTIONS = 16


def shares(values: Array, weights: Array) -> dict[Any, float]:
    found: dict[Any, float] = defaultdict(float)
    for value, share in zip(values.tolist(), (weights / weights.sum()).tolist(), strict=True):
        found[value] += share
    return dict(found)


def gap(reference: Array, values: Array, weights: Array) -> float:
    """From 0 to 1: Kolmogorov-Smirnov for numbers and for projections of vectors, total variation for symbols."""
    if reference.ndim == 2:
        encode = encoder(reference)
        axes = np.random.default_rng(0).normal(size=(_DIRECTIONS, reference.shape[1]))
        pairs = zip(axes @ encode(reference).T, axes @ encode(values).T, strict=True)
        return float(np.mean([gap(first, second, weights) for first, second in pairs]))
    both = np.concatenate([reference, values])
    signed = np.concatenate([np.full(len(reference), -1 / len(reference)), weights / weights.sum()])
    if both.dtype == object:
        places = {level: place for place, level in enumerate(dict.fromkeys(both))}
        return float(np.abs(np.bincount([places[level] for level in both], signed)).sum() / 2)
    return float(np.abs(np.cumsum(np.bincount(np.unique(both, return_inverse=True)[1], signed))).max())


def losses(sample: Cases, held: Cases, plan: Plan) -> dict[str, float]:
    from dbsample.kernels.similarity import nearest

    assert held.points is not None and sample.points is not None
    gaps = [gap(held.values[name], values, sample.weights) for name, values in sample.values.items()]
    distances = np.sqrt(nearest(held.points, sample.points, plan.weights())[1])
    return {
        "distribution gap": float(np.mean(gaps)),
        "mean distance": float(distances.mean()),
        "99th percentile distance": float(np.quantile(distances, 0.99)),
    }
