"""Stores samples in Postgres, as the role that owns our schema."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import psycopg

from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import Entry
from dbsample.backends.keeping import SCHEMA, Keeper, Layout, open_transaction
from dbsample.backends.postgres import database, trust
from dbsample.backends.postgres.connection import Connection, connected, entries, run, translated
from dbsample.backends.postgres.snapshot import DIALECT
from dbsample.backends.postgres.types import describe
from dbsample.errors import OutputError, UsageError
from dbsample.spec import Spec

_LOCK = "(hashtextextended('dbsample sample ' || $1, 0))"


@contextmanager
def session(source: database.PostgresDatabase) -> Iterator[Keeper]:
    with connected(source.database) as connection, translated(OutputError, "use the stored samples"):
        if not _idle(connection) and not connection.closed:
            raise open_transaction()
        yield PostgresKeeper(connection)


def _idle(connection: Connection) -> bool:
    return connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE


class PostgresKeeper(Keeper):
    dialect = DIALECT
    json_type = "JSONB"

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        with connection.transaction():
            self._owner = trust.trusted_owner(connection)

    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._inside():
            return run(self.connection, sql, *parameters)

    def _inside(self) -> AbstractContextManager[None]:
        return self.transaction() if _idle(self.connection) else nullcontext()

    @contextmanager
    def transaction(self, threads: int | None = None) -> Iterator[None]:
        with self.connection.transaction():
            run(self.connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if self._owner:  # Whichever member refreshes, the same tables are found and the same role owns the result.
                run(self.connection, f"SET LOCAL ROLE {DIALECT.quote(self._owner)}")
            yield

    def translated(self, doing: str) -> AbstractContextManager[None]:
        return translated(OutputError, doing)

    def try_lock(self, name: str) -> bool:
        return bool(self.run(f"SELECT pg_try_advisory_lock{_LOCK}", name)[0][0])

    def unlock(self, name: str) -> None:
        self.run(f"SELECT pg_advisory_unlock{_LOCK}", name)

    def entries(self) -> list[Entry]:
        with self._inside():
            return entries(self.connection)

    def reading(self, spec: Spec) -> AbstractContextManager[Snapshot]:
        return database.reading(self.connection, spec)

    def reads(self, spec: Spec, entry: Entry) -> bool:
        return database.reads_table(self.connection, spec, entry)

    def default_schema(self) -> str:
        """Ours comes first in the search path of a role called dbsample."""
        [(schema,)] = self.run("SELECT (array_remove(current_schemas(false)::text[], $1))[1]", SCHEMA)
        if schema is None:
            raise UsageError("The search path has no schema to publish in. Name the sample SCHEMA.NAME.")
        return str(schema)

    def create_schema(self) -> None:
        self._owner = trust.trusted_owner(self.connection)  # Another process may just have made it.
        if not self._owner:
            trust.create_schema(self.connection)

    def view_sql(self, entry: Entry) -> str:
        return self.run("SELECT pg_get_viewdef(to_regclass($1))", DIALECT.quote(*entry.path))[0][0] or ""

    def seal(self, *relations: str) -> None:
        for relation in relations:
            trust.seal(self.connection, relation)

    def check_name(self, *parts: str) -> None:
        database.check_lengths(*parts)

    def reshape(self, view: str, table: str, layout: Layout, filled: str) -> None:
        """The table is altered, not replaced: a new one would look empty to a transaction that began earlier."""
        stored = self.own(table)
        earlier = trust.grants(self.connection, view)
        kept = self._exists(view) and self._make_way(view, layout)
        if not self._exists(stored):
            self.run(f"CREATE TABLE {stored} ()")
            self.seal(stored)
        self.run(f"DELETE FROM {stored}")
        database.reshape_table(self.connection, stored, layout.stored)
        self.run(f"INSERT INTO {stored} SELECT * FROM {filled}")
        self.run(f"CREATE OR REPLACE VIEW {view} AS {layout.select(DIALECT, stored)}")
        if not kept:
            self.seal(view)
            trust.restore(self.connection, view, earlier, [name for name, _ in layout.shown])

    def _exists(self, relation: str) -> bool:
        return bool(self.run("SELECT to_regclass($1) IS NOT NULL", relation)[0][0])

    def _make_way(self, view: str, layout: Layout) -> bool:
        """A view can only gain columns at its end. For any other change it is dropped, and the result is false."""
        self.run("SET LOCAL lock_timeout = '30s'")  # New readers queue behind a lock that waits.
        self.run(f"LOCK TABLE {view} IN ACCESS EXCLUSIVE MODE")  # The view before its table, as readers do.
        present = [(column.name, column.declared) for column in describe(self.connection, view)]
        changed = [old[0] for place, old in enumerate(present) if layout.shown[place : place + 1] != [old]]
        if not changed:
            return True
        try:
            self.run(f"DROP VIEW {view}")
        except psycopg.errors.DependentObjectsStillExist as error:
            dependents = "; ".join((error.diag.message_detail or "").splitlines())
            raise OutputError(
                f"The column {changed[0]!r} is gone, has moved or has another type, and Postgres cannot change a view "
                f"that others use ({dependents}). Drop those, refresh, and create them again."
            ) from error
        return False
