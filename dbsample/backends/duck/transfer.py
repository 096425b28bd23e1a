"""Streams rows out of DuckDB and into one of its tables."""

import numpy as np

from dbsample.backends import catalog
from dbsample.backends.base import Source
from dbsample.backends.duck.connection import entries, transaction, translated
from dbsample.backends.duck.database import DuckDatabase
from dbsample.backends.duck.snapshot import DIALECT, sent
from dbsample.backends.result import LocalResult
from dbsample.backends.transfer import Spool, Transfer
from dbsample.columns import Column
from dbsample.errors import OutputError
from dbsample.spec import Spec
from dbsample.sql.elements import Expression


class DuckTransfer(Transfer):
    def __init__(self, source: Source) -> None:
        self._source = source

    def sent(self, column: Column) -> Expression:
        return sent(column)

    def save(self, spool: Spool, spec: Spec, name: str, overwrite: bool) -> None:
        assert isinstance(self._source, DuckDatabase)
        with (
            self._source.connect() as connection,
            translated(OutputError, f"save {name!r}"),
            transaction(connection, commit=True),
            spool.read() as rows,
        ):
            empty = LocalResult(spool.columns, rows.schema.empty_table(), np.empty(0))
            DuckDatabase(connection).save(empty, spec, name, None, overwrite)
            table = DIALECT.quote(*catalog.resolve(name, entries(connection)).path)
            connection.register("dbsample_spool", rows)
            connection.execute(f"INSERT INTO {table} FROM dbsample_spool")
            connection.unregister("dbsample_spool")
