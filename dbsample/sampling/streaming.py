"""Runs the methods that work on one stratum at a time."""

from dbsample.backends.base import StrataTask
from dbsample.methods.base import StratumMethod
from dbsample.sampling.blocks import Representing
from dbsample.sampling.job import Job, Picks
from dbsample.sampling.searching import Searching
from dbsample.sql.strata import Layout, Strata, shuffled, strata


def layout(job: Job) -> Layout:
    assert isinstance(job.method, StratumMethod)
    features = tuple(f"f{place}" for place in range(len(job.plan.features)))
    return Layout(
        stratum_size=min(job.spec.stratum_size, job.total),
        compared=features + ("label",) * job.method.labels_apart,
        sorted_by=job.plan.sorted_by if job.rows.key else None,  # Without a key, all columns have to break ties.
        working_sets=job.spec.working_sets or 1,
        label=job.target if job.method.target == "classes" else None,
        by=job.by,
        merge_copies=not job.spec.sized,
    )


def query(job: Job) -> Strata:
    if job.plan.searches(job.spec.threshold):
        return shuffled(job.rows, job.plan, job.by, job.spec.seed)
    return strata(job.rows, job.plan, layout(job), job.spec.seed)


def _task(job: Job) -> StrataTask:
    assert isinstance(job.method, StratumMethod)
    represent, spec = job.method.represent, job.spec  # The task is sent to a cluster without the job.
    if spec.threshold is not None and job.plan.searches(spec.threshold):
        return Searching(job.plan, spec.threshold, job.total, job.snapshot.threads)
    return Representing(job.plan, layout(job), lambda stratum: represent(stratum.tabulated(), spec))


def pick(job: Job) -> Picks:
    task = _task(job)
    with job.progress.stage("strata", job.total):
        staged = job.snapshot.stage_strata(query(job), task, job.progress)
    facts = {"strata": staged.strata} | ({} if job.spec.threshold is None else {"similarity": job.spec.threshold})
    return Picks(staged.picks, staged.rows, facts)
