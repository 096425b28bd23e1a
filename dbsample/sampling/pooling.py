"""Runs the methods that choose in Python from a pool drawn in SQL."""

from collections.abc import Sequence

import numpy as np

from dbsample.arrays import Array, columns_of, to_table
from dbsample.methods import spread
from dbsample.methods.base import Candidates, PoolMethod
from dbsample.planning import quotas
from dbsample.planning.quotas import Lot
from dbsample.sampling import drawing
from dbsample.sampling.blocks import values_of
from dbsample.sampling.job import Job, Picks
from dbsample.sql import draws, strata
from dbsample.sql.elements import Query

SURPLUS = 2
_RARE_SHARE = 4  # A class is drawn whole while it has under a quarter of an equal share of the pool.


def pool_lots(job: Job, shares: Array) -> list[Lot]:
    assert isinstance(job.method, PoolMethod)
    members = np.array([sum(group.members for group in part) for part in quotas.parts(job.groups)])
    wanted = job.method.pool_rows(int(shares.sum()))
    sizes = np.minimum(members, np.ceil(shares * max(1.0, wanted / shares.sum())).astype(np.int64))
    return quotas.lots(job.groups, sizes, class_floor=wanted // (_RARE_SHARE * len(job.groups)))


def pool_query(job: Job, drawn: Sequence[Lot]) -> Query:
    order, carry = spread.order(job.rows, job.plan, job.spec), strata.measured(job.rows, job.plan, job.target)
    return draws.in_turn(drawing.query(job, order, drawn, carry, SURPLUS))


def pick(job: Job) -> Picks:
    assert isinstance(job.method, PoolMethod)
    wanted = job.shares()
    drawn = pool_lots(job, wanted)
    query = pool_query(job, drawn)
    with job.progress.stage("pool"):
        pool = columns_of(job.snapshot.fetch(query))
    pinned, parts = (np.array([getattr(lot, name) for lot in drawn])[pool["lot"]] for name in ("pinned", "part"))
    left = wanted - np.bincount(parts[pinned], minlength=len(wanted))
    taught = np.flatnonzero(np.isfinite(pool["label"]))  # Only a pinned row can lack its label.
    chosen = np.flatnonzero(pinned)
    if left.any():
        with job.progress.stage("choose"):
            candidates = _candidates(
                job, {name: values[taught] for name, values in pool.items()}, parts[taught], pinned[taught]
            )
            chosen = np.concatenate([chosen, taught[job.method.choose(candidates, left, job.spec)]])
    picks = {"loc": pool["loc"][chosen], "weight": np.ones(len(chosen))}
    facts = {"strata": len(job.plan.shares), "pool": len(pinned)}
    return Picks(job.snapshot.upload(to_table(picks)), len(chosen), facts)


def _candidates(job: Job, pool: dict[str, Array], parts: Array, pinned: Array) -> Candidates:
    features = job.plan.compared()
    symbols = {name: _codes(pool[name]) for name, f in features.items() if job.rows.column(f.name).symbolic}
    values = values_of(pool | symbols, features)
    symbolic = np.array([name in symbols for name, f in features.items() for _ in range(f.length + 1)])
    classify = job.spec.task == "classification"
    labels = _codes(pool["label"]).astype(np.int64) if classify else pool["label"]
    return Candidates(values + 0.0, symbolic, job.plan, labels, classify, pool["weight"], parts, pinned)


def _codes(hashes: Array) -> Array:
    """Numbers the symbols as they first appear: their hashes differ from engine to engine."""
    present = ~np.isnan(hashes)
    _, firsts, inverse = np.unique(hashes[present], return_index=True, return_inverse=True)
    codes = np.full(len(hashes), np.nan)
    codes[present] = np.argsort(np.argsort(firsts))[inverse]
    return codes
