"""Numbers between Arrow and numpy. pyarrow's own conversions import pandas, which doubles the start-up time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]


def from_arrow(column: pa.Array | pa.ChunkedArray) -> Array:
    """Numbers or booleans, possibly read-only. NULL is NaN in floats, and must not occur in the others.

    Lists of floats become objects, an array for each row, which is empty for NULL.
    """
    if pa.types.is_nested(column.type):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        return np.fromiter(chain.from_iterable(map(_vectors, chunks)), object, len(column))
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    validity, data = column.buffers()
    if column.type == pa.bool_():
        return _bits(data, column)
    kind = "f" if pa.types.is_floating(column.type) else "i"
    values = np.frombuffer(data or b"", f"{kind}{column.type.byte_width}", column.offset + len(column))[column.offset :]
    return np.where(_bits(validity, column), values, np.nan) if column.null_count else values


def _vectors(column: pa.Array) -> list[Array]:
    if not len(column):
        return []
    values, validity = from_arrow(column.values), column.buffers()[0]
    present = _bits(validity, column).tolist() if column.null_count else [True] * len(column)
    bounds = pairwise(from_arrow(column.offsets).tolist())
    return [values[start : stop if there else start] for (start, stop), there in zip(bounds, present, strict=True)]


def lengths(vectors: Array) -> set[int]:
    return set(map(len, vectors)) - {0}


def matrix(vectors: Array, length: int) -> Array:
    """Vectors of one length as rows, with zeros for the empty ones."""
    zeros = np.zeros(length, np.float32)
    return np.concatenate([zeros[:0], *[v if len(v) else zeros for v in vectors.tolist()]]).reshape(
        len(vectors), length
    )


def joined(rows: Array) -> Array:
    """Each row of a matrix as one string of bytes, which numpy sorts far sooner than rows."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def columns_of(table: pa.Table | pa.RecordBatch) -> dict[str, Array]:
    return {name: from_arrow(column) for name, column in zip(table.column_names, table.columns, strict=True)}


def runs(
    batches: Iterable[pa.RecordBatch], names: Sequence[str]
) -> Iterator[tuple[list[int], Iterator[pa.RecordBatch]]]:
    """Parts a stream wherever one of these columns changes. Gives their values, and the rows that have them."""

    def pieces() -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            changes = np.any([np.diff(from_arrow(batch[name])) != 0 for name in names], axis=0)
            for start, stop in pairwise([0, *(np.flatnonzero(changes) + 1), len(batch)]):
                yield batch.slice(start, stop - start)

    return groupby(pieces(), lambda piece: [piece[name][0].as_py() for name in names])


def _bits(buffer: pa.Buffer | None, column: pa.Array) -> Array:
    unpacked = np.unpackbits(np.frombuffer(buffer or b"", np.uint8), bitorder="little")
    return unpacked[column.offset : column.offset + len(column)].view(bool)


def to_arrow(values: Array) -> pa.Array:
    if values.dtype == object:
        offsets = np.cumsum([0, *map(len, values)], dtype=np.int32)
        return pa.ListArray.from_arrays(to_arrow(offsets), to_arrow(np.concatenate([np.zeros(0, "f4"), *values])))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def to_batch(columns: Mapping[str, Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([to_arrow(values) for values in columns.values()], names=list(columns))


def to_table(columns: Mapping[str, Array]) -> pa.Table:
    return pa.Table.from_batches([to_batch(columns)])
