"""The best training set of a given size, as judged by a model fitted on the pool."""

import numpy as np

from dbsample.arrays import Array
from dbsample.methods.base import Candidates, PoolMethod
from dbsample.spec import Spec

_COMPONENTS = 32
_JUDGED_ROWS = 2048


def pool_rows(size: int) -> int:
    return max(min(max(30 * size, 40_000), 80_000), 5 * size)


def _plain(candidates: Candidates) -> Array:
    """The values, with each vector as its leading principal components."""
    plain, *vectors = np.split(candidates.values, np.flatnonzero(candidates.plan.weights() < 0))
    return np.vstack([plain, *map(_components, vectors)])


def _components(units: Array) -> Array:
    from dbsample.kernels.vectors import principal_axes

    present, vectors = np.flatnonzero(units[0] == 0), units[1:]
    judged = present[:: len(present) // _JUDGED_ROWS + 1] if len(present) else [0]
    axes = principal_axes(np.ascontiguousarray(vectors[:, judged].T), min(_COMPONENTS, len(vectors)))
    return np.where(units[0] == 0, axes @ vectors, np.nan)


def _choose(candidates: Candidates, quotas: Array, spec: Spec) -> Array:
    from dbsample import teaching

    values = _plain(candidates)
    pool = teaching.Pool(
        values=np.ascontiguousarray(values.T),
        symbolic=np.append(candidates.symbolic, np.zeros(len(values), bool))[: len(values)],
        labels=candidates.labels,
        classify=candidates.classify,
        weights=candidates.weights,
        groups=candidates.parts,
        pinned=candidates.pinned,
    )
    return teaching.choose(pool, quotas, spec.seed)


GUIDED = PoolMethod(name="guided", pool_rows=pool_rows, choose=_choose, size="given", target="required")
