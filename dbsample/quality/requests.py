"""What evaluation and coverage share with a plain run."""

from dataclasses import replace

from dbsample.errors import UsageError
from dbsample.methods.base import DrawMethod
from dbsample.sampling.job import Job, prepare
from dbsample.spec import Spec

_DESCRIBING = ("target", "task", "features", "exclude", "key", "relevance", "scale", "seed", "unit")


def plain(spec: Spec) -> Spec:
    """Only the options that say what the rows are, and none that says which to choose."""
    return Spec(method="spread", size=1, **{name: getattr(spec, name) for name in _DESCRIBING})


def comparing(job: Job) -> Job:
    """A job whose plan compares rows: some methods use no features, and entities are sampled by their summaries."""
    if job.spec.unit or (isinstance(job.method, DrawMethod) and not job.method.uses_features):
        spec = replace(plain(job.spec), unit=(), exclude=(*job.spec.exclude, *job.spec.unit))
        job = prepare(job.snapshot, spec, job.progress)
    if not job.plan.features:
        raise UsageError("No column is usable as a feature, so rows cannot be compared. Name some in features.")
    return job
