"""Splits rows in the binary COPY format into columns."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel

_NAN = 0x7FC00000


@kernel
def _word(data: Array, at: int) -> np.int32:
    return np.int32((np.int64(data[at]) << 24) | (data[at + 1] << 16) | (data[at + 2] << 8) | data[at + 3])


@kernel
def fields(data: Array, rows: int, columns: int) -> tuple[Array, Array]:
    """Where each field starts, and its length, which is -1 for NULL."""
    starts, lengths = np.empty((columns, rows), np.int64), np.empty((columns, rows), np.int32)
    at = 0
    for row in range(rows):
        at += 2
        for column in range(columns):
            length = _word(data, at)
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


@kernel
def real_arrays(data: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Offsets, and the bits of the elements, with NaN for NULL. An array of arrays is one NaN, and so no vector."""
    offsets, bits = np.zeros(len(starts) + 1, np.int32), np.empty(np.maximum(lengths, 0).sum() // 4, np.int32)
    count = 0
    for row in range(len(starts)):
        dimensions, at = _word(data, starts[row]) if lengths[row] > 0 else 0, starts[row] + 20
        for _ in range(_word(data, starts[row] + 12) if dimensions == 1 else min(1, int(dimensions))):
            present = dimensions == 1 and _word(data, at) == 4
            bits[count] = _word(data, at + 4) if present else _NAN
            at, count = at + (8 if present else 4), count + 1
        offsets[row + 1] = count
    return offsets, bits[:count]
