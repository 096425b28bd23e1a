"""Queries that count and measure the whole table."""

from collections.abc import Sequence

import sqlalchemy as sa

from dbsample.columns import Column, Kind
from dbsample.sql.elements import EVERYTHING, Expression, Query, ascending, bigint, numbered, ref, refs
from dbsample.sql.rows import PINNED, Rows, raw


def size(rows: Rows) -> Query:
    return rows.query(sa.func.count().label("members"))


def group_digest(rows: Rows, columns: Sequence[Column]) -> Expression:
    """Names a row's group, with pinned rows apart from the rest."""
    digest = rows.group(columns)
    return sa.case((PINNED, -1 - digest), else_=digest) if rows.has_pins else digest


def groups(rows: Rows, columns: Sequence[Column], limit: int) -> Query:
    """Each group's values v0, v1..., pinned, digest and members, in an order that all engines share."""
    values = numbered("v", [rows.exact(column) for column in columns])
    keys = [*refs(values), PINNED]
    named = rows.query(*values, PINNED, group_digest(rows, columns).label("digest")).subquery("named")
    counted = sa.select(*keys, sa.func.min(ref("digest")).label("digest"), sa.func.count().label("members"))
    # Not every back end fetches decimals and UUIDs.
    sent = [
        rows.dialect.text(v) if c.kind in (Kind.DECIMAL, Kind.UUID) else v for c, v in zip(columns, keys, strict=False)
    ]
    found = counted.select_from(named).group_by(*keys).limit(limit).subquery("counted")
    shown = sa.select(*numbered("shown", sent), PINNED, ref("digest"), ref("members"))
    return shown.select_from(found).order_by(*ascending(keys))


def distinct_values(rows: Rows, column: Column, limit: int, among: int | None = None) -> Query:
    values = rows.query(rows.value(column).label("v")).limit(among).subquery("some_rows")
    counted = sa.select(ref("v"), sa.func.count().label("members")).select_from(values).where(ref("v").is_not(None))
    return counted.group_by(ref("v")).limit(limit)


def key_faults(rows: Rows) -> Query:
    """How many rows lack part of the key, and how many repeat another's."""
    lacking = sa.func.count(sa.case((sa.or_(*(raw(column).is_(None) for column in rows.key)), 1)))
    alone = len(rows.key) == 1 and rows.key[0].kind is Kind.INTEGER
    repeats = sa.func.count() - sa.func.count((raw(rows.key[0]) if alone else rows.digest(rows.key)).distinct())
    return rows.query(lacking.label("lacking"), repeats.label("repeats"))


def extremes(rows: Rows, columns: Sequence[Column]) -> Query:
    """For each column: its lowest and highest finite value, and how many values are present."""
    measures = []
    for place, column in enumerate(columns):
        value = finite = rows.value(column)
        if not column.symbolic:
            finite = sa.case((sa.func.abs(value) < rows.dialect.literal(float("inf")), value))
        low, high, present = sa.func.min(finite), sa.func.max(finite), sa.func.count(value)
        measures += [low.label(f"low{place}"), high.label(f"high{place}"), present.label(f"present{place}")]
    return rows.query(*measures)


def fingerprint(rows: Rows, columns: Sequence[Column]) -> Query:
    """Three numbers that change when the rows do, in these columns."""
    digests = rows.query(rows.digest(columns).label("digest"), PINNED).subquery("digests")
    low, high = ref("digest") % 2**29, rows.dialect.quotient(ref("digest"), 2**35) + sa.cast(PINNED, sa.Integer)
    sums = (bigint(sa.func.coalesce(sa.func.sum(part), 0)).label(name) for name, part in (("low", low), ("high", high)))
    return sa.select(sa.func.count(EVERYTHING).label("members"), *sums).select_from(digests)
