"""`leader` with a threshold on a vector. Strata would part too many near-duplicates, so all rows form one stream."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, columns_of, runs, to_batch
from dbsample.plan import Plan
from dbsample.sampling.blocks import points_of, units_of

_CHUNK_VALUES = 2**25
_FEWEST_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Searching:
    """Gives loc and weight for each leader. A `by` group is one stratum."""

    plan: Plan
    threshold: float
    rows: int
    threads: int

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([("loc", pa.int64()), ("opens", pa.int64()), ("weight", pa.float64())])

    def jobs(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Callable[[], pa.RecordBatch]]:
        """The work cannot wait for a thread, as it has to keep up with the stream."""
        from threadpoolctl import threadpool_limits

        # The products are small. BLAS's own threads gain little on them, and lose much on a busy machine.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(self.threads) as threads:
            for _, pieces in runs(batches, ["part"]):
                yield partial(to_batch, self._leaders(pieces, threads))

    def _leaders(self, pieces: Iterable[pa.RecordBatch], threads: Executor) -> dict[str, Array]:
        from dbsample.kernels.lists import Leaders, Points

        *others, (name, searched) = self.plan.compared().items()
        size = max(_FEWEST_CHUNK_ROWS, _CHUNK_VALUES // searched.length)
        leaders, locators, weights = None, [], np.zeros(0)
        for chunk in _chunks(pieces, size):
            rest = points_of(chunk, self.plan, dict(others)) if others else np.empty((0, len(chunk["loc"])))
            points, count = Points(units_of(chunk[name], searched), rest), len(chunk["loc"])
            rows = count if count < size else max(count, self.rows)
            leaders = leaders or Leaders(points, rows, self.plan.weights(), self.threshold)
            owners, new = leaders.follow(points, chunk.get("pinned", np.zeros(count, bool)), threads)
            locators.append(chunk["loc"][new])
            weights = np.append(weights, np.zeros(len(new)))
            np.add.at(weights, owners, 1.0)
        opens = (np.arange(len(weights)) == 0).astype(np.int64)
        return {"loc": np.concatenate(locators), "opens": opens, "weight": weights}


def _chunks(pieces: Iterable[pa.RecordBatch], size: int) -> Iterator[dict[str, Array]]:
    """The leaders depend on where chunks end, which must not be left to the engine."""
    waiting: list[pa.RecordBatch] = []
    for piece in pieces:
        waiting.append(piece)
        while sum(map(len, waiting)) >= size:
            table = pa.Table.from_batches(waiting)
            waiting = table.slice(size).to_batches()
            yield columns_of(table.slice(0, size))
    if any(map(len, waiting)):
        yield columns_of(pa.Table.from_batches(waiting))
