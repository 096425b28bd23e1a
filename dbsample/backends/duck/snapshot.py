"""Reads one relation of a DuckDB connection."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import duckdb
import pyarrow as pa

from dbsample.arrays import from_arrow
from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import check_names, private_name
from dbsample.backends.duck.connection import Connection, interruptible, single
from dbsample.backends.result import LocalResult, Result
from dbsample.columns import Column, Kind, kind_of
from dbsample.spec import Spec
from dbsample.sql.dialects import DuckDBDialect
from dbsample.sql.elements import Expression, Query, Relation, verbatim
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows, raw, renamed

DIALECT = DuckDBDialect()
_BATCH_VALUES = 2**20
_KINDS = {
    r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT": Kind.INTEGER,
    r"FLOAT|DOUBLE": Kind.FLOAT,
    r"DECIMAL\([\d, ]+\)|UBIGINT|U?HUGEINT": Kind.DECIMAL,
    r"BOOLEAN": Kind.BOOLEAN,
    r"DATE|TIME|INTERVAL|TIMESTAMP(TZ)?(_\w+| WITH TIME ZONE)?": Kind.TIME,
    r"VARCHAR|ENUM\(.*\)": Kind.TEXT,
    r"UUID": Kind.UUID,
    r"BLOB": Kind.BYTES,
    r"(FLOAT|DOUBLE)\[\d*\]": Kind.VECTOR,
}
# Arrow would lose part of these.
_SENT_AS_TEXT = {"TIME WITH TIME ZONE", "BIT", "BIGNUM", "UHUGEINT"}


def describe(connection: Connection, origin: str) -> tuple[Column, ...]:
    relation = connection.sql(single(connection, f"SELECT * FROM {origin}"))
    check_names(relation.columns)
    declared = list(map(str, relation.types))
    return tuple(Column(i, name, kind_of(declared[i], _KINDS), declared[i]) for i, name in enumerate(relation.columns))


def sent(column: Column) -> Expression:
    return DIALECT.text(raw(column)) if column.declared in _SENT_AS_TEXT else raw(column)


class DuckSnapshot(Snapshot):
    def __init__(self, connection: Connection, spec: Spec, cleanup: ExitStack) -> None:
        self.connection, self._spec, self._cleanup = connection, spec, cleanup
        self.threads = spec.threads or os.cpu_count() or 1
        cleanup.enter_context(interruptible(connection))

    def read(self, origin: str, columns: Sequence[Column], stored: bool, positioned: bool = False) -> None:
        """A view or query is computed once: it may be costly, or give other rows each time."""
        spec = self._spec
        select = renamed(origin, len(columns), spec.where, spec.include, positioned)
        rows = Rows(DIALECT, select, tuple(columns), positioned=positioned, has_pins=bool(spec.include))
        self.connection.sql(single(self.connection, select))
        self.rows = rows if stored else self.keep(rows)
        self.steady = not (stored and (spec.where or spec.include))

    def keep(self, rows: Rows) -> Rows:
        name = private_name()
        self.connection.execute(f"CREATE TEMPORARY TABLE {name} AS {rows.select}")
        self._cleanup.enter_context(self._afterwards(f"DROP TABLE {name}"))
        return replace(rows, select=f"SELECT * FROM {name}")

    def upload(self, table: pa.Table) -> Relation:
        name = private_name()
        self.connection.register(name, table)
        self._cleanup.enter_context(self._afterwards(f"DROP VIEW {name}"))
        return verbatim(name)

    @contextmanager
    def _afterwards(self, statement: str) -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # A failed transaction takes the object with it.
                self.connection.execute(statement)

    def stream(self, query: Query) -> Iterator[pa.RecordBatch]:
        relation = self.connection.sql(DIALECT.render(query))
        width = sum(128 if kind.id == "list" else 1 for kind in relation.types)
        with relation.to_arrow_reader(max(2048, _BATCH_VALUES // width)) as reader:
            self._cleanup.callback(reader.close)
            yield from reader
            yield pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in reader.schema], schema=reader.schema)

    def execute(self, statement: str) -> None:
        self.connection.execute(statement)

    def fetch(self, query: Query) -> pa.Table:
        return self.connection.sql(DIALECT.render(query)).to_arrow_table()

    def result(self, picked: Picked) -> Result:
        columns = picked.rows.columns
        table = self.fetch(picked.query(*map(sent, columns)))
        stored = table.drop_columns("weight").rename_columns([raw(column).name for column in columns])
        return LocalResult(columns, stored, from_arrow(table["weight"]))
