"""What sampling needs of an engine."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from dbsample.arrays import from_arrow
from dbsample.backends import output
from dbsample.backends.result import Result
from dbsample.progress import Progress
from dbsample.spec import Spec
from dbsample.sql.elements import Query, Relation
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows
from dbsample.sql.strata import Strata

Done = TypeVar("Done")


class StrataTask(Protocol):
    """A method's work on a stream of strata. It can be pickled, and gives the same rows wherever it runs."""

    @property
    def schema(self) -> pa.Schema:
        """Of its output, where the column opens is 1 on one row of each stratum and 0 on the rest."""

    def jobs(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Callable[[], pa.RecordBatch]]:
        """Independent pieces of the work."""


@dataclass(frozen=True)
class Staged:
    picks: Relation
    rows: int
    strata: int


class Snapshot(ABC):
    """One consistent read of a source."""

    rows: Rows
    steady: bool  # False if the rows come from SQL that is run anew for each read.
    threads: int
    origin: str | None = None  # The source as a FROM item that outlives the snapshot.

    @abstractmethod
    def stream(self, query: Query) -> Iterator[pa.RecordBatch]:
        """At least one batch. No other query may run until the last has been read."""

    @abstractmethod
    def upload(self, table: pa.Table) -> Relation:
        """A table of 64-bit integers and doubles, for queries to join."""

    @abstractmethod
    def result(self, picked: Picked) -> Result: ...

    @abstractmethod
    def execute(self, statement: str) -> None:
        """Runs a statement that may name uploaded and kept tables."""

    def keep(self, rows: Rows) -> Rows:
        """Rows that are costly to compute, stored for the length of the snapshot if the engine allows."""
        return rows

    def fetch(self, query: Query) -> pa.Table:
        return pa.Table.from_batches(list(self.stream(query)))

    def one(self, query: Query) -> dict[str, Any]:
        row: dict[str, Any] = self.fetch(query).to_pylist()[0]
        return row

    def map_strata(self, strata: Strata, task: StrataTask, progress: Progress) -> Iterator[pa.RecordBatch]:
        """The task's output in the order of the strata."""
        return self.overlapped(task.jobs(self.counted(strata.ordered(), progress)))

    def counted(self, query: Query, progress: Progress) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, self.stream(query)):
            yield batch
            progress.advance(len(batch))

    def overlapped(self, jobs: Iterable[Callable[[], Done]]) -> Iterator[Done]:
        """The jobs' results in order. They run on threads while the next are fetched."""
        running: deque[Future[Done]] = deque()
        with ThreadPoolExecutor(self.threads) as threads:
            try:
                for job in jobs:
                    running.append(threads.submit(job))
                    if len(running) > self.threads + 1:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
            finally:
                threads.shutdown(cancel_futures=True)

    def stage_strata(self, strata: Strata, task: StrataTask, progress: Progress) -> Staged:
        """The task's output, loc and weight, where queries can join it."""
        picks = pa.Table.from_batches(self.map_strata(strata, task, progress), task.schema)
        opened = int(from_arrow(picks["opens"]).sum())
        return Staged(self.upload(picks.select(["loc", "weight"])), len(picks), opened)


class Source(ABC):
    """Where rows live. It holds no connection of its own between calls."""

    @abstractmethod
    def snapshot(self, spec: Spec) -> AbstractContextManager[Snapshot]: ...

    @abstractmethod
    def save(self, result: Result, spec: Spec, name: str, weight_column: str | None, overwrite: bool) -> None:
        """Replaces the table `name` atomically, unless `spec` reads from it."""

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that a written result must never replace."""
        return ()

    def check_output(self, path: str) -> None:
        """Refuses a file name before any work is done for it."""
        output.file_format(Path(path))
        output.check_destination(Path(path), self.files)
