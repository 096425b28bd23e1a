"""Stores samples in DuckDB, where the lock on the file keeps other processes out."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import Entry
from dbsample.backends.duck import database
from dbsample.backends.duck.connection import Connection, entries, in_transaction, transaction, translated
from dbsample.backends.duck.snapshot import DIALECT
from dbsample.backends.keeping import SCHEMA, Busy, Keeper, Layout, attempts, open_transaction
from dbsample.errors import OutputError, SourceError, UsageError
from dbsample.spec import Spec

_LOCKS: dict[tuple[str, str], threading.Lock] = {}  # For the threads of this process, by database and sample.


@contextmanager
def session(source: database.DuckDatabase, wait: float, read_only: bool) -> Iterator[Keeper]:
    with ExitStack() as stack:
        connection = _connect(stack, source, wait, read_only)
        with translated(OutputError, "use the stored samples"):
            if in_transaction(connection):
                raise open_transaction()
            yield DuckKeeper(connection)


def _connect(stack: ExitStack, source: database.DuckDatabase, wait: float, read_only: bool) -> Connection:
    for _ in attempts(wait, "another process to close the file"):
        try:
            return stack.enter_context(source.connect(read_only=read_only))
        except SourceError as error:
            if "Could not set lock" not in (refusal := str(error)):
                raise
    raise Busy(refusal)


class DuckKeeper(Keeper):
    dialect = DIALECT
    json_type = "JSON"

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        [(name, path)] = self.run(
            "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()"
        )
        self.catalog, self._file = (name,), path or name
        if name.casefold() == SCHEMA:
            raise UsageError(
                f"DuckDB cannot tell the schema {SCHEMA} from a database of that name. Give the file another name."
            )

    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, threads: int | None = None) -> Iterator[None]:
        with ExitStack() as stack:
            if threads:
                [(before,)] = self.run("SELECT current_setting('threads')")
                self.run(f"SET threads = {threads}")
                stack.callback(self.run, f"SET threads = {before}")
            yield stack.enter_context(transaction(self.connection, commit=True))

    def translated(self, doing: str) -> AbstractContextManager[None]:
        return translated(OutputError, doing)

    def try_lock(self, name: str) -> bool:
        return _LOCKS.setdefault((self._file, name), threading.Lock()).acquire(blocking=False)

    def unlock(self, name: str) -> None:
        _LOCKS[self._file, name].release()

    def entries(self) -> list[Entry]:
        return entries(self.connection)

    def reading(self, spec: Spec) -> AbstractContextManager[Snapshot]:
        return database.reading(self.connection, spec)

    def reads(self, spec: Spec, entry: Entry) -> bool:
        return database.reads_table(self.connection, spec, entry)

    def default_schema(self) -> str:
        [(schema,)] = self.run("SELECT current_schema()")
        return "main" if schema == SCHEMA else str(schema)

    def create_schema(self) -> None:
        self.run(f"CREATE SCHEMA IF NOT EXISTS {DIALECT.quote(*self.catalog, SCHEMA)}")

    def view_sql(self, entry: Entry) -> str:
        found = self.run(
            "SELECT sql FROM duckdb_views() WHERE database_name = $1 AND schema_name = $2 AND view_name = $3",
            *entry.path,
        )
        return str(found[0][0]) if found else ""

    def reshape(self, view: str, table: str, layout: Layout, filled: str) -> None:
        self.run(f"CREATE OR REPLACE TABLE {self.own(table)} AS SELECT * FROM {filled}")
        # The catalog is named after the file, and the view must outlive a renaming of that.
        self.run(f"CREATE OR REPLACE VIEW {view} AS {layout.select(DIALECT, DIALECT.quote(SCHEMA, table))}")
