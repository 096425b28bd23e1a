"""Query results as Arrow batches, through binary COPY."""

import selectors
from collections.abc import Generator, Iterator
from contextlib import suppress

import numpy as np
import psycopg
import pyarrow as pa
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from dbsample.arrays import Array, to_arrow
from dbsample.backends.postgres.connection import Connection
from dbsample.kernels import wire

_FLOAT_ARRAY = 1021
BINARY_TYPES = {16: pa.bool_(), 20: pa.int64(), 21: pa.int16(), 23: pa.int32(), 700: pa.float32(), 701: pa.float64()}
BINARY_TYPES |= dict.fromkeys((19, 25, 1042, 1043), pa.string())
_HEADER_BYTES = 19
_BATCH_BYTES = 2**22


def schema_of(connection: Connection, sql: str) -> pa.Schema:
    """Asks for the types without running the query. Those not in BINARY_TYPES arrive as bytes."""
    _checked(connection.pgconn.prepare(b"", sql.encode()))
    found = _checked(connection.pgconn.describe_prepared(b""))
    types = BINARY_TYPES | {_FLOAT_ARRAY: pa.list_(pa.float32())}
    return pa.schema(
        [((found.fname(i) or b"").decode(), types.get(found.ftype(i), pa.binary())) for i in range(found.nfields)]
    )


def batches(connection: Connection, sql: str, schema: pa.Schema) -> Generator[pa.RecordBatch, None, None]:
    header = _HEADER_BYTES
    for rows, received in _pieces(connection, f"COPY ({sql}) TO STDOUT (FORMAT binary)"):
        data, header = np.frombuffer(received, np.uint8)[header:], 0
        starts, lengths = wire.fields(data, rows, len(schema))
        columns = [_column(data, starts[i], lengths[i], field.type) for i, field in enumerate(schema)]
        yield pa.RecordBatch.from_arrays(columns, schema=schema)


def _pieces(connection: Connection, statement: str) -> Iterator[tuple[int, bytearray]]:
    """Whole rows, and how many. psycopg's own loop costs more than the server does."""
    server = connection.pgconn
    with selectors.DefaultSelector() as selector:
        selector.register(server.socket, selectors.EVENT_READ)

        def wait() -> None:
            selector.select()
            server.consume_input()

        try:
            server.send_query(statement.encode())
            connection.wait(psycopg.generators.send(server))
            while server.is_busy():
                wait()
            _checked(server.get_result())
            messages, piece, read = 0, bytearray(), server.get_copy_data
            while True:
                size, message = read(1)
                if size > 0:
                    if len(piece) > _BATCH_BYTES:
                        yield messages, piece
                        messages, piece = 0, bytearray()
                    messages += 1
                    piece += message
                elif size == 0:
                    wait()
                else:
                    break
            for outcome in list(iter(server.get_result, None)):
                _checked(outcome)
            yield messages - 1, piece  # The last message is the trailer.
        finally:
            _abandon(connection)


def _abandon(connection: Connection) -> None:
    """Stops a COPY on the server too, and leaves the connection usable."""
    server = connection.pgconn
    if server.transaction_status == TransactionStatus.ACTIVE:
        with suppress(psycopg.Error):
            connection.cancel_safe(timeout=5)
            while outcome := server.get_result():
                while outcome.status == ExecStatus.COPY_OUT and server.get_copy_data(0)[0] >= 0:
                    pass


def _checked(outcome: PGresult | None) -> PGresult:
    if outcome is None:
        raise psycopg.OperationalError("the connection was lost")
    if outcome.status == ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(outcome)
    return outcome


def _column(data: Array, starts: Array, lengths: Array, kind: pa.DataType) -> pa.Array:
    present = _bitmap(lengths >= 0)
    if pa.types.is_list(kind):
        return _vectors(data, starts, lengths, present)
    if kind in (pa.string(), pa.binary()):
        offsets, values = wire.any_width(data, starts, lengths)
        return pa.Array.from_buffers(
            kind, len(starts), [present, *map(pa.py_buffer, (offsets.astype(np.int32), values))]
        )
    values = wire.fixed_width(data, starts, lengths, max(1, kind.bit_width // 8))
    return pa.Array.from_buffers(
        kind, len(starts), [present, _bitmap(values) if kind == pa.bool_() else pa.py_buffer(values)]
    )


def _vectors(data: Array, starts: Array, lengths: Array, present: pa.Buffer) -> pa.Array:
    offsets, bits = wire.real_arrays(data, starts, lengths)
    values, buffers = to_arrow(bits.view(np.float32)), [present, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(pa.float32()), len(starts), buffers, children=[values])


def _bitmap(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
