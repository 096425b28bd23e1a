"""One run's state: the rows to choose from, their census, and the plan."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from dbsample.arrays import Array
from dbsample.backends.base import Snapshot
from dbsample.columns import Column
from dbsample.errors import UsageError
from dbsample.methods import resolve
from dbsample.methods.base import DrawMethod, Method, PoolMethod, StratumMethod
from dbsample.plan import Plan
from dbsample.planning import features, groups, learn, quotas
from dbsample.planning.groups import Group
from dbsample.progress import Progress
from dbsample.spec import Spec
from dbsample.sql import census, entities, holdout
from dbsample.sql.elements import Relation
from dbsample.sql.rows import PINNED, Rows, raw

MOST_STRATUM_ROWS = 100_000


@dataclass(frozen=True)
class Picks:
    relation: Relation  # Has loc and weight.
    count: int
    facts: dict[str, Any] = field(default_factory=dict)  # For the summary.


@dataclass
class Job:
    snapshot: Snapshot
    spec: Spec  # With the method's defaults and the task filled in.
    method: Method
    progress: Progress
    source: Rows
    source_rows: int
    rows: Rows  # What is chosen from: the source, its rows that have a target, or its entities.
    groups: list[Group]
    known_plan: tuple[Plan, Array] | None = None
    fixed_shares: Array | None = None  # A refresh pins rows, which must not move the shares of the groups.

    @property
    def total(self) -> int:
        return sum(group.members for group in self.groups)

    @property
    def by(self) -> tuple[Column, ...]:
        return self.rows.named(self.spec.by)

    @property
    def target(self) -> Column | None:
        return self.rows.column(self.spec.target) if self.spec.target else None

    @property
    def classes(self) -> Column | None:
        """The target, if each of its values gets a share of the size."""
        return self.target if _by_class(self.method, self.spec) else None

    @property
    def grouped_by(self) -> tuple[Column, ...]:
        return self.by + ((self.classes,) if self.classes else ())

    @property
    def size(self) -> int | None:
        if self.fixed_shares is not None:
            return int(self.fixed_shares.sum())
        if not self.spec.sized and isinstance(self.method, PoolMethod):
            return sum(group.members if group.pinned else 1 for group in self.groups)
        return self.spec.rows_wanted(self.total if self.spec.unit else self.source_rows)

    def shares(self) -> Array:
        """The rows to take from each `by` group."""
        if self.fixed_shares is not None:
            return self.fixed_shares
        assert self.size is not None
        shares = quotas.part_quotas(self.groups, self.size, self.spec)
        if self.classes:
            quotas.check_classes(self.groups, self.size, self.spec)
        return shares

    @property
    def plan(self) -> Plan:
        return self._learned()[0]

    @property
    def pilot(self) -> Array:
        return self._learned()[1]

    def _learned(self) -> tuple[Plan, Array]:
        if self.known_plan is None:
            self.known_plan = self.learned_from(self.rows)
        return self.known_plan

    def learned_from(self, holding: Rows) -> tuple[Plan, Array]:
        """`holding` has at least the rows of the pilot."""
        with self.progress.stage("plan"):
            return learn.learn(self.snapshot, self.rows, holding, self.spec, self.total, self._cell_rows())

    def _cell_rows(self) -> int | None:
        if isinstance(self.method, StratumMethod):
            return self.spec.stratum_size * len({group.by for group in self.groups})
        if isinstance(self.method, DrawMethod) and not self.method.uses_features:
            return None
        return max(1, self.total // min(256, 2 * (self.size or 1) if isinstance(self.method, DrawMethod) else 256))


def prepare(snapshot: Snapshot, spec: Spec, progress: Progress) -> Job:
    method, spec = resolve(spec)
    source = snapshot.rows
    source.named([*spec.by, *spec.unit, *(spec.key or ())])
    features.candidates(source, spec)
    check_weight_column(spec.weight_column, source.columns)
    with progress.stage("count"):
        source = groups.keyed(snapshot, source, spec)
        counter = cache(partial(groups.count, snapshot))
        spec = _with_task(snapshot, source, method, spec, counter)
        rows = _population(snapshot, source, method, spec)
        classes = rows.column(spec.target) if spec.target and _by_class(method, spec) else None
        counted = counter(rows, rows.named(spec.by), classes)
        total = sum(group.members for group in counted)
        source_rows = total if rows is source else snapshot.one(census.size(source))["members"]
    if isinstance(method, StratumMethod) and min(spec.stratum_size, total) > MOST_STRATUM_ROWS:
        raise UsageError(
            f"{method.name} compares all pairs in a stratum, so stratum_size is limited to {MOST_STRATUM_ROWS:,}."
        )
    if source_rows and not total:
        raise UsageError(f"The target {spec.target!r} has no value in any row.")
    return Job(snapshot, spec, method, progress, source, source_rows, rows, counted)


def check_weight_column(name: str | None, columns: Sequence[Column]) -> None:
    if name and name.casefold() in (column.name.casefold() for column in columns):
        raise UsageError(f"The source already has a column {name!r}. Choose another weight_column.")


def _by_class(method: Method, spec: Spec) -> bool:
    shares = isinstance(method, PoolMethod) or (isinstance(method, DrawMethod) and method.by_class)
    return shares and spec.task == "classification"


def _with_task(snapshot: Snapshot, source: Rows, method: Method, spec: Spec, counter: groups.Census) -> Spec:
    if spec.target is None:
        return spec
    classify = groups.is_classification(snapshot, source, spec, method.target == "classes", counter)
    if method.target == "classes" and not classify:
        raise UsageError(
            f"The method {method.name} needs classes, and {spec.target!r} is taken for a quantity. "
            "If its values are classes, pass task='classification'."
        )
    return replace(spec, task="classification" if classify else "regression")


def _population(snapshot: Snapshot, source: Rows, method: Method, spec: Spec) -> Rows:
    if spec.unit:
        unit = source.named(spec.unit)
        if nameless := snapshot.one(census.size(source.where(sa.or_(*(raw(c).is_(None) for c in unit)))))["members"]:
            raise UsageError(
                f"The unit is NULL in {nameless:,} rows. Leave them out with where, or fill it in a query."
            )
        labels = source.named([*spec.by, *([spec.target] if spec.target else [])])
        return snapshot.keep(entities.entities(source, unit, labels))
    if isinstance(method, PoolMethod) and spec.target:
        return source.where(holdout.has_label(source, source.column(spec.target), spec.task == "regression") | PINNED)
    return source
