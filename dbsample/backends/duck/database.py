"""A DuckDB database: a file, or a caller's connection."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import sqlalchemy as sa

from dbsample.arrays import to_arrow
from dbsample.backends import catalog
from dbsample.backends.base import Snapshot, Source
from dbsample.backends.duck.connection import Connection, entries, opened, transaction, translated
from dbsample.backends.duck.lineage import files_read
from dbsample.backends.duck.snapshot import DIALECT, DuckSnapshot, describe
from dbsample.backends.result import LocalResult, Result
from dbsample.errors import OutputError, SourceError
from dbsample.spec import Spec
from dbsample.sql.rows import raw


class DuckDatabase(Source):
    def __init__(self, database: Path | Connection | sa.Engine | sa.Connection) -> None:
        self.database = database
        self._files_read: tuple[Path, ...] = ()

    @contextmanager
    def connect(self, threads: int | None = None, read_only: bool = False) -> Iterator[Connection]:
        with ExitStack() as stack:
            database: Any = self.database
            if isinstance(database, Path):
                database = stack.enter_context(opened(database, threads, read_only))
            if isinstance(database, sa.Engine):
                database = stack.enter_context(database.connect())
            if isinstance(database, sa.Connection):
                database = database.connection.driver_connection
            yield database

    @property
    def files(self) -> tuple[Path, ...]:
        return self._files_read + ((self.database,) if isinstance(self.database, Path) else ())

    @contextmanager
    def snapshot(self, spec: Spec) -> Iterator[Snapshot]:
        with (
            self.connect(spec.threads, read_only=True) as connection,
            translated(SourceError, "read the source"),
            transaction(connection, commit=False),
            reading(connection, spec) as snapshot,
        ):
            self._files_read = files_read(connection, catalog.reading_query(snapshot.origin or "", spec))
            yield snapshot

    def save(self, result: Result, spec: Spec, name: str, weight_column: str | None, overwrite: bool) -> None:
        assert isinstance(result, LocalResult)
        with (
            self.connect() as connection,
            translated(OutputError, f"save {name!r}"),
            transaction(connection, commit=True),
        ):
            entry = catalog.find(name, entries(connection))
            if entry:
                catalog.check_replaceable(entry, reads_table(connection, spec, entry), overwrite)
            table = DIALECT.quote(*(entry.path if entry else catalog.parts(name)))
            replace_table(connection, table, result, weight_column, temporary=bool(entry and entry.path[0] == "temp"))
            connection.execute(f"COMMENT ON TABLE {table} IS {DIALECT.string(catalog.MARK)}")


@contextmanager
def reading(connection: Connection, spec: Spec) -> Iterator[Snapshot]:
    """A snapshot in the open transaction."""
    with ExitStack() as cleanup:
        origin, entry = _origin(connection, spec)
        snapshot = DuckSnapshot(connection, spec, cleanup)
        snapshot.read(origin, describe(connection, origin), stored=bool(entry and entry.stored))
        # A file's catalog is named after it, and a view must survive its renaming.
        snapshot.origin = DIALECT.quote(*entry.path[1:]) if entry and entry.visible else origin
        if entry and entry.stored:
            snapshot.rows = replace(snapshot.rows, key=snapshot.rows.named(_primary_key(connection, entry)))
        yield snapshot


def replace_table(
    connection: Connection, table: str, result: LocalResult, weight_column: str | None, temporary: bool = False
) -> None:
    values = [f"CAST({raw(c).name} AS {c.declared}) AS {DIALECT.quote(c.name)}" for c in result.columns]
    values += [f"weight AS {DIALECT.quote(weight_column)}"] if weight_column else []
    connection.register("dbsample_saved", result.stored.append_column("weight", to_arrow(result.weights())))
    create = f"CREATE OR REPLACE {'TEMPORARY ' * temporary}TABLE {table}"
    connection.execute(f"{create} AS SELECT {', '.join(values)} FROM dbsample_saved")
    connection.unregister("dbsample_saved")


def _origin(connection: Connection, spec: Spec) -> tuple[str, catalog.Entry | None]:
    if spec.query:
        return catalog.subquery(spec.query), None
    entry = catalog.resolve(spec.table, entries(connection))
    return DIALECT.quote(*entry.path), entry


def _primary_key(connection: Connection, entry: catalog.Entry) -> list[str]:
    found = connection.execute(
        """SELECT constraint_column_names FROM duckdb_constraints()
           WHERE constraint_type = 'PRIMARY KEY' AND database_name = ? AND schema_name = ? AND table_name = ?""",
        entry.path,
    ).fetchall()
    return found[0][0] if found else []


def reads_table(connection: Connection, spec: Spec, entry: catalog.Entry) -> bool:
    """Whether the source reads the table, through any views."""
    query = catalog.reading_query(_origin(connection, spec)[0], spec)
    [(before,)] = connection.execute("SELECT current_setting('explain_output')").fetchall()
    connection.execute("SET explain_output = 'all'")  # The optimised plan may have dropped a table.
    try:
        plans = connection.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    finally:
        with suppress(duckdb.Error):
            connection.execute(f"SET explain_output = {DIALECT.string(before)}")
    scanned = (node for _, plan in plans for node in catalog.found_under("Table", json.loads(plan)))
    return any(catalog.find(node["Table"], [entry]) for node in scanned)
