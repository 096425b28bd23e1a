"""What storing samples needs of an engine."""

import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from dbsample.backends.base import Snapshot
from dbsample.backends.catalog import Entry
from dbsample.errors import DbsampleError, OutputError, UsageError
from dbsample.spec import Spec
from dbsample.sql.dialects import Dialect

SCHEMA = "dbsample"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """The columns of a stored sample, and of the view that publishes it."""

    source: tuple[tuple[str, str], ...]  # Names and types.
    weight_column: str | None

    @property
    def stored(self) -> list[tuple[str, str]]:
        numbered = [(f"c{place}", declared) for place, (_, declared) in enumerate(self.source)]
        return [*numbered, ("weight", "double precision"), ("digest", "bigint")]

    @property
    def shown(self) -> list[tuple[str, str]]:
        return [*self.source, *([(self.weight_column, "double precision")] if self.weight_column else [])]

    def declaration(self) -> str:
        return ", ".join(f"{name} {declared}" for name, declared in self.stored)

    def select(self, dialect: Dialect, table: str) -> str:
        values = [f"c{place} AS {dialect.quote(name)}" for place, (name, _) in enumerate(self.source)]
        values += [f"weight AS {dialect.quote(self.weight_column)}"] if self.weight_column else []
        return f"SELECT {', '.join(values)} FROM {table}"


class Keeper(ABC):
    """A session with a database that holds samples. Outside `transaction`, each statement commits."""

    dialect: Dialect
    json_type: str
    catalog: tuple[str, ...] = ()  # What comes before a schema in a full name.

    def own(self, table: str) -> str:
        """The quoted name of a table in our schema."""
        return self.dialect.quote(*self.catalog, SCHEMA, table)

    def entry(self, schema: str, name: str) -> Entry | None:
        return next((entry for entry in self.entries() if entry.path == (*self.catalog, schema, name)), None)

    @contextmanager
    def holding(self, name: str, wait: float) -> Iterator[None]:
        """The sample's lock. It outlasts transactions, so one that begins under it sees every earlier refresh."""
        if not any(self.try_lock(name) for _ in attempts(wait, f"another refresh of {name!r}")):
            raise Busy(f"Another process is refreshing {name!r}. Try later, or give a longer wait (--wait).")
        try:
            yield
        finally:
            with suppress(DbsampleError), self.translated("unlock"):  # A lost connection has let go already.
                self.unlock(name)

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """One statement, with $1 for a parameter."""

    @abstractmethod
    def transaction(self, threads: int | None = None) -> AbstractContextManager[None]:
        """Reads one snapshot, and commits all or nothing."""

    @abstractmethod
    def translated(self, doing: str) -> AbstractContextManager[None]: ...

    @abstractmethod
    def try_lock(self, name: str) -> bool: ...

    @abstractmethod
    def unlock(self, name: str) -> None: ...

    @abstractmethod
    def entries(self) -> list[Entry]: ...

    @abstractmethod
    def reading(self, spec: Spec) -> AbstractContextManager[Snapshot]: ...

    @abstractmethod
    def reads(self, spec: Spec, entry: Entry) -> bool:
        """Whether the source reads the table, through any views."""

    @abstractmethod
    def default_schema(self) -> str: ...

    @abstractmethod
    def create_schema(self) -> None:
        """Creates our schema unless it exists."""

    @abstractmethod
    def view_sql(self, entry: Entry) -> str: ...

    @abstractmethod
    def reshape(self, view: str, table: str, layout: Layout, filled: str) -> None:
        """Gives our `table` and its view this layout and the rows of the table `filled`. Either may be missing."""

    def seal(self, *relations: str) -> None:  # noqa: B027
        """Takes back whatever the database has granted on new tables or views by default."""

    def check_name(self, *parts: str) -> None:  # noqa: B027
        """Refuses a name that the engine would alter."""


class Busy(OutputError):
    """Another process holds what is needed."""


def attempts(wait: float, awaited: str) -> Iterator[None]:
    """Yields at once, and again after each short pause until `wait` seconds have passed."""
    start, told = time.monotonic(), False
    yield
    while (waited := time.monotonic() - start) < wait:
        if waited > 2 and not told:
            _log.info("Waiting up to %g s for %s.", wait, awaited)
            told = True
        time.sleep(random.uniform(0.02, 0.1 + min(waited, 10) / 20))
        yield


def open_transaction() -> UsageError:
    return UsageError(
        "The connection is inside a transaction, and dbsample commits its own. Commit or roll back first."
    )
