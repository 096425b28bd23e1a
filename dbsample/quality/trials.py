"""Holds rows out of a snapshot, then draws samples from the rest and has them judged."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dbsample.backends.base import Snapshot
from dbsample.errors import UsageError
from dbsample.progress import Progress
from dbsample.quality import cases, likeness
from dbsample.quality.cases import Cases
from dbsample.quality.learners import Examiner, Panel
from dbsample.quality.requests import comparing, plain
from dbsample.quality.worth import Losses
from dbsample.sampling import run
from dbsample.sampling.job import Job, prepare
from dbsample.spec import Spec
from dbsample.sql import census, holdout, strata, thinning
from dbsample.sql.rows import Rows

MOST_ROWS = 200_000  # In a sample whose size the caller did not give.
_HELD_SHARE, _HELD_ROWS, _FEWEST_HELD = 0.2, 10_000, 10
_REFERENCE_ROWS = 5_000


class Trials:
    def __init__(self, snapshot: Snapshot, spec: Spec, panel: Panel, seeds: int, held_out: int | float | None) -> None:
        self._snapshot, self._seeds, self._progress = snapshot, range(spec.seed, spec.seed + seeds), Progress()
        self.whole = self._job(snapshot.rows, plain(spec))
        self._plain = self.whole.spec
        self.rest, held = self._split(held_out)
        self._reference = job = self._job(holdout.unpinned(self.rest), self._plain)
        self.rows, self.held_out = job.source_rows, snapshot.one(census.size(held))["members"]
        if min(self.rows, self.held_out) < _FEWEST_HELD:
            raise UsageError(
                f"Too few rows to evaluate: {self.held_out:,} held out and {self.rows:,} left. "
                f"Each side needs {_FEWEST_HELD}. Change holdout, or use more rows."
            )
        job = comparing(job)
        self._columns = [*strata.feature_columns(job.source, job.plan), *filter(None, [job.target])]
        self._plan = None if spec.target else job.plan
        self._judge = self._judge_by(job, panel, held)
        self._random: dict[int, Losses] = {}

    @property
    def baseline(self) -> str:
        return "stratified" if self._plain.target else "random"

    @property
    def population(self) -> int:
        """The rows or entities left to choose from."""
        return self._reference.total

    def random_sizes(self, size: int) -> range:
        most = MOST_ROWS * self.population // self.rows
        return range(max(2, len(self._reference.groups)), min(self.population, max(size, most)) + 1)

    def random(self, size: int) -> Losses:
        if size not in self._random:
            spec = replace(self._plain, method=self.baseline, size=size)
            if size < len(self._reference.groups):  # Not every class can have a row.
                spec = replace(spec, method="random")
            self._random[size] = self._repeated(self._reference.source, spec)[2]
        return self._random[size]

    def method(self, spec: Spec) -> tuple[int, int, Losses]:
        """The mean number of rows, that of picks (entities, if there is a unit), and the losses."""
        size = spec.rows_wanted(self.whole.total)
        if size and size >= self.population:
            raise UsageError(
                f"A size of {size:,} takes all {self.population:,} {'entities' if spec.unit else 'rows'} "
                "that are not held out, which leaves nothing to compare. Lower it."
            )
        return self._repeated(self.rest, replace(spec, size=size, task=self._plain.task))

    def _repeated(self, rows: Rows, spec: Spec) -> tuple[int, int, Losses]:
        job = self._job(rows, spec)
        with self._progress.stage(f"{job.method.name}, {job.size:,}" if job.size else job.method.name):
            # The plan does not depend on the seed.
            jobs = (
                replace(job, spec=replace(job.spec, seed=seed), known_plan=(job.plan, job.pilot))
                for seed in self._seeds
            )
            lengths, counts, judged = zip(*map(self._trial, jobs), strict=True)
        losses = {name: np.array([trial[name] for trial in judged]) for name in judged[0]}
        return round(np.mean(lengths)), round(np.mean(counts)), losses

    def _trial(self, job: Job) -> tuple[int, int, dict[str, float]]:
        picks = run.pick(job)
        count = picks.count if picks else job.total
        if not job.spec.sized and count > MOST_ROWS:
            raise UsageError(
                f"{job.method.name} keeps {count:,} rows, and at most {MOST_ROWS:,} are evaluated. "
                "Evaluate it on a part of the table, with where."
            )
        sample = cases.fetch(self._snapshot, run.picked(job, picks), self._columns, self._plan)
        return len(sample), count, self._judge(sample)

    def _split(self, held_out: int | float | None) -> tuple[Rows, Rows]:
        spec, rows, total = self._plain, self.whole.source, self.whole.source_rows
        if spec.target:
            rows = rows.where(holdout.has_label(rows, rows.column(spec.target), spec.task == "regression"))
            total = self._snapshot.one(census.size(rows))["members"]
        self._wanted = Spec(size=held_out).rows_wanted(total) or min(_HELD_ROWS, round(_HELD_SHARE * total))
        rate = thinning.rate(self._wanted, total)
        return holdout.split(rows, rows.named(spec.unit), rate, spec.seed, self._snapshot.keep)

    def _judge_by(self, job: Job, panel: Panel, held: Rows) -> Callable[[Cases], dict[str, float]]:
        # A few huge entities can make the held-out rows many more than were wanted.
        judges = cases.about(held, 2 * self._wanted, self.held_out)
        unseen = cases.fetch(self._snapshot, judges, self._columns, self._plan)
        self.held_out = len(unseen)
        if job.spec.target is None:
            return partial(likeness.losses, held=unseen, plan=job.plan)
        reference = cases.fetch(self._snapshot, cases.about(job.source, _REFERENCE_ROWS, self.rows), self._columns)
        return Examiner(panel, reference, unseen, job.spec.target, job.spec.task == "classification").losses

    def _job(self, rows: Rows, spec: Spec) -> Job:
        view = copy.copy(self._snapshot)
        view.rows = rows
        return prepare(view, spec, self._progress)
