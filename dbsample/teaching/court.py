"""Finds the witnesses that a row would be a neighbour of. They sit in tiles, most of which a row can pass by."""

from typing import NamedTuple

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.teaching.space import Space

TILE = 64


class Court(NamedTuple):
    points: Array
    mismatch: Array
    spans: Array
    """(n, 2): where the witnesses of each row's cell start and end."""
    tiles: Array
    """(tiles, d, TILE): the witnesses' points, laid out so that distances vectorise."""
    corners: Array
    """(2, d, tiles): each tile's box."""
    distances: Array
    """(neighbours, tiles * TILE): squared, from each witness to its nearest sample rows, nearest first."""
    radii: Array
    """The greatest of those in each tile."""


def seat(space: Space, witnesses: Array, depth: int, neighbours: int) -> Court:
    cells, padded = space.cells(depth), np.pad(witnesses, (0, -len(witnesses) % TILE), "edge")
    bounds = np.searchsorted(cells[witnesses], np.arange(2**depth + 1))
    tiles = np.ascontiguousarray(space.points[padded.reshape(-1, TILE)].transpose(0, 2, 1))
    distances = np.full((neighbours, len(padded)), np.inf, np.float32)
    distances[:, len(witnesses) :] = 0
    return Court(
        points=space.points,
        mismatch=space.mismatch,
        spans=np.column_stack([bounds[cells], bounds[cells + 1]]),
        tiles=tiles,
        corners=np.array([tiles.min(axis=2).T, tiles.max(axis=2).T], order="C"),
        distances=distances,
        radii=np.full(len(tiles), np.inf, np.float32),
    )


@kernel
def reach(court: Court, row: int) -> tuple[Array, Array]:
    """The witnesses that would have this row as a neighbour, and its squared distances from them."""
    point, (first, end) = court.points[row], court.spans[row]
    tiles, farthest, mismatches, radii = court.tiles, court.distances[-1].reshape(-1, TILE), court.mismatch, court.radii
    to_boxes = _to_boxes(point, court.corners, mismatches, first // TILE, -(-end // TILE))
    reached, distances = np.empty(len(to_boxes) * TILE, np.int64), np.empty(len(to_boxes) * TILE, np.float32)
    squares, count = np.empty(TILE, np.float32), np.uint64(0)  # Unsigned indices need no test for wrapping around.
    for step in range(len(to_boxes)):
        tile, hit = np.uint64(first // TILE + step), False
        if to_boxes[step] >= radii[tile]:
            continue
        for at in range(len(squares)):
            squares[at] = 0
        for feature in range(len(point)):
            value, mismatch = point[feature], mismatches[feature]
            for at in range(len(squares)):
                squares[at] += _square(tiles[tile, feature, at] - value, mismatch)
        for at in range(len(squares)):
            hit |= squares[at] < farthest[tile, at]
        for at in range(len(squares) * hit):
            reached[count], distances[count] = np.int64(tile) * TILE + at, squares[at]
            count += np.uint64(squares[at] < farthest[tile, at])
    start, stop = np.searchsorted(reached[:count], first), np.searchsorted(reached[:count], end)
    return reached[start:stop], distances[start:stop]


@kernel
def tighten(court: Court, witnesses: Array) -> None:
    """To be called when these witnesses, which ascend, have got nearer neighbours."""
    tile = -1
    for witness in witnesses:
        if witness // TILE > tile:
            tile = witness // TILE
            court.radii[tile] = court.distances[-1, tile * TILE : (tile + 1) * TILE].max()


@kernel
def _to_boxes(point: Array, corners: Array, mismatches: Array, first: int, end: int) -> Array:
    squares = np.zeros(end - first, np.float32)
    for feature, value in enumerate(point):
        low, high = corners[0, feature, first:end], corners[1, feature, first:end]
        for tile in range(len(squares)):
            squares[tile] += _square(min(max(value, low[tile]), high[tile]) - value, mismatches[feature])
    return squares


@kernel
def _square(gap: float, mismatch: float) -> float:
    if mismatch:
        return mismatch if gap else gap
    return gap * gap
