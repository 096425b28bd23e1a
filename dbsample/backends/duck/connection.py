"""Opening DuckDB, its transactions, and its errors."""

import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from dbsample.backends.catalog import Entry
from dbsample.errors import DbsampleError, SourceError, UsageError

Connection = duckdb.DuckDBPyConnection
_MEMORY_LIMIT = "1000MB"
_WRONG_CALL = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)


@contextmanager
def translated(failure: type[DbsampleError], doing: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, RuntimeError, OSError) as error:
        if isinstance(error, duckdb.InterruptException) or "Query interrupted" in str(error):
            raise KeyboardInterrupt from None
        if isinstance(error, RuntimeError) and not isinstance(error, duckdb.Error):
            raise
        cause = str(error).split("\n\nLINE ")[0].strip()
        if "Could not set lock" in cause:
            cause = f"another process holds the file. Close it there, or pass that connection. ({cause})"
        raise (UsageError if isinstance(error, _WRONG_CALL) else failure)(f"Cannot {doing}: {cause}") from error


@contextmanager
def opened(path: Path | None, threads: int | None = None, read_only: bool = False) -> Iterator[Connection]:
    """A connection of our own, to a file or to memory, that spills to a private folder."""
    with tempfile.TemporaryDirectory(prefix="dbsample-") as spill:
        settings: dict[str, Any] = {"memory_limit": _MEMORY_LIMIT, "temp_directory": spill}
        settings |= {"threads": threads} if threads else {}
        with translated(SourceError, f"open {str(path)!r}"):
            try:
                connection = duckdb.connect(path or ":memory:", read_only=read_only, config=settings)
            except duckdb.ConnectionException:  # This process has the file open, and its settings stand.
                connection = _shared(str(path))
        with connection:
            connection.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
            yield connection


def _shared(path: str) -> Connection:
    try:
        return duckdb.connect(path)
    except duckdb.ConnectionException:
        return duckdb.connect(path, read_only=True)


@contextmanager
def interruptible(connection: Connection) -> Iterator[None]:
    """When a signal's handler raises, DuckDB waits for its running tasks. This tells them to stop first."""

    def wrapped(handler: Callable[..., Any]) -> Callable[..., Any]:
        def handle(*signalled: Any) -> None:
            try:
                handler(*signalled)
            except BaseException:
                connection.interrupt()
                raise

        return handle

    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)) and threading.current_thread() is threading.main_thread():
                restore.callback(signal.signal, number, signal.signal(number, wrapped(handler)))
        yield


def in_transaction(connection: Connection) -> bool:
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second


@contextmanager
def transaction(connection: Connection, commit: bool) -> Iterator[None]:
    """A transaction of our own, or the caller's if one is open."""
    if in_transaction(connection):
        yield
        return
    connection.execute("BEGIN")
    try:
        yield
        connection.execute("COMMIT" if commit else "ROLLBACK")
    except BaseException:
        with suppress(duckdb.Error):
            connection.execute("ROLLBACK")
        raise


def single(connection: Connection, sql: str) -> str:
    """Refuses SQL in which a user's text has started a second statement."""
    if ";" in sql and len(connection.extract_statements(sql)) != 1:
        raise UsageError("query must be one SELECT, and where and include one condition each.")
    return sql


def entries(connection: Connection) -> list[Entry]:
    listed = connection.execute("""
        SELECT database_name, schema_name, table_name, stored, comment,
               temporary OR in_search_path(database_name, schema_name) AS visible
        FROM (SELECT database_name, schema_name, table_name, true AS stored, comment, temporary FROM duckdb_tables()
              UNION ALL
              SELECT database_name, schema_name, view_name, false, comment, temporary
              FROM duckdb_views() WHERE NOT internal)
        ORDER BY temporary DESC, database_name = current_database() DESC, schema_name = current_schema() DESC,
                 table_name ASC""").fetchall()
    return [Entry(tuple(row[:3]), visible=row[5], stored=row[3], comment=row[4]) for row in listed]
