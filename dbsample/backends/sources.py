"""Tells what kind of source a caller has passed. Only the back end that is needed gets imported."""

import glob
import os
import re
from pathlib import Path
from typing import Any

import duckdb
import sqlalchemy as sa

from dbsample.backends.base import Source
from dbsample.backends.duck.database import DuckDatabase
from dbsample.backends.duck.memory import Files
from dbsample.errors import SourceError, UsageError

_DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")
_KINDS = (
    "a Postgres URL, a SQLAlchemy engine or connection, a DuckDB connection or file, a Spark session, a data file, "
    "or a frame"
)


def source_of(given: Any) -> Source:
    package = type(given).__module__.partition(".")[0]
    if isinstance(given, Source):
        return given
    if isinstance(given, duckdb.DuckDBPyConnection):
        return DuckDatabase(given)
    if isinstance(given, sa.Engine | sa.Connection):
        return _from_sqlalchemy(given)
    if isinstance(given, sa.URL):
        return _from_text(given.render_as_string(hide_password=False))
    if isinstance(given, str | os.PathLike):
        return _from_text(str(os.fspath(given)))
    if package == "psycopg":
        return _postgres(given)
    if package == "pyspark":
        return _spark(given.to_spark() if hasattr(type(given), "to_spark") else given)
    if hasattr(given, "__arrow_c_stream__") or hasattr(given, "iloc"):
        from dbsample.backends.duck.frames import Frame

        return Frame(given)
    raise UsageError(f"Cannot sample a {type(given).__name__}. A source is {_KINDS}.")


def _from_sqlalchemy(given: sa.Engine | sa.Connection) -> Source:
    if given.dialect.name == "postgresql":
        return _postgres(given.url if isinstance(given, sa.Engine) and given.driver != "psycopg" else given)
    if given.dialect.name != "duckdb":
        raise UsageError(f"dbsample does not read {given.dialect.name} databases. A source is {_KINDS}.")
    return DuckDatabase(given)


def _from_text(text: str) -> Source:
    scheme = re.match(r"(\w{2,})(\+\w+)?:/", text)
    if scheme and scheme[1] in ("postgresql", "postgres"):
        return _postgres(text)
    if text.startswith("sc://"):
        return _spark(text)
    if text.startswith("duckdb:///"):
        return DuckDatabase(_paths(text.removeprefix("duckdb:///"))[0])
    if (scheme or re.search(r"password\s*=|:.*@", text)) and not Path(text).exists():
        # The text is not quoted back, as it may hold a password.
        raise UsageError(f"Unknown kind of address. A source is {_KINDS}; a URL starts with postgresql:// or sc://.")
    paths = _paths(text)
    return DuckDatabase(paths[0]) if len(paths) == 1 and _is_database(paths[0]) else Files(paths)


def _paths(text: str) -> list[Path]:
    path = Path(text).expanduser()
    if path.is_dir():
        found = sorted(path.rglob("*.parquet"))
    else:
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    found = [match.absolute() for match in found if not match.is_dir()]
    if not found:
        raise UsageError(
            f"No Parquet file is in the folder {text!r}." if path.is_dir() else f"No file matches {text!r}."
        )
    return found


def _is_database(path: Path) -> bool:
    if path.suffix.lower() in _DATABASE_SUFFIXES:
        return True  # Not opened here: closing a file drops the locks that this process holds on it.
    try:
        with path.open("rb") as file:
            return file.read(12)[8:] == b"DUCK"
    except OSError as error:
        raise SourceError(f"Cannot open {str(path)!r}: {error.strerror}.") from error


def _postgres(database: Any) -> Source:
    try:
        from dbsample.backends.postgres import connection
        from dbsample.backends.postgres.database import PostgresDatabase
    except ImportError as error:
        raise UsageError("Postgres needs its driver: pip install 'dbsample[postgres]'.") from error
    return PostgresDatabase(connection.engine(database) if isinstance(database, str | sa.URL) else database)


def _spark(given: Any) -> Source:
    if not (isinstance(given, str) or type(given).__name__ in ("DataFrame", "SparkSession")):
        raise UsageError(f"Cannot sample a {type(given).__name__}. Pass a Spark DataFrame or a SparkSession.")
    try:
        from dbsample.backends.spark.source import SparkSource

        return SparkSource(given)
    except ImportError as error:
        raise UsageError("Spark needs its client: pip install 'dbsample[spark]'.") from error
