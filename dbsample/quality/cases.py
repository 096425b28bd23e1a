"""A bounded set of rows in numpy, in the same form and order on every engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from dbsample.arrays import Array, columns_of, from_arrow, lengths, matrix
from dbsample.backends.base import Snapshot
from dbsample.columns import NUMBERS, Column, Kind
from dbsample.plan import Plan
from dbsample.sampling.blocks import points_of
from dbsample.sql import picks, strata, thinning
from dbsample.sql.elements import Expression, names, numbered
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows

TEXT_LENGTH = 200


@dataclass(frozen=True)
class Cases:
    values: dict[str, Array]  # Numbers are floats with NaN, symbols are objects with None, vectors are matrices.
    weights: Array
    points: Array | None = None  # As the kernels compare them.

    def __len__(self) -> int:
        return len(self.weights)


def value(rows: Rows, column: Column) -> Expression:
    """Long texts are told apart by their start, so that they never travel."""
    whole = column.kind in NUMBERS or column.kind is Kind.VECTOR
    return rows.value(column) if whole else sa.func.left(rows.value(column), TEXT_LENGTH)


def about(rows: Rows, wanted: int, total: int) -> Picked:
    """About `wanted` of the rows, whatever the seed."""
    some = thinning.pilot(rows, wanted, total)
    return picks.everything(some.then(some.query(*some.carried())))


def fetch(snapshot: Snapshot, picked: Picked, columns: Sequence[Column], plan: Plan | None = None) -> Cases:
    """Given a plan, the points too."""
    values = numbered("v", [value(picked.rows, column) for column in columns])
    measured = strata.measured(picked.rows, plan, None) if plan else []
    table = snapshot.fetch(picked.query(*values, *measured))
    return Cases(
        {column.name: _array(found) for column, found in zip(columns, table.columns, strict=False)},
        from_arrow(table["weight"]),
        points_of(columns_of(table.select(names(measured))), plan) if plan else None,
    )


def _array(column: pa.ChunkedArray) -> Array:
    if pa.types.is_floating(column.type):
        return from_arrow(column) + 0.0
    if not pa.types.is_nested(column.type):
        return np.array(column.to_pylist(), dtype=object)
    vectors = from_arrow(column)
    length = max(lengths(vectors), default=0)
    return matrix(np.fromiter((v if len(v) == length else v[:0] for v in vectors), object, len(vectors)), length)
