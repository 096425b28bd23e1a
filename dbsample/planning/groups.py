"""The census: the key, the task, and how many rows each class and group has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from dbsample.arrays import Array, from_arrow
from dbsample.backends.base import Snapshot
from dbsample.columns import NUMBERS, Column, Kind
from dbsample.errors import UsageError
from dbsample.planning.features import ID_NAME
from dbsample.spec import Spec, group_label
from dbsample.sql import census
from dbsample.sql.rows import Rows, raw

MOST_GROUPS = 100_000
_FEW_VALUES = 32
_MOST_CODES = 2000
_PROBED_ROWS = 20_000


@dataclass(frozen=True)
class Group:
    """The rows that share their `by` values, their class if classes count, and being pinned."""

    by: tuple[Any, ...]
    name: str  # Of the `by` values.
    label: Any
    pinned: bool
    digest: int
    members: int


Census = Callable[[Rows, tuple[Column, ...], Column | None], list[Group]]


def keyed(snapshot: Snapshot, rows: Rows, spec: Spec) -> Rows:
    """The rows with the key that was asked for, which must be unique."""
    if spec.key is None:
        return rows if rows.key else _with_evident_key(snapshot, rows)
    declared, rows = rows.key, replace(rows, key=rows.named(spec.key))
    if rows.key and set(rows.key) != set(declared) and (fault := _key_fault(snapshot, rows)):
        raise UsageError(f"The key {', '.join(map(repr, spec.key))} {fault}. Add a column to it, or give no key.")
    return rows


def _with_evident_key(snapshot: Snapshot, rows: Rows) -> Rows:
    """Files, frames and views declare no key. Their first column is one if it is a unique integer named like an id."""
    first = rows.columns[:1]
    if not (first and first[0].kind is Kind.INTEGER and ID_NAME.search(first[0].name)):
        return rows
    tried = replace(rows, key=first)
    some = tried.then(tried.query(raw(first[0])).limit(_PROBED_ROWS))
    return rows if _key_fault(snapshot, some) or _key_fault(snapshot, tried) else tried


def _key_fault(snapshot: Snapshot, rows: Rows) -> str | None:
    faults = snapshot.one(census.key_faults(rows))
    if faults["lacking"]:
        return f"is NULL in {faults['lacking']:,} rows"
    return f"is not unique: {faults['repeats']:,} rows repeat one" if faults["repeats"] else None


def is_classification(snapshot: Snapshot, rows: Rows, spec: Spec, expected: bool, counter: Census) -> bool:
    """Numbers are classes if they are whole, and either few or codes that run from 0 or 1 without a gap."""
    assert spec.target is not None
    target = rows.column(spec.target)
    if target.kind in (Kind.VECTOR, Kind.OTHER) or (spec.task == "regression" and target.kind not in NUMBERS):
        raise UsageError(f"{target.name!r} cannot be the target of {spec.task or 'a task'}: it is {target.declared}.")
    if spec.task or target.kind not in NUMBERS - {Kind.BOOLEAN}:
        return spec.task != "regression"
    # Any part of the table that rules classes out speaks for the whole, and is cheaper to ask.
    if target.kind is Kind.TIME or _no_classes(
        from_arrow(snapshot.fetch(census.some_values(rows, target, _PROBED_ROWS))["v"])
    ):
        return False
    try:
        labelled = [group for group in counter(rows, (), target) if group.label is not None]
    except UsageError:
        return False
    values = np.unique([float(group.label) for group in labelled])
    if _no_classes(values) or len(values) <= (_FEW_VALUES if expected else 2):
        return not _no_classes(values)
    codes = values.min() in (0, 1) and values.max() - values.min() + 1 == len(values)
    return bool((len(values) <= _FEW_VALUES or codes) and sum(g.members for g in labelled) >= 2 * len(values))


def _no_classes(values: Array) -> bool:
    return len(values) > _MOST_CODES or not np.all(np.isfinite(values) & (values == np.floor(values)))


def count(snapshot: Snapshot, rows: Rows, by: Sequence[Column], classes: Column | None) -> list[Group]:
    columns = [*by, *([classes] if classes else [])]
    for column in by:
        if column.kind in (Kind.VECTOR, Kind.OTHER):
            raise UsageError(f"Cannot form groups by {column.name!r}: it is {column.declared}.")
    found = snapshot.fetch(census.groups(rows, columns, MOST_GROUPS + 1))
    if len(found) > MOST_GROUPS:
        shown = ", ".join(repr(column.name) for column in columns)
        raise UsageError(f"{shown} has more than {MOST_GROUPS:,} classes or groups, which is the limit.")
    groups = []
    for *values, pinned, digest, members in zip(*(column.to_pylist() for column in found.columns), strict=True):
        name = group_label(tuple(_shown(column, value) for column, value in zip(by, values, strict=False)))
        groups.append(Group(tuple(values[: len(by)]), name, values[-1] if classes else None, pinned, digest, members))
    return groups


def _shown(column: Column, value: Any) -> Any:
    if column.kind is Kind.TIME and value is not None and abs(value) < 6e10:
        return str(datetime(1970, 1, 1) + timedelta(seconds=value)).removesuffix(" 00:00:00")
    return value
