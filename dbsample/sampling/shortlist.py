"""Reads a large table once: the few rows that the pilot or the draw will want are set aside for both."""

from dataclasses import replace

import sqlalchemy as sa

from dbsample.methods.base import DrawMethod, PoolMethod
from dbsample.planning import learn
from dbsample.sampling import drawing, pooling
from dbsample.sampling.job import Job
from dbsample.sql import census, draws, thinning
from dbsample.sql.elements import ref
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import PINNED

_LEAST_GAIN = 8  # Rows of the table for each one set aside. Storing a row costs far more than scanning it.


def shortlisted(job: Job) -> Job:
    """A job that gives the same sample, and reads nothing else. Without a key, thinning has to see all copies."""
    rows, pilot, spec = job.rows, learn.pilot_rows(job.total), job.spec
    if not rows.key or spec.unit or spec.replace or job.total < _LEAST_GAIN * max(pilot, job.size or 0):
        return job
    if isinstance(job.method, PoolMethod):
        lots, surplus = pooling.pool_lots(job, job.shares()), pooling.SURPLUS
    elif isinstance(job.method, DrawMethod) and job.method.thins:
        lots, surplus = drawing.lots(job), thinning.SURPLUS
    else:
        return job
    candidates = drawing.candidates(lots, surplus)
    if job.total < _LEAST_GAIN * (pilot + sum(min(lot.members, wanted) for lot, wanted in candidates)):
        return job
    draw = scatter(row_code(rows), spec.seed, draws.THINNING)
    observed = scatter(row_code(rows), 0, thinning.PILOT) < thinning.rate(pilot, job.total)
    # The highest rate needs no join, and usually spares it nearly all rows.
    likely = rows.where(observed | (draw < max(thinning.rate(wanted, lot.members) for lot, wanted in candidates)))
    digest = census.group_digest(rows, job.grouped_by)
    rated = likely.relation.outerjoin(drawing.quotas_table(job, lots, surplus), digest == ref("digest"))
    wanted = sa.select(*rows.carried(), PINNED).select_from(rated).where(observed | (draw < thinning.RATE))
    with job.progress.stage("thin"):
        few = job.snapshot.keep(rows.then(wanted))
    return replace(job, source=few, rows=few, known_plan=job.learned_from(few))
