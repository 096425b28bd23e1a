"""The definitions of the papers in plain Python and numpy. Nothing here calls dbsample's kernels."""

import datetime
import math

import numpy as np


def _number(value):
    if isinstance(value, datetime.date):
        return (value - datetime.date(1970, 1, 1)).days * 86400.0
    return math.nan if value is None else float(value)


def differences(left, right, span):
    """d_j for all pairs of two lists of values."""
    if any(isinstance(value, str) for value in [*left, *right]):
        return (np.array(left, object)[:, None] != np.array(right, object)[None, :]).astype(float)
    a, b = np.array([_number(v) for v in left])[:, None], np.array([_number(v) for v in right])[None, :]
    with np.errstate(all="ignore"):
        apart = np.where(a == b, 0.0, np.minimum(1.0, np.abs(a - b) / span))
    return np.where(np.isnan(a) | np.isnan(b), np.isnan(a) != np.isnan(b), apart)


def plan_similarity(left, right, plan):
    """Of all pairs of rows of two Arrow tables."""
    squares = sum(
        f.weight * differences(left[f.name].to_pylist(), right[f.name].to_pylist(), f.span) ** 2 for f in plan.features
    )
    return 1 - np.sqrt(squares)


def point_distances(points, weights):
    """Of all pairs of scaled points, stored one feature to a row."""
    return np.sqrt(sum(w * differences(list(v), list(v), 1.0) ** 2 for v, w in zip(points, weights, strict=True)))


def leaders(similarity, threshold):
    kept = []
    for row in range(len(similarity)):
        if all(similarity[row, leader] < threshold for leader in kept):
            kept.append(row)
    return kept


def simsam(similarity, working_sets, adapt, patience):
    kept, threshold, idle = [], 0.0, 0
    for rows in working_sets:
        seen, before = [], len(kept)
        for row in rows:
            seen.append(max((similarity[row, leader] for leader in kept), default=-1))
            if seen[-1] < threshold:
                kept.append(row)
        idle = 0 if len(kept) > before else idle + 1
        if idle == patience:
            break
        if idle:
            threshold = adapt(seen)
    return kept


def components(count, edges):
    """The piece that each vertex is in, and the edges that joined two pieces."""
    piece, used = list(range(count)), []
    for a, b in edges:
        if piece[a] != piece[b]:
            old, new = piece[a], piece[b]
            piece = [new if p == old else p for p in piece]
            used.append((a, b))
    return piece, used


def kruskal(distances):
    pairs = [(a, b) for a in range(len(distances)) for b in range(a)]
    return components(len(distances), sorted(pairs, key=lambda pair: distances[pair]))[1]
