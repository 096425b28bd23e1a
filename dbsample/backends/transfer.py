"""Moves more rows than fit in memory out of a source and into a file or a table, with their values unchanged."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from dbsample.backends import output
from dbsample.columns import Column
from dbsample.errors import OutputError
from dbsample.spec import Spec
from dbsample.sql.elements import Expression


@dataclass
class Spool:
    """Batches on disk. A source cannot be written to while it is read."""

    path: Path
    columns: Sequence[Column]
    rows: int = 0

    def fill(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> None:
        try:
            with pa.ipc.new_stream(str(self.path), schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
                    self.rows += len(batch)
        except OSError as error:
            raise OutputError(f"Cannot write a temporary file: {error}. Point TMPDIR at a disk with room.") from error

    def read(self) -> pa.RecordBatchReader:
        return pa.ipc.open_stream(pa.OSFile(str(self.path)))


class Transfer(ABC):
    @abstractmethod
    def sent(self, column: Column) -> Expression:
        """The column in the form in which its engine takes it back unchanged."""

    @abstractmethod
    def save(self, spool: Spool, spec: Spec, name: str, overwrite: bool) -> None:
        """As `Source.save`."""

    def decoded(self, spool: Spool) -> pa.RecordBatchReader:
        """With the types that a sample's columns have."""
        return spool.read()

    def write(self, spool: Spool, path: Path, keep: Sequence[Path]) -> None:
        rows = _Stream(self.decoded(spool), [column.name for column in spool.columns], spool.rows)
        with output.replacing(path, keep) as draft:
            output.copy(rows, draft, output.file_format(path))


@dataclass(frozen=True)
class _Stream:
    """As much of a table as writing one needs."""

    reader: pa.RecordBatchReader
    column_names: list[str]
    rows: int

    def __len__(self) -> int:
        return self.rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        schema = pa.schema(zip(self.column_names, self.reader.schema.types, strict=True))
        return pa.RecordBatchReader.from_batches(schema, self._renamed()).__arrow_c_stream__(requested_schema)

    def _renamed(self) -> Iterator[pa.RecordBatch]:
        return (batch.rename_columns(self.column_names) for batch in self.reader)
