"""Splits rows in the binary COPY format into columns."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel


@kernel
def fields(data: Array, rows: int, columns: int) -> tuple[Array, Array]:
    """Where each field starts, and its length, which is -1 for NULL."""
    starts, lengths = np.empty((columns, rows), np.int64), np.empty((columns, rows), np.int32)
    at = 0
    for row in range(rows):
        at += 2
        for column in range(columns):
            length = np.int32((np.int64(data[at]) << 24) | (data[at + 1] << 16) | (data[at + 2] << 8) | data[at + 3])
            starts[column, row], lengths[column, row] = at + 4, length
            at += 4 + max(int(length), 0)
    return starts, lengths


@kernel
def fixed_width(data: Array, starts: Array, lengths: Array, width: int) -> Array:
    """The fields' bytes, each reversed to little-endian."""
    out = np.zeros(len(starts) * width, np.uint8)
    for row in range(len(starts)):
        if lengths[row] == width:
            for byte in range(width):
                out[row * width + byte] = data[starts[row] + width - 1 - byte]
    return out


@kernel
def any_width(data: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Offsets, and the fields' bytes end to end."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    offsets[1:] = np.cumsum(np.maximum(lengths, 0).astype(np.int64))
    out = np.empty(offsets[-1], np.uint8)
    for row in range(len(starts)):
        for byte in range(lengths[row]):
            out[offsets[row] + byte] = data[starts[row] + byte]
    return offsets, out
