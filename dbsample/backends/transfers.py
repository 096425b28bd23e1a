"""Finds the transfer that serves a source."""

from dbsample.backends.base import Source
from dbsample.backends.duck.database import DuckDatabase
from dbsample.backends.duck.memory import InMemory
from dbsample.backends.duck.transfer import DuckTransfer
from dbsample.backends.transfer import Transfer
from dbsample.errors import UsageError


def transfer_of(source: Source, to_table: bool) -> Transfer:
    if isinstance(source, InMemory) and to_table:
        raise UsageError("A file or a frame has no database to save a table in. Use output (--output) instead.")
    if isinstance(source, DuckDatabase | InMemory):
        return DuckTransfer(source)
    if type(source).__module__.startswith("dbsample.backends.postgres."):  # Its driver may not be installed.
        from dbsample.backends.postgres.transfer import PostgresTransfer

        return PostgresTransfer(source)
    raise UsageError("Coverage works on DuckDB, Postgres, files and local frames. Write the rows to Parquet first.")
