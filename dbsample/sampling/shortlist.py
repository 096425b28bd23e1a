"""Reads a large table once: the few rows that the pilot or the draw will want are set aside for both."""

from dataclasses import replace

from dbsample.methods.base import DrawMethod, PoolMethod
from dbsample.planning import learn
from dbsample.sampling import drawing, pooling
from dbsample.sampling.job import Job
from dbsample.sql import census, thinning

_LEAST_GAIN = 6  # Rows of the table for each one set aside. Storing a row costs far more than scanning it.


def shortlisted(job: Job) -> Job:
    """A job that gives the same sample, and reads nothing else."""
    pilot, spec = learn.pilot_rows(job.total), job.spec
    if spec.unit or spec.replace or job.total < _LEAST_GAIN * max(pilot, job.size or 0):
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
    group, rates = census.group_digest(job.rows, job.grouped_by), drawing.quotas_table(job, lots, surplus)
    highest = max(thinning.rate(wanted, lot.members) for lot, wanted in candidates)
    wanted = thinning.shortlist(job.rows, group, rates, highest, spec.seed, thinning.rate(pilot, job.total))
    with job.progress.stage("thin"):
        few = job.snapshot.keep(wanted)
    # Without a temporary table, each read would make the list again.
    return job if few is wanted else replace(job, source=few, rows=few, known_plan=job.learned_from(few))
