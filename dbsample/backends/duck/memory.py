"""Files and frames, read through an in-memory DuckDB. A query calls them `source`."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dbsample.backends import catalog
from dbsample.backends.base import Snapshot, Source
from dbsample.backends.duck.connection import Connection, opened, translated
from dbsample.backends.duck.snapshot import DIALECT, DuckSnapshot, describe
from dbsample.backends.result import Result
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading
from dbsample.spec import Spec

SOURCE = "source"


class InMemory(Source):
    @abstractmethod
    def load(self, connection: Connection, spec: Spec) -> None:
        """Makes the table or view SOURCE."""

    def reader(self, connection: Connection, spec: Spec, cleanup: ExitStack) -> Snapshot:
        origin = catalog.subquery(spec.query) if spec.query else SOURCE
        snapshot = DuckSnapshot(connection, spec, cleanup)
        snapshot.read(origin, describe(connection, origin), stored=not spec.query)
        return snapshot

    @contextmanager
    def snapshot(self, spec: Spec) -> Iterator[Snapshot]:
        if spec.table:
            raise UsageError("table does not apply to a file or a frame, which is one table already.")
        with opened(None, spec.threads) as connection, translated(SourceError, "read the source"), ExitStack() as stack:
            self.load(connection, spec)
            yield self.reader(connection, spec, stack)

    def save(self, result: Result, spec: Spec, name: str, weight_column: str | None, overwrite: bool) -> None:
        raise UsageError("A file or a frame has no database to save a table in. Use write (--output) instead.")


class Files(InMemory):
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = tuple(paths)

    @property
    def files(self) -> tuple[Path, ...]:
        return self._paths

    def load(self, connection: Connection, spec: Spec) -> None:
        if not all(map(is_parquet, self._paths)):
            from dbsample.backends import files

            files.load(connection, list(self._paths), spec.reading, SOURCE)
            return
        if spec.reading != Reading():
            raise UsageError("Options for reading CSV and Excel files do not apply to Parquet.")
        patterns = ("".join(f"[{c}]" if c in "*?[" else c for c in str(path)) for path in self._paths)
        listed = ", ".join(map(DIALECT.string, patterns))
        # Folders such as year=2020 are columns of a set of files, but not of one file that happens to lie there.
        hive = "" if len(self._paths) > 1 else ", hive_partitioning = false"
        connection.execute(f"CREATE VIEW {SOURCE} AS FROM read_parquet([{listed}], union_by_name = true{hive})")


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".parquet", ".pq"):
        return True
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"
