"""Leader sampling in farthest-first order: stopping after any number of leaders leaves a cover at some threshold."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import all_pairs, distances, has_vectors, nearest

_TILE = 64
_CONTENDERS = 256


@kernel
def _tiled(points: Array) -> tuple[Array, Array, Array]:
    """The points in tiles, the last of which is padded with copies, and the two corners of each tile's box."""
    features, total = points.shape
    count = -(-total // _TILE)
    tiles, low, high = np.empty((count, features, _TILE)), np.empty((features, count)), np.empty((features, count))
    for tile in range(count):
        for feature in range(features):
            lowest = highest = points[feature, tile * _TILE]
            for place in range(_TILE):
                value = tiles[tile, feature, place] = points[feature, min(total - 1, tile * _TILE + place)]
                lowest, highest = min(lowest, value), max(highest, value)
            low[feature, tile], high[feature, tile] = lowest, highest
    return tiles, low, high


@kernel
def _box_distances(points: Array, row: int, low: Array, high: Array, weights: Array, out: Array) -> None:
    out[:] = 0.0
    for feature in range(len(weights)):
        value, weight = points[feature, row], weights[feature]
        for tile in range(len(out)):
            gap = min(1.0, max(0.0, max(low[feature, tile] - value, value - high[feature, tile])))
            out[tile] += weight * (gap * gap)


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
    """Neighbouring points should be stored together: a tile whose box is far from a new leader is skipped."""
    total, (tiles, low, high), first = points.shape[1], _tiled(points), np.flatnonzero(pinned)
    owners, gaps = np.full((len(tiles), _TILE), -1), np.full((len(tiles), _TILE), 2.0)
    gaps.ravel()[total:] = -1.0  # As for a leader, until the end.
    widest, to_box, offered = np.full(len(tiles), 2.0), np.empty(len(tiles)), np.empty(_TILE)
    for turn in range(total):
        home = _greatest(widest)
        if turn >= max(count, len(first)) and widest[home] <= enough:
            break
        newest = first[turn] if turn < len(first) else home * _TILE + _greatest(gaps[home])
        home, place = divmod(newest, _TILE)
        owners[home, place], gaps[home, place] = newest, -1.0
        _box_distances(points, newest, low, high, weights, to_box)
        for tile in range(len(tiles)):
            if to_box[tile] < widest[tile] or tile == home:
                distances(points, newest, tiles[tile], 0, _TILE, weights, offered)
                for place in range(len(offered)):
                    if offered[place] < gaps[tile, place]:
                        owners[tile, place], gaps[tile, place] = newest, offered[place]
                widest[tile] = _widest(gaps[tile])
    return owners.ravel()[:total], np.maximum(gaps.ravel()[:total], 0.0)


@kernel
def _widest(gaps: Array) -> float:
    """Gaps order as their bits do, and a maximum of integers vectorises without fastmath."""
    bits, widest = gaps.view(np.int64), np.float64(-1.0).view(np.int64)
    for place in range(len(bits)):
        widest = max(widest, bits[place])
    return float(np.int64(widest).view(np.float64))


@kernel
def _greatest(gaps: Array) -> int:
    widest, first = _widest(gaps), len(gaps)
    for place in range(len(gaps)):
        first = min(first, place if gaps[place] == widest else len(gaps))
    return first
