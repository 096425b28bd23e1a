"""The best training set of a given size, as judged by a model fitted on the pool."""

import numpy as np

from dbsample.arrays import Array
from dbsample.methods.base import Candidates, PoolMethod
from dbsample.spec import Spec


def _pool_rows(size: int) -> int:
    from dbsample import teaching

    return teaching.pool_rows(size)


def _choose(candidates: Candidates, quotas: Array, spec: Spec) -> Array:
    from dbsample import teaching

    pool = teaching.Pool(
        values=np.ascontiguousarray(candidates.values.T),
        symbolic=candidates.symbolic,
        labels=candidates.labels,
        classify=candidates.classify,
        weights=candidates.weights,
        groups=candidates.parts,
        pinned=candidates.pinned,
    )
    return teaching.choose(pool, quotas, spec.seed)


GUIDED = PoolMethod(name="guided", pool_rows=_pool_rows, choose=_choose, size="given", target="required")
