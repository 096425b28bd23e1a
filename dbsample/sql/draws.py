"""Systematic draws: order each group's rows, then take its quota at even steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from dbsample.columns import Column
from dbsample.sql.census import group_digest
from dbsample.sql.elements import EVERYTHING, Expression, Query, Relation, ascending, bigint, numbered, ref, refs, step
from dbsample.sql.hashing import scatter
from dbsample.sql.rows import Rows
from dbsample.sql.thinning import CODE, thinned

LOT, QUOTA, START, WEIGHT = ref("lot"), ref("quota"), ref("start_"), ref("weight")
TURN = ref("turn")  # Numbers a lot's picks from 0.


@dataclass(frozen=True)
class Order:
    """Rows sort by `bucket`, then `within`. Buckets are sorted apart, so no sort holds a whole group."""

    bucket: Expression
    within: Sequence[Expression]
    thin: bool = True  # False where the order must be that of all rows.


def lottery(seed: int) -> Expression:
    return scatter(CODE, seed, "order")


def drawn(
    rows: Rows, groups: Sequence[Column], quotas: Relation, order: Order, seed: int, carry: Sequence[Expression]
) -> Query:
    """LOT, TURN, WEIGHT and `carry` for the picks. `quotas` gives each digest a rate, LOT, QUOTA, START, WEIGHT."""
    digest = group_digest(rows, groups)
    if order.thin:
        candidates = thinned(rows, digest, quotas, seed, "thin").relation
    else:
        candidates = rows.relation.join(quotas, digest == ref("digest"))
    keys = numbered("o", [*order.within, *rows.identity()])
    bucket = ref("bucket")
    columns = (LOT, QUOTA, START, WEIGHT, order.bucket.label("bucket"), *keys, *carry)
    pool = step(sa.select(*columns).select_from(candidates), "pool")

    sizes = sa.select(LOT, bucket, sa.func.count().label("n")).select_from(pool).group_by(LOT, bucket).subquery("sizes")
    through = sa.func.sum(ref("n")).over(partition_by=LOT, order_by=ascending([bucket]))
    offsets = sa.select(
        LOT.label("of_lot"),
        bucket.label("of_bucket"),
        bigint(through - ref("n")).label("before_"),
        bigint(sa.func.sum(ref("n")).over(partition_by=LOT)).label("in_lot"),
    ).select_from(sizes)

    rank = sa.func.row_number().over(partition_by=[LOT, bucket], order_by=ascending(refs(keys)))
    ranked = step(sa.select(EVERYTHING, rank.label("rank_")).select_from(pool), "ranked")
    joined = ranked.join(step(offsets, "offsets"), (ref("of_lot") == LOT) & (bucket == ref("of_bucket")))
    reach = (ref("before_") + ref("rank_")) * QUOTA + START % ref("in_lot")
    turn = rows.dialect.quotient(reach, ref("in_lot")) - 1
    return (
        sa.select(LOT, turn.label("turn"), WEIGHT, *refs(carry))
        .select_from(joined)
        .where(reach % ref("in_lot") < QUOTA)
    )


def repeated(picks: Query, repeats: Relation) -> Query:
    """Each pick once for every row of `repeats` that names it in of_lot and of_turn."""
    joined = picks.subquery("once").join(repeats, (ref("of_lot") == LOT) & (ref("of_turn") == TURN))
    return sa.select(ref("loc"), WEIGHT).select_from(joined)


def in_turn(picks: Query) -> Query:
    return sa.select(EVERYTHING).select_from(picks.subquery("picks")).order_by(*ascending([LOT, TURN]))
