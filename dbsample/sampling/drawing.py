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
from dbsample.sql.elements import Expression, Query, step


def lots(job: Job) -> list[Lot]:
    return quotas.lots(job.groups, job.shares(), replace=bool(job.spec.replace))


def query(job: Job, order: draws.Order, drawn: Sequence[Lot], carry: Sequence[Expression], surplus: float) -> Query:
    """Takes each lot's quota along `order`, from about `surplus` times as many rows."""
    surplus = max(surplus, thinning.SMALL_POOL / max(1, sum(lot.quota for lot in drawn)))
    numbered = [(number, lot, group) for number, lot in enumerate(drawn) for group in lot.groups]
    table = {
        "digest": [group.digest for _, _, group in numbered],
        "rate": [thinning.rate(surplus * lot.quota + thinning.MARGIN, lot.members) for _, lot, _ in numbered],
        "lot": [number for number, _, _ in numbered],
        "quota": [lot.quota for _, lot, _ in numbered],
        "start_": [draws.start(job.spec.seed, number) for number, _, _ in numbered],
        "weight": [lot.weight for _, lot, _ in numbered],
    }
    uploaded = job.snapshot.upload(to_table({name: np.array(values) for name, values in table.items()}))
    return draws.drawn(job.rows, job.grouped_by, uploaded, order, job.spec.seed, carry)


def picks_query(job: Job, drawn: Sequence[Lot]) -> Query:
    assert isinstance(job.method, DrawMethod)
    order, carry = job.method.order(job.rows, job.plan, job.spec), [job.rows.locator.label("loc")]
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
