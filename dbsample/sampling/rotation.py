"""Refreshes a sample of a given size. New rows get their share of it, and as many old picks as that leaves stay."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dbsample.arrays import Array, from_arrow, to_table
from dbsample.methods import spread
from dbsample.methods.base import DrawMethod
from dbsample.planning import groups, quotas
from dbsample.planning.groups import Group
from dbsample.planning.quotas import Lot
from dbsample.sampling import drawing, run
from dbsample.sampling.job import Job, Picks
from dbsample.sampling.stored import Stored
from dbsample.sql import matching
from dbsample.sql.elements import ref
from dbsample.sql.hashing import constant
from dbsample.sql.rows import PINNED, Rows


def rotate(stored: Stored, generation: int) -> Picks | None:
    job = stored.job
    if run.takes_all(job):
        return None
    # With one seed for all refreshes, the same turns of the draw would always be the ones to go.
    job = replace(
        job, spec=replace(job.spec, seed=constant(job.spec.seed, generation)), known_plan=(job.plan, job.pilot)
    )
    kept = _among(job, stored.surviving().where(~PINNED), with_replacement=False)
    new = _among(job, stored.keep(stored.aged().where(~ref("seen"))), bool(job.spec.replace))
    return _redraw(stored, job, kept, new) if isinstance(job.method, DrawMethod) else _choose_around(job, kept, new)


def _among(job: Job, rows: Rows, with_replacement: bool) -> Job:
    plain = rows.then(rows.query(*rows.carried(), PINNED))
    counted = groups.count(job.snapshot, plain, job.by, job.classes)
    return replace(job, rows=plain, groups=counted, spec=replace(job.spec, replace=with_replacement))


def _within(job: Job, lots: Sequence[Lot], quotas: Sequence[int] | Array) -> list[Lot]:
    """The same lots, with the same weights, among the job's rows."""
    by_digest = {group.digest: group for group in job.groups}
    found = [[by_digest[group.digest] for group in lot.groups if group.digest in by_digest] for lot in lots]
    return [replace(lot, groups=here, quota=int(quota)) for lot, here, quota in zip(lots, found, quotas, strict=True)]


def _members(job: Job, lots: Sequence[Lot]) -> Array:
    return np.array([lot.members for lot in _within(job, lots, [0] * len(lots))])


def _draw(job: Job, lots: Sequence[Lot]) -> dict[str, Array]:
    if not any(lot.quota for lot in lots):
        return {"loc": np.zeros(0, np.int64), "weight": np.zeros(0)}
    found = job.snapshot.fetch(drawing.picks_query(job, [lot for lot in lots if lot.quota]))
    return {name: from_arrow(found[name]) for name in ("loc", "weight")}


def _redraw(stored: Stored, job: Job, kept: Job, new: Job) -> Picks:
    """Every row of a lot keeps the same chance of being in the sample, however long it has been in the table."""
    lots = drawing.lots(job)
    wanted, members, fresh = np.array([lot.quota for lot in lots]), _members(job, lots), _members(new, lots)
    luck = np.random.default_rng(job.spec.seed).integers(members)
    arriving = (wanted * fresh + luck) // members
    staying = np.minimum(wanted - arriving, _members(kept, lots))
    parts = [_draw(kept, _within(kept, lots, staying)), _draw(new, _within(new, lots, arriving))]
    if (vacant := wanted - arriving - staying).any():
        passed_over = matching.flagged(stored.aged(), job.rows.locator, stored.held(), "held", "seen")
        eligible = ref("seen") if job.spec.replace else ref("seen") & (PINNED | ~ref("held"))
        rest = _among(job, passed_over.where(eligible), bool(job.spec.replace))
        parts.append(_draw(rest, _within(rest, lots, vacant)))
    picks = to_table({name: np.concatenate([part[name] for part in parts]) for name in ("loc", "weight")})
    return Picks(job.snapshot.upload(picks), len(picks), drawing.facts(job, lots))


def _choose_around(job: Job, kept: Job, new: Job) -> Picks | None:
    """The method fills the vacancies itself, with the rows that stay pinned."""
    staying = []
    held = {part[0].by: part for part in quotas.parts(kept.groups)}
    fresh = Counter[object]()
    for group in new.groups:
        fresh[group.by] += group.members
    for part, share in zip(quotas.parts(job.groups), job.shares(), strict=True):
        old = held.get(part[0].by, [])
        room = _room(part, old, int(share), fresh[part[0].by])
        staying += quotas.lots(old, np.array([room])) if old and room > 0 else []
    drawer = replace(kept, method=replace(spread.SPREAD, by_class=bool(job.classes)))
    listed = matching.tally(job.snapshot.upload(to_table(_draw(drawer, staying))), ref("loc"))
    marked = matching.flagged(job.rows, job.rows.locator, listed, "held")
    pinned = replace(
        marked.then(marked.query(*marked.carried(), (PINNED | ref("held")).label("pinned"))), has_pins=True
    )
    around = _among(job, pinned, with_replacement=False)
    around.fixed_shares = job.shares()
    return run.pick(around)


def _room(part: Sequence[Group], held: Sequence[Group], share: int, fresh: int) -> int:
    """How many old picks of one `by` group can stay."""
    labels = {group.label for group in part}
    missing = len(labels - {group.label for group in held} - {group.label for group in part if group.pinned})
    arriving = max(missing, math.ceil(share * fresh / sum(group.members for group in part)))
    pinned = sum(group.members for group in part if group.pinned)
    # A class's only pick is not given up for the sake of rotation.
    return min(
        sum(group.members for group in held), max(share - pinned - arriving, min(len(held), share - pinned - missing))
    )
