"""Streams rows out of Postgres and into one of its tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from dbsample.backends import catalog
from dbsample.backends.base import Source
from dbsample.backends.postgres.connection import connected, entries, run, translated
from dbsample.backends.postgres.database import PostgresDatabase, copy_into
from dbsample.backends.postgres.snapshot import DIALECT, sent
from dbsample.backends.postgres.types import PostgresResult
from dbsample.backends.transfer import Spool, Transfer
from dbsample.columns import Column
from dbsample.errors import OutputError
from dbsample.spec import Spec
from dbsample.sql.elements import Expression


class PostgresTransfer(Transfer):
    def __init__(self, source: Source) -> None:
        assert isinstance(source, PostgresDatabase)
        self._database = source.database

    def sent(self, column: Column) -> Expression:
        return sent(column)

    def save(self, spool: Spool, spec: Spec, name: str, overwrite: bool) -> None:
        with connected(self._database) as connection, translated(OutputError, f"save {name!r}"), spool.read() as rows:
            if isinstance(self._database, sa.Connection) and self._database.in_transaction():
                run(connection, "SELECT 1")  # psycopg begins lazily, and the caller's transaction must hold the save.
            with connection.transaction():
                empty = PostgresResult(spool.columns, rows.schema.empty_table(), np.empty(0))
                PostgresDatabase(connection).save(empty, spec, name, None, overwrite)
                table = DIALECT.quote(*catalog.resolve(name, entries(connection)).path)
                copy_into(connection, table, rows)

    def decoded(self, spool: Spool) -> pa.RecordBatchReader:
        """A first pass finds types that hold every batch: one value can widen a decimal, or keep a date as text."""
        found = [table.schema for _, table in _decoded(spool)]
        schema = pa.schema(_common([each.field(i) for each in found]) for i in range(len(spool.columns)))

        def batches() -> Iterator[pa.RecordBatch]:
            for texts, table in _decoded(spool):
                columns = [(texts if f.type == pa.string() else table)[i].cast(f.type) for i, f in enumerate(schema)]
                yield from pa.Table.from_arrays(columns, schema=schema).to_batches()

        return pa.RecordBatchReader.from_batches(schema, batches())


def _decoded(spool: Spool) -> Iterator[tuple[pa.Table, pa.Table]]:
    with spool.read() as rows:
        for batch in rows:
            texts = pa.Table.from_batches([batch])
            yield texts, PostgresResult(spool.columns, texts, np.empty(0)).arrow()


def _common(fields: list[pa.Field]) -> pa.Field:
    try:
        field = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.string())
    return field.with_type(pa.string()) if pa.types.is_decimal256(field.type) else field
