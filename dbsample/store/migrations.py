"""The tables of the dbsample schema, and their version."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dbsample.backends.keepers import keeper_of
from dbsample.backends.keeping import SCHEMA, Keeper
from dbsample.errors import UsageError


def _first_tables(keeper: Keeper) -> None:
    tables = {
        "version": "version INTEGER NOT NULL",
        "definitions": f"""
            name TEXT PRIMARY KEY, source TEXT, options {keeper.json_type} DEFAULT '{{}}', schedule TEXT,
            min_rows BIGINT NOT NULL DEFAULT 1""",
        "runs": """
            name TEXT, run BIGINT, status TEXT NOT NULL, action TEXT, started_at TIMESTAMPTZ NOT NULL,
            finished_at TIMESTAMPTZ, seconds DOUBLE PRECISION, rows_in BIGINT, rows_out BIGINT, rows_added BIGINT,
            rows_removed BIGINT, drift DOUBLE PRECISION, error TEXT, fingerprint TEXT NOT NULL,
            PRIMARY KEY (name, run)""",
        "samples": """
            name TEXT PRIMARY KEY, view_schema TEXT NOT NULL, recipe TEXT NOT NULL, layout TEXT NOT NULL, state TEXT""",
    }
    for table, columns in tables.items():
        keeper.run(f"CREATE TABLE {keeper.own(table)} ({columns})")
    keeper.seal(*map(keeper.own, tables))
    keeper.run(f"INSERT INTO {keeper.own('version')} VALUES (0)")


# Only ever append: a database at version n has had the first n.
MIGRATIONS: list[Callable[[Keeper], None]] = [_first_tables]


def migrate(keeper: Keeper, wait: float) -> int:
    """Applies the migrations that are missing, all or none. Returns how many."""
    with keeper.holding(SCHEMA, wait), keeper.transaction():
        keeper.create_schema()
        missing = MIGRATIONS[_version(keeper) :]
        for migration in missing:
            migration(keeper)
        if missing:
            keeper.run(f"UPDATE {keeper.own('version')} SET version = $1", len(MIGRATIONS))
    return len(missing)


@contextmanager
def opened(database: Any, wait: float, read_only: bool = False) -> Iterator[Keeper]:
    """A database whose tables are of this version."""
    with keeper_of(database, wait, read_only) as keeper:
        if (version := _version(keeper)) < len(MIGRATIONS):
            state = "was set up by an older dbsample" if version else "is not set up for stored samples"
            raise UsageError(f"This database {state}. Run dbsample init on it.")
        yield keeper


def _version(keeper: Keeper) -> int:
    if not keeper.entry(SCHEMA, "version"):
        return 0
    [(version,)] = keeper.run(f"SELECT coalesce(max(version), 0) FROM {keeper.own('version')}")
    if version > len(MIGRATIONS):
        raise UsageError(
            f"The schema {SCHEMA} has version {version}, and this dbsample knows only up to {len(MIGRATIONS)}. "
            "Upgrade dbsample."
        )
    return int(version)
