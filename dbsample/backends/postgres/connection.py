"""Connecting to Postgres, its catalog, and its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa

from dbsample.backends.catalog import Entry
from dbsample.errors import DbsampleError, SourceError, UsageError

Connection = psycopg.Connection[Any]
_NO_PRIVILEGE = "42501"


def engine(address: str | sa.URL) -> sa.Engine:
    """The address is never quoted back: any part of a malformed one may be the password."""
    try:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
        malformed = "@" in f"{url.host}{url.database}"
    except (sa.exc.ArgumentError, ValueError):
        malformed = True
    if malformed:
        raise UsageError(
            "Cannot parse the database URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @ in the password as %40."
        )
    return sa.create_engine(url, poolclass=sa.NullPool, connect_args={"fallback_application_name": "dbsample"})


@contextmanager
def connected(database: sa.Engine | sa.Connection | Connection) -> Iterator[Connection]:
    if isinstance(database, psycopg.Connection):
        yield database
    elif isinstance(database, sa.Connection):
        yield _native(database)
    else:
        try:
            connection = database.connect()
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise SourceError(f"Cannot connect to Postgres: {cause}") from None
        try:
            yield (native := _native(connection))
        finally:
            if native.closed:
                connection.invalidate()
            connection.close()


def _native(connection: sa.Connection) -> Connection:
    native = connection.connection.driver_connection
    if not isinstance(native, psycopg.Connection):
        raise UsageError("A Postgres connection must use psycopg 3. Create it from a postgresql+psycopg:// URL.")
    return native


@contextmanager
def translated(failure: type[DbsampleError], doing: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        state = error.sqlstate or ""
        cause = error.diag.message_primary or str(error).strip().splitlines()[0]
        if isinstance(error, psycopg.OperationalError) and state[:3] in ("", "57P", "080"):
            cause = f"the connection was lost ({cause})"
        hint = f" {error.diag.message_hint}" if error.diag.message_hint else ""
        wrong_call = state.startswith("42") and state != _NO_PRIVILEGE
        raise (UsageError if wrong_call else failure)(f"Cannot {doing}: {cause}.{hint}") from error


def run(connection: Connection, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Runs one statement, with $1 for a parameter. A % is not special, and a second statement is refused."""
    with psycopg.RawCursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
        cursor.execute(sql.encode(), parameters or None, prepare=False, binary=True)
        return cursor.fetchall() if cursor.description else []


def use_plain_formats(connection: Connection) -> None:
    """Values travel as UTF-8 text that reads back exactly, until the transaction or savepoint ends."""
    run(
        connection,
        """SELECT set_config('client_encoding', 'UTF8', true), set_config('extra_float_digits', '3', true),
                  set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
                  set_config('bytea_output', 'hex', true)""",
    )


def entries(connection: Connection) -> list[Entry]:
    listed = run(
        connection,
        """SELECT nspname::text, relname::text, pg_table_is_visible(c.oid), relkind IN ('r', 'p', 'm'),
                  obj_description(c.oid, 'pg_class')
           FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
           WHERE relkind IN ('r', 'p', 'm', 'v', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
                 AND NOT pg_is_other_temp_schema(n.oid)
           ORDER BY 3 DESC, 1, 2""",
    )
    return [Entry(row[:2], visible=row[2], stored=row[3], comment=row[4]) for row in listed]
