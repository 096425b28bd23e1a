"""Queries that count and measure the whole table."""

from collections.abc import Sequence

import sqlalchemy as sa

from dbsample.columns import Column, Kind
from dbsample.sql.elements import EVERYTHING, Expression, Query, Template, ascending, bigint, numbered, ref, refs
from dbsample.sql.rows import PINNED, Rows, raw


def size(rows: Rows) -> Query:
    return rows.query(sa.func.count().label("members"))


def group_digest(rows: Rows, columns: Sequence[Column], exact: Sequence[Expression] | None = None) -> Expression:
    """Names a row's group, with pinned rows apart from the rest."""
    digest = rows.group(columns, exact)
    return sa.case((PINNED, -1 - digest), else_=digest) if rows.has_pins else digest


def counted(rows: Rows, columns: Sequence[Column]) -> tuple[Query, list[Expression]]:
    """Each group's values, pinned, digest and members. Also gives what orders the groups alike on all engines."""
    values = numbered("v", [rows.exact(column) for column in columns])
    keys = [*refs(values), PINNED]
    measures = (group_digest(rows, columns, refs(values)).label("digest"), sa.func.count().label("members"))
    return sa.select(*keys, *measures).select_from(rows.query(*values, PINNED).subquery("named")).group_by(*keys), keys


def groups(rows: Rows, columns: Sequence[Column], limit: int) -> Query:
    query, keys = counted(rows, columns)
    # Not every back end fetches decimals and UUIDs.
    as_text = (Kind.DECIMAL, Kind.UUID)
    sent = [rows.dialect.text(v) if c.kind in as_text else v for c, v in zip(columns, keys, strict=False)]
    shown = sa.select(*numbered("shown", sent), PINNED, ref("digest"), ref("members"))
    return shown.select_from(query.limit(limit).subquery("counted")).order_by(*ascending(keys))


def some_values(rows: Rows, column: Column, among: int) -> Query:
    """The distinct values of whichever rows come first."""
    values = rows.query(rows.value(column).label("v")).limit(among).subquery("some_rows")
    return sa.select(ref("v")).select_from(values).where(ref("v").is_not(None)).distinct()


def key_faults(rows: Rows) -> Query:
    """How many rows lack part of the key, and how many repeat another's."""
    lacking = sa.func.count(sa.case((sa.or_(*(raw(column).is_(None) for column in rows.key)), 1)))
    alone = len(rows.key) == 1 and rows.key[0].kind is Kind.INTEGER
    key = bigint(raw(rows.key[0])) if alone else rows.digest(rows.key)
    # Each key sets one bit of its word. Serial keys so make far fewer groups than counting distinct values does.
    word, bit = Template("({0} >> 5)", key), Template("({0} << CAST({1} & 31 AS INTEGER))", bigint(1), key)
    repeats = sa.func.count() - Template(rows.dialect.ones_pattern, sa.func.bit_or(bit))
    words = rows.query(lacking.label("lacking"), repeats.label("repeats")).group_by(word).subquery("words")
    return sa.select(
        *(bigint(sa.func.coalesce(sa.func.sum(ref(name)), 0)).label(name) for name in ("lacking", "repeats"))
    ).select_from(words)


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
