"""Tells which rows a stored list already has."""

import sqlalchemy as sa

from dbsample.sql.elements import Expression, Query, Relation, ref
from dbsample.sql.rows import PINNED, Rows

ITEM = ref("item")


def tally(relation: Relation, item: Expression, unique: bool = False) -> Query:
    """A list: each ITEM, and how many copies of it there are."""
    items = sa.select(item.label("item")).select_from(relation).subquery("items")
    if unique:
        return sa.select(ITEM, sa.literal(1).label("copies")).select_from(items)
    return sa.select(ITEM, sa.func.count().label("copies")).select_from(items).group_by(ITEM)


def flagged(rows: Rows, item: Expression, listed: Query, flag: str, *also: str) -> Rows:
    """Adds a column `flag` that is true of as many copies of each item as the list has."""
    joined = rows.relation.outerjoin(listed.subquery("listed"), item == ITEM)
    # An item's copies are identical rows, so the order among them does not matter.
    copy = sa.literal(1) if rows.key else sa.func.row_number().over(partition_by=item, order_by=item)
    found = ITEM.is_not(None) & (copy <= ref("copies"))
    return rows.then(sa.select(*rows.carried(), PINNED, *map(ref, also), found.label(flag)).select_from(joined))


def shared(first: Query, second: Query) -> Query:
    """How many items two lists have in common."""
    other = sa.select(ITEM.label("other_item"), ref("copies").label("others")).select_from(second.subquery("second_"))
    joined = first.subquery("first_").join(other.subquery("other_"), ref("other_item") == ITEM)
    common = sa.func.coalesce(sa.func.sum(sa.func.least(ref("copies"), ref("others"))), 0)
    return sa.select(sa.cast(common, sa.BigInteger).label("members")).select_from(joined)
