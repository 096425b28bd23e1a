"""Streams rows out of Postgres and into one of its tables."""

import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from dbsample.backends import catalog
from dbsample.backends.base import Source
from dbsample.backends.postgres.connection import connected, entries, run, translated
from dbsample.backends.postgres.database import PostgresDatabase
from dbsample.backends.postgres.snapshot import DIALECT
from dbsample.backends.postgres.types import SENT_AS_IS, PostgresResult
from dbsample.backends.transfer import Spool, Transfer
from dbsample.columns import Column
from dbsample.errors import OutputError
from dbsample.spec import Spec
from dbsample.sql.elements import Expression
from dbsample.sql.rows import raw


class PostgresTransfer(Transfer):
    def __init__(self, source: Source) -> None:
        assert isinstance(source, PostgresDatabase)
        self._database = source.database

    def sent(self, column: Column) -> Expression:
        return raw(column) if re.fullmatch(SENT_AS_IS, column.declared) else sa.cast(raw(column), sa.Text)

    def save(self, spool: Spool, spec: Spec, name: str, overwrite: bool) -> None:
        with connected(self._database) as connection, translated(OutputError, f"save {name!r}"), spool.read() as rows:
            if isinstance(self._database, sa.Connection) and self._database.in_transaction():
                run(connection, "SELECT 1")  # psycopg begins lazily, and the caller's transaction must hold the save.
            with connection.transaction():
                empty = PostgresResult(spool.columns, rows.schema.empty_table(), np.empty(0))
                PostgresDatabase(connection).save(empty, spec, name, None, overwrite)
                table = DIALECT.quote(*catalog.resolve(name, entries(connection)).path)
                with connection.cursor().copy(
                    f"COPY {table} FROM STDIN (FORMAT csv, ENCODING 'UTF8')".encode()
                ) as copy:
                    for batch in rows:
                        pyarrow.csv.write_csv(
                            batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False)
                        )
                        copy.write(text.getvalue())

    def decoded(self, spool: Spool) -> pa.RecordBatchReader:
        """A first pass finds types that hold every batch: one value can widen a decimal, or keep a date as text."""
        found = [table.schema for _, table in _decoded(spool)]
        schema = pa.schema(_common([each.field(i) for each in found]) for i in range(len(spool.columns)))

        def batches() -> Iterator[pa.RecordBatch]:
            for sent, table in _decoded(spool):
                columns = [(sent if f.type == pa.string() else table)[i].cast(f.type) for i, f in enumerate(schema)]
                yield from pa.Table.from_arrays(columns, schema=schema).to_batches()

        return pa.RecordBatchReader.from_batches(schema, batches())


def _decoded(spool: Spool) -> Iterator[tuple[pa.Table, pa.Table]]:
    with spool.read() as rows:
        for batch in rows:
            sent = pa.Table.from_batches([batch])
            yield sent, PostgresResult(spool.columns, sent, np.empty(0)).arrow()


def _common(fields: list[pa.Field]) -> pa.Field:
    try:
        field = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.string())
    return field.with_type(pa.string()) if pa.types.is_decimal256(field.type) else field
