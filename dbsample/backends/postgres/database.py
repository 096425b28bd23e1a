"""A Postgres database: a URL, or a caller's engine or connection."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import psycopg
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from dbsample.arrays import to_arrow
from dbsample.backends import catalog
from dbsample.backends.base import Snapshot, Source
from dbsample.backends.postgres.connection import Connection, connected, entries, run, translated
from dbsample.backends.postgres.snapshot import DIALECT, PostgresSnapshot
from dbsample.backends.postgres.types import describe
from dbsample.backends.result import LocalResult, Result
from dbsample.errors import OutputError, SourceError, UsageError
from dbsample.spec import Spec

_NAME_BYTES = 63
_COPY_ROWS = 50_000


class PostgresDatabase(Source):
    def __init__(self, database: sa.Engine | sa.Connection | Connection) -> None:
        self.database = database

    @contextmanager
    def snapshot(self, spec: Spec) -> Iterator[Snapshot]:
        """Inside a caller's transaction this is a savepoint. Either way it is rolled back, settings and all."""
        with connected(self.database) as connection, translated(SourceError, "read the source"), ExitStack() as stack:
            idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
            stack.enter_context(connection.transaction(force_rollback=True))
            if idle:
                run(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield stack.enter_context(reading(connection, spec))

    def save(self, result: Result, spec: Spec, name: str, weight_column: str | None, overwrite: bool) -> None:
        assert isinstance(result, LocalResult)
        check_lengths(*catalog.parts(name), weight_column or "")
        with connected(self.database) as connection, translated(OutputError, f"save {name!r}"), ExitStack() as stack:
            if isinstance(self.database, sa.Connection) and self.database.in_transaction():
                run(connection, "SELECT 1")  # psycopg begins lazily, and the caller's transaction must hold the save.
            idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
            stack.enter_context(connection.transaction())
            if idle:
                run(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            run(connection, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", catalog.parts(name)[-1].lower())
            entry = catalog.find(name, entries(connection))
            if entry:
                catalog.check_replaceable(entry, reads_table(connection, spec, entry), overwrite)
            table = DIALECT.quote(*(entry.path if entry else catalog.parts(name)))
            replace_table(connection, table, result, weight_column)
            run(connection, f"COMMENT ON TABLE {table} IS {DIALECT.string(catalog.MARK)}")


@contextmanager
def reading(connection: Connection, spec: Spec) -> Iterator[Snapshot]:
    """A snapshot in the open transaction, whose end also ends the snapshot's settings and temporary tables."""
    with ExitStack() as cleanup:
        snapshot = PostgresSnapshot(connection, spec, cleanup)
        origin, entry = _origin(connection, spec)
        snapshot.read(origin, describe(connection, origin), stored=bool(entry and entry.stored))
        snapshot.origin = origin
        if entry:
            snapshot.rows = replace(snapshot.rows, key=snapshot.rows.named(_primary_key(connection, origin)))
        yield snapshot


def check_lengths(*names: str) -> None:
    for name in names:
        if len(name.encode()) > _NAME_BYTES:
            raise UsageError(f"Postgres would cut the name {name!r} to {_NAME_BYTES} bytes. Choose a shorter one.")


def replace_table(connection: Connection, table: str, result: LocalResult, weight_column: str | None) -> None:
    """Deletes and inserts where it can: readers never wait or see an empty table, and grants and views survive."""
    wanted = [(column.name, column.declared) for column in result.columns]
    wanted += [(weight_column, "double precision")] if weight_column else []
    if run(connection, "SELECT to_regclass($1) IS NULL", table)[0][0]:
        run(connection, f"CREATE TABLE {table} ()")
    run(connection, f"LOCK TABLE {table} IN EXCLUSIVE MODE")
    run(connection, f"DELETE FROM {table}")
    reshape_table(connection, table, wanted)
    stored = result.stored.append_column("weight", to_arrow(result.weights())) if weight_column else result.stored
    copy_into(connection, table, stored.to_batches(_COPY_ROWS))


def copy_into(connection: Connection, table: str, batches: Iterable[pa.RecordBatch]) -> None:
    with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, ENCODING 'UTF8')".encode()) as copy:
        for batch in batches:
            pyarrow.csv.write_csv(batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getvalue())


def reshape_table(connection: Connection, table: str, wanted: list[tuple[str, str]]) -> None:
    """Keeps the leading columns that already match, and replaces the rest."""
    present = [(column.name, column.declared) for column in describe(connection, table)]
    same = next((i for i, column in enumerate(present) if wanted[i : i + 1] != [column]), len(present))
    changes = [f"DROP COLUMN {DIALECT.quote(name)}" for name, _ in present[same:]]
    changes += [f"ADD COLUMN {DIALECT.quote(name)} {declared}" for name, declared in wanted[same:]]
    if changes:
        run(connection, f"ALTER TABLE {table} {', '.join(changes)}")


def _origin(connection: Connection, spec: Spec) -> tuple[str, catalog.Entry | None]:
    if spec.query:
        return catalog.subquery(spec.query), None
    entry = catalog.resolve(spec.table, entries(connection))
    return DIALECT.quote(*entry.path), entry


def _primary_key(connection: Connection, table: str) -> list[str]:
    """A primary key says nothing of the rows of child tables."""
    found = run(
        connection,
        """SELECT attname::text FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid,
                  unnest(conkey) WITH ORDINALITY AS part(number, place), pg_attribute
           WHERE conrelid = to_regclass($1) AND contype = 'p' AND attrelid = conrelid AND attnum = number
                 AND (relkind = 'p' OR NOT relhassubclass)
           ORDER BY place""",
        table,
    )
    return [name for (name,) in found]


def reads_table(connection: Connection, spec: Spec, entry: catalog.Entry) -> bool:
    """Whether the source reads the table or one of its partitions, through any views."""
    origin, table = _origin(connection, spec)[0], DIALECT.quote(*entry.path)
    # Planning locks every table that is named, even one that the plan drops. A caller may hold the lock already.
    locked = "SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = to_regclass($1)"
    was_locked = run(connection, locked, table)
    [(plan,)] = run(connection, f"EXPLAIN (VERBOSE, FORMAT json) {catalog.reading_query(origin, spec)}")
    scanned = {(node["Schema"], node["Relation Name"]) for node in catalog.found_under("Relation Name", plan)}
    family = run(
        connection,
        """SELECT nspname::text, relname::text FROM pg_partition_tree(to_regclass($1))
           JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace""",
        table,
    )
    return bool(run(connection, locked, table) and not was_locked) or bool(scanned & {entry.path, *family})
