"""Parts the rows in two by a hash: those to sample from, and those held out to judge the samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from dbsample.columns import Column
from dbsample.sql import matching
from dbsample.sql.elements import Expression, bigint, ref
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import PINNED, Rows
from dbsample.sql.thinning import thinned

_PURPOSE = "holdout"


def split(rows: Rows, unit: Sequence[Column], rate: int, seed: int, keep: Callable[[Rows], Rows]) -> tuple[Rows, Rows]:
    """The rest, and the rows held out at `rate`. An entity stays on one side; copies of a keyless row need not."""
    if unit or rows.key:
        held = scatter(row_code(replace(rows, key=tuple(unit) or rows.key)), seed, _PURPOSE) < rate
    else:
        rates = sa.select(bigint(0).label("digest"), bigint(rate).label("rate")).subquery("rates")
        drawn = matching.tally(thinned(rows, bigint(0), rates, seed, _PURPOSE).relation, rows.locator)
        rows, held = keep(matching.flagged(rows, rows.locator, drawn, "held_out")), ref("held_out")
    return _only(rows, ~held), _only(rows, held)


def has_label(rows: Rows, target: Column, quantity: bool) -> Expression:
    if quantity:
        return sa.func.abs(rows.value(target)) < rows.dialect.literal(float("inf"))
    return rows.exact(target).is_not(None)


def unpinned(rows: Rows) -> Rows:
    return replace(rows.then(rows.query(*rows.carried(), sa.false().label("pinned"))), has_pins=False)


def _only(rows: Rows, condition: Expression) -> Rows:
    return rows.then(rows.query(*rows.carried(), PINNED).where(condition))
