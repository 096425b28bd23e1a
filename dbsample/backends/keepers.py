"""Opens a database that can hold samples."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from dbsample.backends.duck import keeping as duck
from dbsample.backends.duck.database import DuckDatabase
from dbsample.backends.keeping import Keeper
from dbsample.backends.sources import source_of
from dbsample.errors import UsageError


def keeper_of(
    database: Any, wait: float, read_only: bool = False, create: bool = False
) -> AbstractContextManager[Keeper]:
    source = DuckDatabase(Path(database)) if create and _is_new_file(database) else source_of(database)
    if isinstance(source, DuckDatabase):
        return duck.session(source, wait, read_only)
    if not type(source).__module__.startswith("dbsample.backends.postgres."):  # Its driver may not be installed.
        raise UsageError(
            "Stored samples need a Postgres URL, or a DuckDB file or connection. "
            "With Spark or files, run dbsample sample from a scheduled job instead."
        )
    from dbsample.backends.postgres import keeping as postgres
    from dbsample.backends.postgres.database import PostgresDatabase

    assert isinstance(source, PostgresDatabase)
    return postgres.session(source)


def _is_new_file(database: Any) -> bool:
    if not isinstance(database, str | os.PathLike):
        return False
    path = Path(database)
    return path.suffix == ".duckdb" and path.parent.is_dir() and not path.exists()
