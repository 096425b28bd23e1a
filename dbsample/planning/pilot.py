"""The pilot: a deterministic subset of the table, from which the plan is learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from dbsample.arrays import Array, from_arrow, joined, lengths
from dbsample.backends.base import Snapshot
from dbsample.columns import Column, Kind
from dbsample.sql import thinning
from dbsample.sql.elements import numbered
from dbsample.sql.rows import Rows

if TYPE_CHECKING:
    from dbsample.planning.clouds import Cloud

PILOT_ROWS = 16_384
_CUT_LENGTH = 64  # Text is split by its start, so long values never travel.


@dataclass(frozen=True)
class Observed:
    """One column of the pilot."""

    column: Column
    levels: Array  # Its distinct present values, ascending.
    ranks: Array  # Each row's place in `levels`, or len(levels) where the value is missing.
    distinct: int  # Above len(levels) if long texts start alike.
    cloud: "Cloud | None" = None  # Of vectors of one length. Their levels only tell them apart.
    lengths: frozenset[int] = frozenset()  # Of arrays.

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.ranks, minlength=len(self.levels) + 1)

    @property
    def present(self) -> int:
        return len(self.ranks) - int(self.counts[-1])

    @property
    def varies(self) -> bool:
        return self.distinct + (self.present < len(self.ranks)) > 1

    def numbers(self) -> Array:
        """The rows' values, with symbols as their ranks and NaN for missing."""
        if self.cloud:
            return self.cloud.units.T
        levels = np.arange(len(self.levels)) if self.column.symbolic else self.levels
        return np.append(levels.astype(float), np.nan)[self.ranks]

    def edges(self, bins: int) -> Array:
        """The ranks at which equal-frequency bins start, the first bin aside. Equal values stay in one bin."""
        through = np.cumsum(self.counts[:-1])
        holding = np.searchsorted(through, np.arange(1, bins) * self.present // bins, side="right")
        # A value that fills a bin gets it to itself, which also gives the tail after it a bin.
        heavy = holding[self.counts[holding] * bins >= self.present]
        edges = np.unique(np.concatenate([holding, heavy + 1]))
        return edges[(edges > 0) & (edges < len(self.levels))]

    def cut(self, rank: int) -> float | str | None:
        """The cut that parts lower ranks from this one."""
        if rank == len(self.levels):
            return None
        return str(self.levels[rank]) if self.column.symbolic else float(self.levels[rank]) + 0.0


def observe(snapshot: Snapshot, rows: Rows, columns: Sequence[Column], total: int, wanted: int) -> list[Observed]:
    """Rows are put in the order of their values, so that no sum over them depends on the engine."""
    if not columns:
        return []
    values = [sa.func.left(rows.value(c), _CUT_LENGTH) if c.symbolic else rows.value(c) for c in columns]
    symbols = [column for column in columns if column.symbolic]
    sent = [*numbered("v", values), *(rows.coded(column).label(f"h{column.index}") for column in symbols)]
    table = snapshot.fetch(thinning.pilot(rows, wanted, total).query(*sent))
    found = []
    for column, array in zip(columns, table.columns, strict=False):
        if column.kind is Kind.VECTOR:
            found.append(_vectors(column, from_arrow(array)))
            continue
        levels, ranks = _ranked_text(array) if column.symbolic else _ranked(from_arrow(array))
        whole = _ranked(from_arrow(table[f"h{column.index}"]))[0] if column.symbolic else levels
        found.append(Observed(column, levels, ranks, len(whole)))
    order = np.argsort(spelled(found[::-1]), kind="stable")
    return [
        replace(seen, ranks=seen.ranks[order], cloud=seen.cloud and replace(seen.cloud, units=seen.cloud.units[order]))
        for seen in found
    ]


def spelled(pilot: Sequence[Observed]) -> Array:
    """Each row as bytes that sort as its values do."""
    return joined(np.array([seen.ranks for seen in pilot], ">u4").T)


def _vectors(column: Column, vectors: Array) -> Observed:
    from dbsample.planning.clouds import Cloud

    found = frozenset(lengths(vectors))
    cloud = Cloud.of(vectors, max(found)) if len(found) == 1 and max(found) > 1 else None
    levels, ranks = _ranked(np.where(cloud.present, cloud.ranks(), np.nan) if cloud else np.full(len(vectors), np.nan))
    return Observed(column, levels, ranks, len(levels), cloud, found)


def _ranked(values: Array) -> tuple[Array, Array]:
    levels, ranks = np.unique(values, return_inverse=True)
    return levels[~np.isnan(levels)], ranks


def _ranked_text(values: pa.ChunkedArray) -> tuple[Array, Array]:
    encoded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    found = encoded.dictionary.to_pylist()
    levels = sorted(value for value in found if value is not None)
    places = {value: place for place, value in enumerate([*levels, None])}
    return np.array(levels, dtype=object), np.array([places[value] for value in found])[from_arrow(encoded.indices)]
