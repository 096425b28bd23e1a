"""pandas, Polars and Arrow tables. Their samples are taken from them by position, so nothing is converted back."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, from_arrow, to_arrow
from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import check_names
from dbsample.backends.duck.connection import Connection
from dbsample.backends.duck.memory import SOURCE, InMemory
from dbsample.backends.duck.snapshot import DuckSnapshot, describe
from dbsample.backends.result import LocalResult, Result
from dbsample.columns import Column
from dbsample.errors import UsageError
from dbsample.spec import Spec
from dbsample.sql.picks import Picked

if TYPE_CHECKING:
    import pandas as pd

_POSITION = "dbsample_frame_row"
_PIECE_ROWS = 2**16  # DuckDB scans the pieces of an Arrow table in parallel.


class Frame(InMemory):
    def __init__(self, frame: Any) -> None:
        self.pandas = frame if hasattr(frame, "iloc") else None
        self.table = pa.table(frame) if self.pandas is None else _from_pandas(frame)
        check_names(self.table.column_names)
        if not self.table.num_columns:
            raise UsageError("The frame has no columns.")

    def load(self, connection: Connection, spec: Spec) -> None:
        table = pa.table([_readable(column) for column in self.table.columns], names=self.table.column_names)
        if not spec.query:
            table = table.append_column(_POSITION, to_arrow(np.arange(len(table))))
        connection.register(SOURCE, pa.Table.from_batches(table.to_batches(_PIECE_ROWS), table.schema))

    def reader(self, connection: Connection, spec: Spec, cleanup: ExitStack) -> Snapshot:
        if spec.query:
            return super().reader(connection, spec, cleanup)
        described = zip(describe(connection, SOURCE), self.table.column_names, strict=False)
        snapshot = _FrameSnapshot(connection, spec, cleanup)
        snapshot.frame = self
        columns = [Column(column.index, name, column.kind, column.declared) for column, name in described]
        snapshot.read(SOURCE, columns, stored=True, positioned=True)
        return snapshot


class _FrameSnapshot(DuckSnapshot):
    frame: Frame

    def result(self, picked: Picked) -> Result:
        found = self.fetch(picked.query(picked.rows.locator))
        return FrameResult(picked.rows.columns, self.frame, from_arrow(found[0]), from_arrow(found["weight"]))


class FrameResult(LocalResult):
    def __init__(self, columns: Sequence[Column], frame: Frame, positions: Array, weights: Array) -> None:
        taken = [_take(column, positions) for column in frame.table.columns]
        super().__init__(columns, pa.Table.from_arrays(taken, schema=frame.table.schema), weights)
        self.positions = positions
        self._pandas = None if frame.pandas is None else frame.pandas.take(positions)

    def arrow(self) -> pa.Table:
        return self.stored

    def pandas(self) -> "pd.DataFrame":
        return super().pandas() if self._pandas is None else self._pandas.copy()


def _take(column: pa.ChunkedArray, positions: Array) -> pa.ChunkedArray:
    """`positions` ascend. Slices serve for the types that Arrow cannot take from, such as the views of Polars."""
    try:
        return column.take(to_arrow(positions))
    except pa.ArrowNotImplementedError:
        if column.type == pa.string_view():
            return column.cast(pa.large_string()).take(to_arrow(positions)).cast(column.type)
        rows = [chunk for position in positions for chunk in column.slice(position, 1).chunks]
        return pa.chunked_array(rows, column.type)


def _readable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that DuckDB reads."""
    if pa.types.is_dictionary(column.type) and not pa.types.is_large_string(column.type.value_type):
        chunks = [chunk.dictionary_decode() for chunk in column.chunks]
        return _readable(pa.chunked_array(chunks, column.type.value_type))
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_null(column.type):
        return column.cast(pa.string())
    return column


def _from_pandas(frame: "pd.DataFrame") -> pa.Table:
    if frame.ndim != 2:
        raise UsageError("A Series is not a table. Pass series.to_frame().")
    columns = [_from_series(series) for _, series in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _from_series(series: "pd.Series") -> pa.Array:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Objects of mixed types are compared as text.
        return pa.array(series.map(str, na_action="ignore").astype(object), pa.string(), from_pandas=True)
