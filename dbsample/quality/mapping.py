"""Streams every row of a source past the kept rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, columns_of, to_arrow
from dbsample.backends.transfer import Transfer
from dbsample.columns import Column, Kind
from dbsample.quality.neighbours import Neighbours
from dbsample.sampling.blocks import points_of
from dbsample.sampling.job import Job
from dbsample.sql import strata
from dbsample.sql.elements import names, numbered
from dbsample.sql.picks import Picked
from dbsample.sql.rows import raw

_NAME_BYTES = 60  # Every engine holds a name this long, with room for a number.


@dataclass
class Tally:
    rows: int = 0
    certain: int = 0
    least: float = 1.0
    total: float = 0.0


class Mapping:
    """A row is named by its key, or by all its values. `columns` are those names, and what is found for them."""

    def __init__(self, job: Job, picked: Picked, transfer: Transfer, promised: float, exact: bool) -> None:
        self._job, self.tally, rows = job, Tally(), job.source
        # A key that was only found in today's rows must not decide the columns of an output.
        naming = (rows.key if job.spec.key or job.snapshot.rows.key else ()) or rows.columns
        self.columns = _columns(naming)
        self._sent = numbered("sent", [transfer.sent(column) for column in naming])
        self._measured = strata.measured(rows, job.plan, None)
        kept = job.snapshot.fetch(picked.query(*self._sent, *self._measured))
        self.kept = len(kept)
        self._kept = [column.combine_chunks() for column in kept.select(names(self._sent)).columns]
        self._neighbours = Neighbours(*self._points(kept), job.plan, promised, exact)
        types = [column.type for column in self._kept] * 2 + [pa.int64(), pa.float64()]
        self.schema = pa.schema(zip(names(list(map(raw, self.columns))), types, strict=True))

    def batches(self) -> Iterator[pa.RecordBatch]:
        job = self._job
        batches = job.snapshot.counted(job.source.query(*self._sent, *self._measured), job.progress)
        searches = (partial(self._searched, batch) for batch in batches)
        return starmap(self._mapped, job.snapshot.overlapped(searches))

    def _searched(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, Array, Array, Array]:
        return batch, *self._neighbours.nearest(*self._points(batch))

    def _points(self, rows: pa.Table | pa.RecordBatch) -> tuple[Array, Array]:
        block = columns_of(rows.select(names(self._measured)))
        return block["loc"], points_of(block, self._job.plan)

    def _mapped(self, batch: pa.RecordBatch, found: Array, similarity: Array, certain: Array) -> pa.RecordBatch:
        self.tally.rows += len(batch)
        self.tally.certain += int(np.count_nonzero(certain))
        self.tally.least = min(self.tally.least, float(similarity.min()))
        self.tally.total += float(similarity.sum())
        places = to_arrow(found)
        columns = [*batch.select(names(self._sent)).columns, *(column.take(places) for column in self._kept)]
        return pa.RecordBatch.from_arrays([*columns, places, to_arrow(similarity)], schema=self.schema)


def _columns(naming: tuple[Column, ...]) -> list[Column]:
    """An added column whose name is taken gets a number."""
    added = [replace(column, name=f"representative_{column.name}") for column in naming]
    added += [Column(0, "sample_row", Kind.INTEGER, "bigint"), Column(0, "similarity", Kind.FLOAT, "double precision")]
    columns = [replace(column, index=place) for place, column in enumerate(naming)]
    taken = {column.name.casefold() for column in naming}
    for column in added:
        stem = column.name.encode()[:_NAME_BYTES].decode(errors="ignore")
        choices = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
        name = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(name.casefold())
        columns.append(replace(column, index=len(columns), name=name))
    return columns
