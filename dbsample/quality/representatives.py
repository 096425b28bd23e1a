"""Coverage: every source row with its representative in a sample, and their similarity."""

import tempfile
from dataclasses import asdict, dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from dbsample.api import request
from dbsample.backends.base import Snapshot
from dbsample.backends.result import Result
from dbsample.backends.transfer import Spool
from dbsample.backends.transfers import transfer_of
from dbsample.errors import SourceError, UsageError
from dbsample.methods import resolve
from dbsample.progress import Progress
from dbsample.quality.mapping import Mapping
from dbsample.quality.requests import comparing
from dbsample.samples import Sample
from dbsample.sampling import run
from dbsample.sampling.job import Job, prepare
from dbsample.spec import Spec
from dbsample.sql.picks import Picked


@dataclass(frozen=True)
class Coverage:
    method: str
    rows: int
    kept: int
    least_similarity: float
    mean_similarity: float
    certain: int  # The rows whose representative is known to be their nearest kept row.
    columns: list[str]

    def sentence(self) -> str:
        doubt = f" For {self.rows - self.certain:,} rows the search ended early; an exact one may find nearer rows."
        return (
            f"Mapped {self.rows:,} rows to the {self.kept:,} kept by {self.method}. Similarity: "
            f"least {self.least_similarity:.4f}, mean {self.mean_similarity:.4f}.{doubt * (self.certain < self.rows)}"
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def coverage(
    source: Any,
    table: str | None = None,
    *,
    output: str | PathLike[str] | None = None,
    into: str | None = None,
    overwrite: bool = False,
    exact: bool = False,
    **options: Any,
) -> Coverage:
    """Maps every row to its nearest kept row, in the file `output`, the table `into`, or only in the summary.

    `source` is a `Sample`, or a source of `sample` with its options. In a sample of many thousands of rows the search
    may settle for a row that is nearly the nearest, unless it is `exact`; a method's guarantee holds either way.
    """
    sample = source if isinstance(source, Sample) else None
    if sample is not None and (table or options):
        raise UsageError("A Sample has its table and options already. Give them with a source, or not at all.")
    opened, spec = request(source, table, options) if sample is None else (sample.source, sample.spec)
    if overwrite and not into:
        raise UsageError("overwrite applies only to into.")
    Spec.parse({"table": into})
    transfer = transfer_of(opened, to_table=bool(into))
    if output:
        opened.check_output(fspath(output))
    with tempfile.TemporaryDirectory(prefix="dbsample-") as folder:
        with opened.snapshot(spec) as snapshot, run.repeatable(snapshot):
            job, picked, promised = _drawn(snapshot, spec, sample)
            mapping = Mapping(job, picked, transfer, promised, exact)
            spool = Spool(Path(folder, "rows.arrow"), mapping.columns)
            with job.progress.stage("coverage", job.source_rows):
                spool.fill((batch for batch in mapping.batches() if output or into), mapping.schema)
        if into:
            transfer.save(spool, spec, into, overwrite)
        if output:
            transfer.write(spool, Path(output), opened.files)
    tally, names = mapping.tally, [column.name for column in mapping.columns]
    return Coverage(
        resolve(spec)[0].name, tally.rows, mapping.kept, tally.least, tally.total / tally.rows, tally.certain, names
    )


def _drawn(snapshot: Snapshot, spec: Spec, sample: Sample | None) -> tuple[Job, Picked, float]:
    """A Sample does not know where its rows lie, so it is drawn again. Also gives the similarity it promises."""
    job = prepare(snapshot, spec, Progress())
    if not job.source_rows:
        raise UsageError("The source has no rows, so there is nothing to cover.")
    picks = run.pick(job)
    picked = run.picked(job, picks)
    if sample is not None and not _same(snapshot.result(picked), sample.result):
        raise SourceError(
            "The source has changed since the sample was drawn. "
            "Sample it again, or give coverage the source and the options."
        )
    return comparing(job), picked, picks.facts.get("similarity", 0.0) if picks else 0.0


def _same(first: Result, second: Result) -> bool:
    """Arrow takes NaN to differ from itself, so unequal columns are compared again as text."""
    ours, theirs = first.arrow(), second.arrow()
    return ours.shape == theirs.shape and all(
        a.equals(b) or repr(a.to_pylist()) == repr(b.to_pylist())
        for a, b in zip(ours.columns, theirs.columns, strict=True)
    )
