"""Runs the methods that work on one stratum at a time."""

from dbsample.methods.base import StratumMethod
from dbsample.sampling.blocks import Representing
from dbsample.sampling.job import Job, Picks
from dbsample.sql.strata import Layout, Strata, strata


def layout(job: Job) -> Layout:
    assert isinstance(job.method, StratumMethod)
    size = min(job.spec.stratum_size, job.total)
    return Layout(
        stratum_size=size,
        working_sets=job.spec.working_sets or 1,
        label=job.target if job.method.target == "classes" else None,
        by=job.by,
        merge_copies=not job.spec.sized,
        labels_apart=job.method.labels_apart,
    )


def query(job: Job) -> Strata:
    return strata(job.rows, job.plan, layout(job), job.spec.seed)


def pick(job: Job) -> Picks:
    assert isinstance(job.method, StratumMethod)
    represent, spec = job.method.represent, job.spec  # The task is sent to a cluster without the job.
    task = Representing(job.plan, layout(job), lambda stratum: represent(stratum, spec))
    with job.progress.stage("strata", job.total):
        staged = job.snapshot.stage_strata(query(job), task, job.progress)
    facts = {"strata": staged.strata} | ({} if job.spec.threshold is None else {"similarity": job.spec.threshold})
    return Picks(staged.picks, staged.rows, facts)
