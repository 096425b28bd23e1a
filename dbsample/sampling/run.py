"""From a job to its rows and its summary."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from dbsample.backends.base import Snapshot
from dbsample.backends.result import Result
from dbsample.errors import SourceError, UsageError
from dbsample.methods.base import DrawMethod, PoolMethod
from dbsample.progress import Progress
from dbsample.sampling import covering, drawing, pooling, streaming
from dbsample.sampling.job import Job, Picks, prepare
from dbsample.sampling.shortlist import shortlisted
from dbsample.spec import Spec
from dbsample.sql import census
from dbsample.sql import picks as picks_sql

Summary = dict[str, Any]


def run(snapshot: Snapshot, spec: Spec, progress: Progress) -> tuple[Job, Result, Summary]:
    with repeatable(snapshot):
        job = shortlisted(prepare(snapshot, spec, progress))
        return job, *finish(job, pick(job))


@contextmanager
def repeatable(snapshot: Snapshot) -> Iterator[None]:
    """Fails if the reads within did not all see the same rows."""
    before = _fingerprint(snapshot)
    try:
        yield
    except (ValueError, IndexError):  # Rows that shift can make a sound call look wrong.
        if _fingerprint(snapshot) == before:
            raise
        raise _changed() from None
    if _fingerprint(snapshot) != before:
        raise _changed()


def takes_all(job: Job) -> bool:
    if job.total and (job.spec.replace or isinstance(job.spec.allocation, dict)):
        return False
    return job.total <= (job.size or 1)


def pick(job: Job) -> Picks | None:
    """None stands for all rows."""
    if takes_all(job):
        return None
    if isinstance(job.method, DrawMethod):
        return drawing.pick(job, drawing.lots(job))
    require_features(job)
    if isinstance(job.method, PoolMethod):
        return pooling.pick(job)
    return covering.pick(job) if job.spec.sized else streaming.pick(job)


def require_features(job: Job) -> None:
    if not job.plan.features:
        reasons = "; ".join(f"{name!r}: {why}" for name, why in list(job.plan.ignored.items())[:20])
        raise UsageError(
            f"The method {job.method.name} needs a feature to compare rows by, and no column is usable ({reasons}). "
            "Name some in features, or use the method random."
        )


def finish(job: Job, picks: Picks | None) -> tuple[Result, Summary]:
    with job.progress.stage("fetch"):
        result = job.snapshot.result(picked(job, picks))
    if picks and not job.spec.unit and len(result) != picks.count:
        raise _changed()
    if len(result) and (factor := weight_factor(job, result.total_weight())) != 1:
        result.scale_weights(factor)
    return result, summarise(job, picks, len(result))


def weight_factor(job: Job, total: float) -> float:
    """Where some rows have no pick to stand for them, or entities differ in size, the other picks make up for it."""
    left_out = isinstance(job.spec.allocation, dict) and 0 in job.spec.allocation.values()
    return 1.0 if left_out or math.isclose(total, job.source_rows, rel_tol=1e-10) else job.source_rows / total


def picked(job: Job, picks: Picks | None) -> picks_sql.Picked:
    if picks is None:
        return picks_sql.everything(job.source if job.spec.unit else job.rows)
    if job.spec.unit:
        entity = replace(job.source, key=job.rows.key, positioned=False).locator
        return picks_sql.members(job.source, entity, picks.relation)
    return picks_sql.picked(job.source, picks.relation, with_repeats=bool(job.spec.replace))


def summarise(job: Job, picks: Picks | None, rows_out: int | None) -> Summary:
    plan = job.plan if job.total else None
    summary = {
        "method": job.method.name,
        "rows_in": job.source_rows,
        "rows_out": rows_out,
        "target": job.spec.target,
        "task": job.spec.task,
        "key": [column.name for column in job.source.key],
        "seed": job.spec.seed,
        "features": [feature.name for feature in plan.features] if plan else [],
        "relevance": {feature.name: feature.weight for feature in plan.features} if plan else {},
        "ignored": dict(plan.ignored) if plan else {},
        "strata": int(job.total > 0),
        "unbiased": picks is None and job.total == job.source_rows and not isinstance(job.method, PoolMethod),
    }
    if job.spec.unit:
        summary |= {"entities_in": job.total, "entities_out": picks.count if picks else job.total}
    if isinstance(job.method, PoolMethod):
        summary["rows_without_target"] = job.source_rows - job.total
    if "threshold" in job.method.options:
        summary["similarity"] = 1.0
    seconds = {stage: round(spent, 4) for stage, spent in job.progress.seconds.items()}
    return summary | (picks.facts if picks else {}) | {"seconds": seconds}


def _fingerprint(snapshot: Snapshot) -> dict[str, Any] | None:
    rows = snapshot.rows
    return None if snapshot.steady else snapshot.one(census.fingerprint(rows, rows.key or rows.columns))


def _changed() -> SourceError:
    return SourceError(
        "The source gave different rows on two reads, as happens with random() or a LIMIT without ORDER BY. "
        "Make it repeatable, or store its result in a table and sample that."
    )
