"""Brings a stored sample up to date, inside the caller's transaction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from dbsample.backends.base import Snapshot
from dbsample.methods.base import DrawMethod
from dbsample.methods.spread import SPREAD
from dbsample.plan import Plan
from dbsample.progress import Progress
from dbsample.sampling import extension, rotation, run
from dbsample.sampling.job import Job, Picks, prepare
from dbsample.sampling.stored import WEIGHT, Stored, Tables
from dbsample.spec import Spec
from dbsample.sql import census, matching, strata
from dbsample.sql.elements import ref, verbatim
from dbsample.sql.rows import Rows

__all__ = ["Renewal", "Tables", "renew"]
State = dict[str, Any]


@dataclass(frozen=True)
class Renewal:
    state: State  # JSON-ready, for the next refresh.
    rebuilt: bool
    changed: bool
    rows_in: int
    rows_out: int
    added: int
    removed: int
    drift: float  # The share of rows that would have to change cell for the cells to be as when the plan was learned.
    summary: run.Summary


def renew(snapshot: Snapshot, spec: Spec, tables: Tables, state: State | None, progress: Progress) -> Renewal:
    """Without a `state` the sample is rebuilt."""
    if not snapshot.steady:
        snapshot.rows = snapshot.keep(snapshot.rows)
    with progress.stage("count"):
        fingerprint = snapshot.one(census.fingerprint(snapshot.rows, snapshot.rows.columns))
        before = snapshot.one(sa.select(sa.func.count().label("n")).select_from(verbatim(tables.sample)))["n"]
    if state and before != state["summary"]["rows_out"]:
        state = None
    if state and fingerprint == state["fingerprint"]:
        summary = state["summary"] | {"seconds": progress.seconds}
        return Renewal(state, False, False, summary["rows_in"], before, 0, 0, state["drift"], summary)

    job = prepare(snapshot, spec, progress)
    stored = Stored(job, tables)
    state = state if state and _still_applies(job, state) else None
    picks, stayed = _update(stored, state, fingerprint, before)
    after = _settle_weights(stored)
    summary = run.summarise(job, picks, after)
    plan = Plan.from_json(state["plan"]) if state else _plan_with_cells(job)
    cells = _cell_shares(job, plan) if plan else []
    drift = float(np.abs(np.subtract(cells, state["cells"])).sum() / 2) if state else 0.0
    learned = state or {"plan": plan and plan.to_json(), "cells": cells, "generation": -1}
    renewed = {"fingerprint": fingerprint, "summary": summary, "drift": drift, "generation": learned["generation"] + 1}
    return Renewal(
        learned | renewed, not state, True, job.source_rows, after, after - stayed, before - stayed, drift, summary
    )


def _still_applies(job: Job, state: State) -> bool:
    """Not if the key or the task is another now, or if a column that was constant has begun to vary."""
    summary = state["summary"]
    if not (job.total and state["plan"] and summary["task"] == job.spec.task):
        return False
    if summary["key"] != [column.name for column in job.source.key]:
        return False
    if job.size is not None:
        return True
    plan = Plan.from_json(state["plan"])
    constant = job.rows.named(name for name, why in plan.ignored.items() if why == "constant")
    if constant and len(job.snapshot.fetch(job.rows.query(job.rows.group(constant)).distinct().limit(2))) > 1:
        return False
    job.known_plan = (plan, np.empty((0, 0)))  # The guarantee of `leader` holds only under one similarity.
    return True


def _update(stored: Stored, state: State | None, fingerprint: State, before: int) -> tuple[Picks | None, int]:
    """Rewrites both tables. Also returns how many rows of the sample stayed."""
    job = stored.job
    own_size = state is not None and job.size is None
    appended = _appended(stored, state["fingerprint"], fingerprint) if state and own_size else None
    identity = matching.tally(stored.sample.relation, job.source.locator)
    earlier = stored.keep(job.source.then(identity)) if before and not appended else None
    if state and own_size:
        extension.extend(stored, appended, before)
        facts = {name: value for name, value in state["summary"].items() if name in ("strata", "similarity")}
        picks: Picks | None = Picks(stored.sample.relation, 0, facts)
    else:
        picks = rotation.rotate(stored, state["generation"]) if state else run.pick(job)
        with job.progress.stage("fetch"):
            stored.remove()
            stored.add(run.picked(job, picks).relation)
    stored.note(appended or job.rows, afresh=not appended)
    if earlier is None:
        return picks, before
    return picks, job.snapshot.one(matching.shared(earlier.query(matching.ITEM, ref("copies")), identity))["members"]


def _appended(stored: Stored, before: State, now: State) -> Rows | None:
    """The new rows, if they account for the whole change."""
    if now["members"] <= before["members"]:
        return None
    new = stored.keep(stored.aged().where(~ref("seen")))
    added = stored.job.snapshot.one(census.fingerprint(new, new.columns))
    return new if all(before[name] + added[name] == now[name] for name in now) else None


def _settle_weights(stored: Stored) -> int:
    """Returns the sample's rows."""
    totals = stored.job.snapshot.one(
        stored.sample.query(sa.func.count().label("n"), sa.func.sum(WEIGHT).label("total"))
    )
    if totals["n"] and (factor := run.weight_factor(stored.job, totals["total"])) != 1:
        stored.scale_weights(factor)
    return int(totals["n"])


def _plan_with_cells(job: Job) -> Plan | None:
    """Drift is measured over the strata tree, also for a method that has no use for one."""
    if isinstance(job.method, DrawMethod) and not job.method.uses_features:
        job = replace(job, method=SPREAD, known_plan=None)
    return job.plan if job.total else None


def _cell_shares(job: Job, plan: Plan) -> list[float]:
    cells = job.rows.query(strata.leaf(job.rows, plan.tree).label("cell")).subquery("cells")
    counted = job.snapshot.fetch(matching.tally(cells, sa.cast(ref("cell"), sa.BigInteger))).to_pydict()
    return list((np.bincount(counted["item"], counted["copies"], len(plan.shares)) / job.total).tolist())
