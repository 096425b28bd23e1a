"""One row for each entity, so that whole entities are sampled as rows are."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from dbsample.columns import NUMBERS, Column, Kind
from dbsample.sql.elements import Expression
from dbsample.sql.rows import PINNED, Rows, raw

ROW_COUNT = "(rows of the entity)"


def entities(rows: Rows, unit: Sequence[Column], labels: Sequence[Column]) -> Rows:
    """A label is its highest value in the entity; another number its mid-range, which no row order changes."""
    described = [(c, raw(c)) if c in unit else _summary(rows, c, c in labels) for c in rows.columns]
    described.append((Column(len(described), ROW_COUNT, Kind.INTEGER, "BIGINT"), sa.func.count()))
    pinned = _any(PINNED).label("pinned")
    values = [value.label(raw(column).name) for column, value in described]
    query = rows.query(*values, pinned).group_by(*map(raw, unit), *map(rows.exact, unit))
    columns = tuple(column for column, _ in described)
    return replace(rows.then(query), columns=columns, key=tuple(unit), positioned=False)


def _summary(rows: Rows, column: Column, is_label: bool) -> tuple[Column, Expression]:
    value = rows.value(column)
    if column.kind is Kind.BOOLEAN:
        return column, _any(raw(column))
    if column.kind is Kind.INTEGER and is_label:
        return column, sa.func.max(raw(column))
    if column.kind in NUMBERS:
        half = rows.dialect.literal(0.5)
        middle = sa.func.max(value) if is_label else sa.func.min(value) * half + sa.func.max(value) * half
        return replace(column, kind=Kind.FLOAT), middle
    if column.symbolic:
        return replace(column, kind=Kind.TEXT), sa.func.max(value)
    return replace(column, kind=Kind.OTHER), sa.cast(sa.null(), sa.Integer)


def _any(flag: Expression) -> Expression:
    return sa.func.max(sa.cast(flag, sa.Integer)) == 1
