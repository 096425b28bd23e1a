"""Systematic draws: order each group's rows, then take its quota at even steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from dbsample.columns import Column
from dbsample.sql.census import group_digest
from dbsample.sql.elements import EVERYTHING, Expression, Query, Relation, ascending, bigint, numbered, ref, refs, step
from dbsample.sql.hashing import PRIME, constant, scatter
from dbsample.sql.rows import Rows
from dbsample.sql.thinning import CODE, COPY, DRAW, thinned

LOT, QUOTA, START, WEIGHT = ref("lot"), ref("quota"), ref("start_"), ref("weight")
TURN = ref("turn")  # Numbers a lot's picks from 0.
_BUCKET = ref("bucket")


@dataclass(frozen=True)
class Order:
    """Rows sort by `bucket`, then `within`. Buckets are sorted apart, so no sort holds a whole group."""

    bucket: Expression
    within: Sequence[Expression]
    thin: bool = True
    live: bool = False  # A view cannot steer the planner, so it avoids joins that could become nested loops.


def lottery(seed: int) -> Expression:
    return scatter(CODE, seed, "order")


def start(seed: int, lot: Any) -> Any:
    """Where a lot's steps begin. `lot` is a number, or SQL for one."""
    return (lot * constant(seed, "stride") + constant(seed, "start")) % PRIME


def drawn(
    rows: Rows, groups: Sequence[Column], quotas: Relation, order: Order, seed: int, carry: Sequence[Expression]
) -> Query:
    """LOT, TURN, WEIGHT and `carry` for the picks. `quotas` gives each digest a rate, LOT, QUOTA, START, WEIGHT."""
    digest = group_digest(rows, groups)
    if order.thin:
        candidates = thinned(rows, digest, quotas, seed, DRAW, order.live).relation
    else:
        candidates = rows.relation.join(quotas, digest == ref("digest"))
    # Thinning has put keyless rows in order already, which saves sorting them by every column again.
    identity = [*COPY, *map(rows.exact, groups)] if order.thin and not rows.key else rows.identity()
    keys = numbered("o", [*order.within, *identity])
    columns = (LOT, QUOTA, START, WEIGHT, order.bucket.label("bucket"), *keys, *carry)
    pool = step(sa.select(*columns).select_from(candidates), "pool")
    ranked = _ranked(pool, refs(keys)) if order.live else _ranked_by_bucket(pool, refs(keys))
    reach = ref("rank_") * QUOTA + START % ref("in_lot")
    turn = rows.dialect.quotient(reach, ref("in_lot")) - 1
    picks = sa.select(LOT, turn.label("turn"), WEIGHT, *refs(carry)).select_from(step(ranked, "ranked"))
    return picks.where(reach % ref("in_lot") < QUOTA)


def _ranked(pool: Relation, keys: Sequence[Expression]) -> Query:
    rank = sa.func.row_number().over(partition_by=LOT, order_by=ascending([_BUCKET, *keys]))
    return sa.select(
        EVERYTHING, rank.label("rank_"), sa.func.count().over(partition_by=LOT).label("in_lot")
    ).select_from(pool)


def _ranked_by_bucket(pool: Relation, keys: Sequence[Expression]) -> Query:
    sizes = sa.select(LOT, _BUCKET, sa.func.count().label("n")).select_from(pool).group_by(LOT, _BUCKET)
    through = sa.func.sum(ref("n")).over(partition_by=LOT, order_by=ascending([_BUCKET]))
    offsets = sa.select(
        LOT.label("of_lot"),
        _BUCKET.label("of_bucket"),
        bigint(through - ref("n")).label("before_"),
        bigint(sa.func.sum(ref("n")).over(partition_by=LOT)).label("in_lot"),
    ).select_from(sizes.subquery("sizes"))
    rank = sa.func.row_number().over(partition_by=[LOT, _BUCKET], order_by=ascending(keys))
    inside = step(sa.select(EVERYTHING, rank.label("in_bucket")).select_from(pool), "buckets")
    joined = inside.join(step(offsets, "offsets"), (ref("of_lot") == LOT) & (ref("of_bucket") == _BUCKET))
    return sa.select(EVERYTHING, (ref("before_") + ref("in_bucket")).label("rank_")).select_from(joined)


def repeated(picks: Query, repeats: Relation) -> Query:
    """Each pick once for every row of `repeats` that names it in of_lot and of_turn."""
    joined = picks.subquery("once").join(repeats, (ref("of_lot") == LOT) & (ref("of_turn") == TURN))
    return sa.select(ref("loc"), WEIGHT).select_from(joined)


def in_turn(picks: Query) -> Query:
    return sa.select(EVERYTHING).select_from(picks.subquery("picks")).order_by(*ascending([LOT, TURN]))
