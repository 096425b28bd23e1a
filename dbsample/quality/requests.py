"""What evaluation and coverage share with a plain run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dbsample.api import _request as request
from dbsample.backends.base import Snapshot
from dbsample.errors import UsageError
from dbsample.methods.base import DrawMethod
from dbsample.sampling.job import Job, prepare
from dbsample.sampling.run import _changed, _fingerprint
from dbsample.spec import Spec

__all__ = ["comparing", "plain", "repeatable", "request"]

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


@contextmanager
def repeatable(snapshot: Snapshot) -> Iterator[None]:
    """Fails if the reads within did not all see the same rows."""
    before = _fingerprint(snapshot)
    try:
        yield
    except UsageError:  # Rows that shift can make a sound call look wrong.
        if _fingerprint(snapshot) == before:
            raise
        raise _changed() from None
    if _fingerprint(snapshot) != before:
        raise _changed()
