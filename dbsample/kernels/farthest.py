"""Leader sampling in farthest-first order: stopping after any number of leaders leaves a cover at some threshold."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import all_pairs, distances, has_vectors, least, nearest

_CHUNK = 128
_CONTENDERS = 256


@kernel
def _boxes(points: Array) -> tuple[Array, Array]:
    chunks = -(-points.shape[1] // _CHUNK)
    low, high = np.empty((len(points), chunks)), np.empty((len(points), chunks))
    for feature in range(len(points)):
        for chunk in range(chunks):
            values = points[feature, chunk * _CHUNK : (chunk + 1) * _CHUNK]
            low[feature, chunk], high[feature, chunk] = values.min(), values.max()
    return low, high


@kernel
def _box_distances(points: Array, row: int, low: Array, high: Array, weights: Array, out: Array) -> None:
    out[:] = 0.0
    for feature in range(len(weights)):
        value, weight = points[feature, row], weights[feature]
        for chunk in range(len(out)):
            gap = min(1.0, max(0.0, max(low[feature, chunk] - value, value - high[feature, chunk])))
            out[chunk] += weight * (gap * gap)


def farthest_first(points: Array, weights: Array, pinned: Array, count: int, enough: float) -> tuple[Array, Array]:
    """Each point's leader and squared distance to it.

    There are `count` leaders, the pinned points among them, and more while a squared distance is above `enough`.
    """
    return (_in_rounds if has_vectors(weights) else _by_boxes)(points, weights, pinned, count, enough)


def _in_rounds(points: Array, weights: Array, pinned: Array, count: int, enough: float) -> tuple[Array, Array]:
    """Boxes rule nothing out in many dimensions. Instead, many leaders at a time meet the points through BLAS."""
    owners, gaps = np.full(len(pinned), -1), np.full(len(pinned), 2.0)
    new = np.flatnonzero(pinned) if pinned.any() else np.zeros(1, np.int64)
    while len(new):
        found, offered = nearest(points, points[:, new], weights)
        owners, gaps = np.where(offered < gaps, new[found], owners), np.minimum(offered, gaps)
        owners[new], gaps[new], count = new, -1.0, count - len(new)
        order = np.argsort(-gaps, kind="stable")
        ahead, bar = order[:_CONTENDERS], gaps[order[_CONTENDERS:]].max(initial=0.0)
        table, left = all_pairs(points[:, ahead], points[:, ahead], weights), gaps[ahead]
        turns: list[int] = []
        # A contender is the farthest of all points for as long as it is ahead of those that do not contend.
        while left[turn := int(left.argmax())] >= bar and (len(turns) < count or left[turn] > enough):
            turns.append(turn)
            left = np.minimum(left, table[turn])
            left[turn] = -1.0
        new = ahead[turns]
    return owners, np.maximum(gaps, 0.0)


@kernel
def _by_boxes(points: Array, weights: Array, pinned: Array, count: int, enough: float) -> tuple[Array, Array]:
    """Neighbouring points should be stored together: a chunk whose box is far from a new leader is skipped."""
    total = points.shape[1]
    low, high = _boxes(points)
    owners, gaps = np.full(total, -1), np.full(total, 2.0)  # A leader's gap is -1 until the end.
    widest, to_box, scratch = np.full(low.shape[1], 2.0), np.empty(low.shape[1]), np.empty(_CHUNK)
    first = np.flatnonzero(pinned)
    for turn in range(total):
        chunk = least(2.0 - widest, len(widest))
        if turn >= max(count, len(first)) and widest[chunk] <= enough:
            break
        farthest = chunk * _CHUNK + np.argmax(gaps[chunk * _CHUNK : (chunk + 1) * _CHUNK])
        newest = int(first[turn] if turn < len(first) else farthest)
        owners[newest], gaps[newest] = newest, -1.0
        _box_distances(points, newest, low, high, weights, to_box)
        for chunk in range(len(widest)):
            if to_box[chunk] < widest[chunk] or chunk == newest // _CHUNK:
                start, stop = chunk * _CHUNK, min(total, (chunk + 1) * _CHUNK)
                distances(points, newest, points, start, stop, weights, scratch)
                widest[chunk] = _adopt(owners[start:stop], gaps[start:stop], scratch, newest)
    return owners, np.maximum(gaps, 0.0)


@kernel
def _adopt(owners: Array, gaps: Array, offered: Array, leader: int) -> float:
    for point in range(len(gaps)):
        if offered[point] < gaps[point]:
            owners[point], gaps[point] = leader, offered[point]
    bits, widest = gaps.view(np.int64), np.int64(-1)
    for point in range(len(bits)):
        widest = max(widest, bits[point])
    return -1.0 if widest < 0 else float(np.int64(widest).view(np.float64))
