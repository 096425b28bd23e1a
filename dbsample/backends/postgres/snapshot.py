"""Reads one relation of a Postgres transaction."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import pyarrow as pa
import sqlalchemy as sa

from dbsample.arrays import from_arrow
from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import private_name
from dbsample.backends.postgres import copying
from dbsample.backends.postgres.connection import Connection, run, use_plain_formats
from dbsample.backends.postgres.types import SENT_AS_IS, PostgresResult
from dbsample.backends.result import Result
from dbsample.columns import Column
from dbsample.spec import Spec
from dbsample.sql.dialects import PostgresDialect
from dbsample.sql.elements import Expression, Query, Relation, numbered, verbatim
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows, raw, renamed

DIALECT = PostgresDialect()
# Compiling a strata tree takes longer than it saves. The planner guesses that hashes match no rows, and would loop.
_SETTINGS = """
    SELECT current_setting('transaction_isolation') IN ('repeatable read', 'serializable'),
           current_setting('transaction_read_only') = 'off' AND has_database_privilege(current_database(), 'TEMP'),
           set_config('jit', 'off', true), set_config('enable_nestloop', 'off', true),
           (SELECT set_config(name, greatest(setting::int, 65536)::text, true)
            FROM pg_settings WHERE name = 'work_mem'),
           CASE WHEN version() LIKE '%linux%' THEN set_config('client_connection_check_interval', '500', true) END"""


def sent(column: Column) -> Expression:
    return raw(column) if re.fullmatch(SENT_AS_IS, column.declared) else sa.cast(raw(column), sa.Text)


class PostgresSnapshot(Snapshot):
    def __init__(self, connection: Connection, spec: Spec, cleanup: ExitStack) -> None:
        self.connection, self._spec, self._cleanup = connection, spec, cleanup
        self.threads = spec.threads or os.cpu_count() or 1
        self._uploads: dict[str, tuple[str, str]] = {}
        use_plain_formats(connection)
        self._isolated, self._may_store = run(connection, _SETTINGS)[0][:2]

    def read(self, origin: str, columns: Sequence[Column], stored: bool) -> None:
        """A view or query is computed once, if the role may make temporary tables: it may be costly, or change."""
        spec = self._spec
        rows = Rows(
            DIALECT,
            renamed(origin, len(columns), spec.where, spec.include),
            tuple(columns),
            has_pins=bool(spec.include),
        )
        run(self.connection, f"{rows.select} LIMIT 0")
        self.rows = rows if stored and self._isolated else self.keep(rows)
        self.steady = self.rows is not rows or (stored and self._isolated and not (spec.where or spec.include))

    def keep(self, rows: Rows) -> Rows:
        if not self._may_store:
            return rows
        name = f"pg_temp.{private_name()}"
        self.execute(f"CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS {rows.select}")
        return replace(rows, select=f"SELECT * FROM {name}")

    def upload(self, table: pa.Table) -> Relation:
        """Array constants, which a read-only transaction accepts. They are put into a query only to run it."""
        name = private_name()
        self._uploads[name] = (_unnested(table, name), _unnested(table.slice(0, 0), name))
        return verbatim(name)

    def stream(self, query: Query) -> Iterator[pa.RecordBatch]:
        sql = DIALECT.render(query)
        schema = copying.schema_of(self.connection, self._filled(sql, hollow=True))
        return self._cleanup.enter_context(closing(copying.batches(self.connection, self._filled(sql), schema)))

    def execute(self, statement: str) -> None:
        run(self.connection, self._filled(statement))

    def _filled(self, sql: str, hollow: bool = False) -> str:
        for name, (full, empty) in self._uploads.items():
            sql = sql.replace(name, empty if hollow else full)
        return sql

    def result(self, picked: Picked) -> Result:
        columns = picked.rows.columns
        table = self.fetch(picked.query(*numbered("out", list(map(sent, columns)))))
        return PostgresResult(columns, table.drop_columns("weight"), from_arrow(table["weight"]))


def _unnested(table: pa.Table, name: str) -> str:
    arrays = ", ".join(_array(column) for column in table.columns)
    return f"unnest({arrays}) AS {name}({', '.join(table.column_names)})"


def _array(column: pa.ChunkedArray) -> str:
    numbers = from_arrow(column).tolist()
    kind = "BIGINT" if pa.types.is_integer(column.type) else "DOUBLE PRECISION"
    return f"CAST('{{{repr(numbers)[1:-1]}}}' AS {kind}[])"
