"""Cuts a sorted stream of rows into blocks of whole strata, with each row's copies merged into it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, columns_of, joined
from dbsample.sql.strata import Layout

Block = dict[str, Array]  # Columns of whole strata. count has the rows at a point, and place its number in its cell.
_PARTS = ("part", "cell")


def blocks(batches: Iterable[pa.RecordBatch], layout: Layout) -> Iterator[Block]:
    """Holds back the strata that the next batch may add to. Copies are merged first, however many."""
    waiting: Block = {}
    for batch in filter(len, batches):
        block = columns_of(batch) | {"count": np.ones(len(batch))}
        block = {name: np.concatenate([waiting[name], block[name]]) for name in block} if waiting else block
        block, last_run = _merged(block, layout) if layout.merge_copies else (block, len(block["loc"]))
        block["place"] = _places(block, waiting["place"][0] if waiting else 0)
        openings = starts(block, layout)
        last = openings[openings <= last_run][-1]
        waiting = {name: values[last:] for name, values in block.items()}
        if last:
            yield {name: values[:last] for name, values in block.items()}
    if waiting:
        yield waiting


def starts(block: Block, layout: Layout) -> Array:
    return np.flatnonzero(block["place"] % layout.stratum_size == 0)


def _places(block: Block, first: int) -> Array:
    cells, count = np.flatnonzero(_changes(block, _PARTS)), len(block["loc"])
    return np.asarray(np.arange(count) - np.repeat([-first, *cells[1:]], np.diff(cells, append=count)))


def _merged(block: Block, layout: Layout) -> tuple[Block, int]:
    """Also gives where the last run starts. A run agrees in all that was sorted by, so it holds all its copies."""
    opens = _changes(block, [*_PARTS, *layout.compared[: layout.sorted_by]])
    rows = np.arange(len(opens))
    if opens.all():
        return block, rows[-1]
    firsts = np.flatnonzero(opens | _changes(block, layout.compared[layout.sorted_by or len(layout.compared) :]))
    homes, runs = firsts.copy(), np.cumsum(opens)[firsts]
    if (mixed := np.bincount(runs)[runs] > 1).any():
        points = np.column_stack([runs[mixed], *(_bits(block[name][firsts[mixed]]) for name in layout.compared)])
        _, earliest, point = np.unique(joined(points), return_index=True, return_inverse=True)
        homes[mixed] = firsts[mixed][earliest[point]]
    homes = np.where(block.get("pinned", False), rows, np.repeat(homes, np.diff(firsts, append=len(rows))))
    counts = np.bincount(homes, block["count"])
    kept = np.flatnonzero(counts)
    merged = {name: values[kept] for name, values in block.items()} | {"count": counts[kept]}
    return merged, np.flatnonzero(opens[kept])[-1]


def _changes(block: Block, names: Sequence[str]) -> Array:
    """Whether each row differs from the one before it."""
    changed: Array = np.arange(len(block["loc"])) == 0
    for name in block.keys() & set(names):
        bits = _bits(block[name])
        changed[1:] |= bits[1:] != bits[:-1]
    return changed


def _bits(values: Array) -> Array:
    """Integers that are equal where the values are, missing ones included."""
    if values.dtype == object:
        return np.fromiter((hash((vector + np.float32(0)).tobytes()) for vector in values), np.int64, len(values))
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.int64) if values.dtype == float else values
