"""Runs a method on each stratum of a block."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, lengths, matrix, to_batch
from dbsample.errors import UsageError
from dbsample.methods.base import Stratum
from dbsample.plan import Feature, Plan
from dbsample.sampling.cutting import Block, blocks, starts
from dbsample.sql.strata import Layout

_CACHED_ROWS = 256


@dataclass(frozen=True)
class Representing:
    """Gives loc and weight for each representative. `detailed` adds what is needed to compare them again."""

    plan: Plan
    layout: Layout
    represent: Callable[[Stratum], Array]
    detailed: bool = False

    @property
    def schema(self) -> pa.Schema:
        whole = ["loc", "opens", *["part", "pinned"] * self.detailed]
        fields = [(name, pa.int64()) for name in whole] + [("weight", pa.float64())]
        features = [(n, pa.list_(pa.float32()) if f.length else pa.float64()) for n, f in self.plan.compared().items()]
        return pa.schema(fields + [("reach", pa.float64()), *features] * self.detailed)

    def jobs(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Callable[[], pa.RecordBatch]]:
        return (partial(self._run, block) for block in blocks(batches, self.layout))

    def _run(self, block: Block) -> pa.RecordBatch:
        owners, opens, reach = (np.zeros(len(block["loc"]), kind) for kind in (np.int64, np.int64, float))
        for start, stratum in strata(block, self.plan, self.layout):
            found = self.represent(stratum)
            owners[start : start + len(found)] = start + found
            opens[start + found[0]] = 1
            if self.detailed:
                reach[start : start + len(found)] = _reach(stratum, found)
        weights = np.bincount(owners, block["count"], len(owners))
        kept = np.flatnonzero(weights)
        whole = {name: block.get(name, np.zeros_like(owners)).astype(np.int64) for name in ("loc", "part", "pinned")}
        columns = block | whole | {"opens": opens, "weight": weights, "reach": reach}
        return to_batch({name: columns[name][kept] for name in self.schema.names})


def _reach(stratum: Stratum, owners: Array) -> Array:
    """For each representative, the distance to the farthest point that it represents."""
    from dbsample.kernels.similarity import paired

    reach = np.zeros(len(owners))
    np.maximum.at(reach, owners, paired(stratum.points, owners, stratum.weights))
    return np.sqrt(reach)


def units_of(vectors: Array, feature: Feature) -> Array:
    from dbsample.kernels.vectors import FINE, units

    if others := lengths(vectors) - {feature.length}:
        raise UsageError(
            f"{feature.name!r} has vectors of {feature.length} elements, and also of {min(others)}. "
            "Leave those rows out with where, or the column with exclude."
        )
    found = np.empty((len(vectors), feature.length + 1), np.float32)
    for start in range(0, len(vectors), _CACHED_ROWS):
        found[start : start + _CACHED_ROWS] = units(matrix(vectors[start : start + _CACHED_ROWS], feature.length), FINE)
    return found


def values_of(block: Block, features: Mapping[str, Feature]) -> Array:
    """Unscaled, a feature to a row, and a vector to several."""
    rows = [units_of(block[name], f).T if f.length else block[name][None] for name, f in features.items()]
    return np.concatenate(rows, out=np.empty((sum(map(len, rows)), rows[0].shape[1])))


def points_of(block: Block, plan: Plan, first: Mapping[str, Feature] | None = None) -> Array:
    """The columns f0, f1... as the kernels compare them, or only the `first` in that order."""
    from dbsample.kernels.similarity import scaled

    values = values_of(block, first or plan.compared())
    return scaled(values, plan.spans()[: len(values)])


def strata(block: Block, plan: Plan, layout: Layout) -> Iterator[tuple[int, Stratum]]:
    """Each stratum, and where it starts in the block."""
    count, weights, points = len(block["loc"]), plan.weights(), points_of(block, plan)
    labels = np.unique(block["label"], return_inverse=True)[1] if "label" in block else np.zeros(count, np.int64)
    pinned = np.array(block.get("pinned", np.zeros(count, bool)))
    working_sets = np.array(block.get("working_set", np.zeros(count, np.int64)))
    for start, stop in pairwise([*starts(block, layout).tolist(), count]):
        rows = slice(start, stop)
        yield (
            start,
            Stratum(
                points=np.ascontiguousarray(points[:, rows]),
                weights=weights,
                counts=block["count"][rows],
                labels=labels[rows],
                pinned=pinned[rows],
                working_sets=working_sets[rows],
                part=int(block["part"][start]) if "part" in block else 0,
                identity=(int(block["cell"][start]), int(block["place"][start])),
            ),
        )
