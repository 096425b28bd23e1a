"""What the executors run on a partition of sorted strata."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from dbsample.arrays import runs, to_arrow
from dbsample.backends.base import StrataTask


def outputs(task: StrataTask, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (job() for job in task.jobs(batches))


def order_columns(parts: Sequence[str]) -> list[str]:
    return [f"order{place}" for place in range(len(parts) + 1)]


def numbered_outputs(
    task: StrataTask, parts: Sequence[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Adds `order_columns`, which put the output of all partitions in the order of the strata."""
    for key, pieces in runs(batches, parts):
        done = 0
        for batch in outputs(task, pieces):
            order = [*(np.full(len(batch), value) for value in key), done + np.arange(len(batch))]
            done += len(batch)
            yield pa.record_batch([*batch.columns, *map(to_arrow, order)], [*batch.column_names, *order_columns(parts)])
