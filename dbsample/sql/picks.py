"""From picks, which are a locator and a weight, to the source's own rows."""

from dataclasses import dataclass

import sqlalchemy as sa

from dbsample.sql.elements import EVERYTHING, Expression, Query, Relation, ascending, ref
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import Rows

LOCATOR = ref("loc")
_WEIGHT = ref("weight")


@dataclass(frozen=True)
class Picked:
    """The chosen rows with their weight, and the order in which they are returned."""

    rows: Rows
    relation: Relation

    def query(self, *columns: Expression) -> Query:
        return sa.select(*columns, _WEIGHT).select_from(self.relation).order_by(*ascending([*self._order(), _WEIGHT]))

    def _order(self) -> list[Expression]:
        if self.rows.positioned:
            return [self.rows.locator]
        # Sorted by their values, the first rows of a keyless sample would be a biased part of it.
        return [*[scatter(row_code(self.rows), 0, "output")] * (not self.rows.key), *self.rows.identity()]


def picked(rows: Rows, picks: Relation, with_repeats: bool = False) -> Picked:
    if rows.key or rows.positioned:
        return Picked(rows, rows.relation.join(picks, rows.locator == LOCATOR))

    # Copies of a row share a locator. Each pick takes a copy of its own, unless picks may repeat.
    found = ref("found")
    located = rows.query(EVERYTHING, rows.locator.label("found")).subquery("located")
    copy = sa.func.row_number().over(partition_by=found, order_by=found).label("copy_number")
    copies = sa.select(EVERYTHING, copy).select_from(located).where(found.in_(sa.select(LOCATOR).select_from(picks)))
    wanted = sa.literal(1) if with_repeats else sa.func.row_number().over(partition_by=LOCATOR, order_by=_WEIGHT)
    claims = sa.select(LOCATOR, _WEIGHT, wanted.label("wanted")).select_from(picks).subquery("claims")
    return Picked(
        rows, copies.subquery("copies").join(claims, (found == LOCATOR) & (ref("copy_number") == ref("wanted")))
    )


def members(rows: Rows, entity: Expression, picks: Relation) -> Picked:
    """Every row of the picked entities."""
    return Picked(rows, rows.relation.join(picks, entity == LOCATOR))


def everything(rows: Rows) -> Picked:
    weighted = rows.query(EVERYTHING, rows.dialect.double(1).label("weight"))
    return Picked(rows, weighted.subquery("weighted"))
