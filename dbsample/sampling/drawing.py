"""Runs the methods that are wholly SQL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dbsample.arrays import to_table
from dbsample.methods.base import DrawMethod
from dbsample.planning import quotas
from dbsample.planning.quotas import Lot
from dbsample.sampling.job import Job, Picks
from dbsample.sql import draws, thinning
from dbsample.sql.elements import Expression, Query, Relation, step


def lots(job: Job) -> list[Lot]:
    return quotas.lots(job.groups, job.shares(), replace=bool(job.spec.replace))


def candidates(drawn: Sequence[Lot], surplus: float) -> list[tuple[Lot, float]]:
    """Each lot, and the rows that it is thinned to: about `surplus` times its quota."""
    surplus = max(surplus, thinning.SMALL_POOL / max(1, sum(lot.quota for lot in drawn)))
    return [(lot, surplus * lot.quota + thinning.MARGIN) for lot in drawn]


def quotas_table(job: Job, drawn: Sequence[Lot], surplus: float) -> Relation:
    """The relation that `draws.drawn` takes."""
    found = [
        (g.digest, thinning.rate(rows, lot.members), number, lot.quota, draws.start(job.spec.seed, number), lot.weight)
        for number, (lot, rows) in enumerate(candidates(drawn, surplus))
        for g in lot.groups
    ]
    columns = zip(("digest", "rate", "lot", "quota", "start_", "weight"), zip(*found, strict=True), strict=True)
    return job.snapshot.upload(to_table({name: np.array(values) for name, values in columns}))


def query(job: Job, order: draws.Order, drawn: Sequence[Lot], carry: Sequence[Expression], surplus: float) -> Query:
    """Takes each lot's quota along `order`."""
    return draws.drawn(job.rows, job.grouped_by, quotas_table(job, drawn, surplus), order, job.spec.seed, carry)


def picks_query(job: Job, drawn: Sequence[Lot]) -> Query:
    assert isinstance(job.method, DrawMethod)
    order, carry = job.method.ordering(job.rows, job.plan, job.spec), [job.rows.locator.label("loc")]
    if not job.spec.replace:
        return query(job, order, drawn, carry, thinning.SURPLUS)
    # Which draws meet the same row does not depend on the data. SQL draws that many distinct rows.
    rng = np.random.default_rng(job.spec.seed)
    met = [np.arange(lot.quota) if lot.pinned else rng.integers(lot.members, size=lot.quota) for lot in drawn]
    turns = [np.unique(rows, return_inverse=True)[1] for rows in met]
    distinct = [
        Lot(lot.groups, int(turn.max()) + 1, lot.part, lot.weight) for lot, turn in zip(drawn, turns, strict=True)
    ]
    repeats = {"of_lot": np.repeat(np.arange(len(drawn)), list(map(len, turns))), "of_turn": np.concatenate(turns)}
    return draws.repeated(query(job, order, distinct, carry, thinning.SURPLUS), job.snapshot.upload(to_table(repeats)))


def pick(job: Job, drawn: Sequence[Lot]) -> Picks:
    return Picks(step(picks_query(job, drawn), "picks"), sum(lot.quota for lot in drawn), facts(job, drawn))


def facts(job: Job, drawn: Sequence[Lot]) -> dict[str, Any]:
    return {"strata": len(job.plan.shares), "unbiased": sum(lot.members for lot in drawn) == job.total}
