"""Reads what the report shows of a source and of its sample, by the same queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dbsample.backends.base import Snapshot
from dbsample.backends.duck.frames import Frame
from dbsample.columns import NUMBERS, SYMBOLS, Column, Kind
from dbsample.quality import cases
from dbsample.spec import Spec
from dbsample.sql import census
from dbsample.sql.elements import ascending, ref
from dbsample.sql.rows import Rows

if TYPE_CHECKING:
    from dbsample.samples import Sample

MOST_COLUMNS = 200
MOST_CATEGORIES = 1000
_SEEN_ROWS = 10_000


@dataclass(frozen=True)
class Survey:
    rows: int
    columns: dict[str, Column]
    seen: cases.Cases  # A random part of the rows, or all of them.
    counts: dict[str, dict[Any, int]]  # Over all rows, for the commonest values of symbols and classes.


def survey(sample: "Sample") -> tuple[Survey, Survey]:
    """Of the source as it is now, and of the sample."""
    summary = sample.summary()
    with sample.source.snapshot(sample.spec) as snapshot:
        rows = replace(snapshot.rows, key=snapshot.rows.named(summary["key"]))
        shown = _shown(rows, summary)
        identifiers = [*summary["key"], *(name for name, why in summary["ignored"].items() if why == "an identifier")]
        classes = summary["target"] if summary["task"] == "classification" else None
        counted = [c.name for c in shown if c.name == classes or (c.symbolic and c.name not in identifiers)]
        source = _survey(snapshot, rows, shown, counted, MOST_CATEGORIES)
    with Frame(sample.result.arrow()).snapshot(Spec()) as snapshot:
        # Arrow holds some values only as text, such as an infinite date.
        alike = [c for c in snapshot.rows.named(source.columns) if _form(c) == _form(source.columns[c.name])]
        return source, _survey(snapshot, snapshot.rows, alike, counted, None)


def _shown(rows: Rows, summary: dict[str, Any]) -> list[Column]:
    """The target, the features by relevance, then the rest."""
    leading = rows.named(filter(None, [summary["target"], *summary["features"]]))
    return list(dict.fromkeys([*leading, *(c for c in rows.columns if c.kind in NUMBERS | SYMBOLS)]))[:MOST_COLUMNS]


def _form(column: Column) -> tuple[bool, bool]:
    return column.kind in NUMBERS, column.kind is Kind.VECTOR


def _survey(snapshot: Snapshot, rows: Rows, shown: Sequence[Column], counted: list[str], most: int | None) -> Survey:
    total = snapshot.one(census.size(rows))["members"]
    seen = cases.fetch(snapshot, cases.about(rows, _SEEN_ROWS, total), shown)
    counts = {column.name: _counts(snapshot, rows, column, most) for column in shown if column.name in counted}
    return Survey(total, {column.name: column for column in shown}, seen, counts)


def _counts(snapshot: Snapshot, rows: Rows, column: Column, most: int | None) -> dict[Any, int]:
    values = rows.query(cases.value(rows, column).label("v")).subquery("all_values")
    counted = sa.select(ref("v"), sa.func.count().label("members")).select_from(values).group_by(ref("v"))
    found = snapshot.fetch(counted.order_by(ref("members").desc(), *ascending([ref("v")])).limit(most))
    return dict(zip(found["v"].to_pylist(), found["members"].to_pylist(), strict=True))
