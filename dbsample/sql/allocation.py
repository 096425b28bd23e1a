"""Quotas worked out at query time, for live views. They equal those of `planning.quotas` on the same rows."""

from collections.abc import Sequence
from fractions import Fraction

import sqlalchemy as sa

from dbsample.columns import Column
from dbsample.spec import Spec
from dbsample.sql import thinning
from dbsample.sql.census import counted
from dbsample.sql.draws import LOT, QUOTA, start
from dbsample.sql.elements import EVERYTHING, Expression, Query, Relation, ascending, bigint, ref, step
from dbsample.sql.hashing import PRIME
from dbsample.sql.rows import Rows

MEMBERS, SIZE, LOW, CLAIM = map(ref, ("members", "size_", "low", "claim"))


def live_quotas(rows: Rows, groups: Sequence[Column], spec: Spec) -> Relation:
    """The relation that `draws.drawn` takes."""
    double, claims = rows.dialect.double, step(_claims(rows, groups, spec), "claims")
    ideal = sa.func.least(sa.func.greatest(_level(claims) * CLAIM, LOW), MEMBERS)
    ideals = sa.select(EVERYTHING, double(ideal).label("ideal")).select_from(claims).subquery("ideals")
    whole = sa.func.floor(ref("ideal"))
    remainder = sa.case((whole < MEMBERS, sa.func.floor((ref("ideal") - whole) * 10**9 + double(0.5))), else_=-1)
    rounds_up = sa.func.row_number().over(order_by=[remainder.desc(), LOT.asc()]) <= SIZE - sa.func.sum(whole).over()
    quotas = sa.select(EVERYTHING, bigint(whole + sa.cast(rounds_up, sa.Integer)).label("quota")).select_from(ideals)

    surplus = sa.func.greatest(thinning.SURPLUS, double(thinning.SMALL_POOL).op("/")(SIZE))
    rate = sa.func.least(PRIME, sa.func.ceil((PRIME * (surplus * QUOTA + thinning.MARGIN)).op("/")(MEMBERS)))
    weight = double(MEMBERS).op("/")(QUOTA)
    columns = (bigint(rate).label("rate"), LOT, QUOTA, start(spec.seed, LOT).label("start_"), weight.label("weight"))
    return step(sa.select(ref("digest"), *columns).select_from(quotas.subquery("shared")), "quotas")


def _claims(rows: Rows, groups: Sequence[Column], spec: Spec) -> Query:
    census, keys = counted(rows, groups)
    everyone, low = bigint(sa.func.sum(MEMBERS).over()), sa.func.least(MEMBERS, spec.min_per_group or 1)
    share = Fraction(str(spec.size))
    nearest = rows.dialect.quotient(everyone * (2 * share.numerator) + share.denominator, 2 * share.denominator)
    size = sa.func.least(everyone, nearest if isinstance(spec.size, float) else spec.size)
    return sa.select(
        ref("digest"),
        MEMBERS,
        (sa.func.row_number().over(order_by=ascending(keys)) - 1).label("lot"),
        low.label("low"),
        rows.dialect.double(1 if spec.allocation == "equal" else MEMBERS).label("claim"),
        bigint(sa.func.greatest(size, sa.func.sum(low).over())).label("size_"),
    ).select_from(census.subquery("counted"))


def _level(claims: Relation) -> Expression:
    """The rows for each unit of claim. The total is linear in it between the levels where a group meets a bound."""
    rises = sa.select(LOW.op("/")(CLAIM).label("at_"), CLAIM.label("slope"), (-LOW).label("base"), LOW, SIZE)
    stops = sa.select(MEMBERS.op("/")(CLAIM), -CLAIM, MEMBERS, sa.literal(0), SIZE)
    bends = rises.select_from(claims).union_all(stops.select_from(claims)).subquery("bends")
    slope, base = (sa.func.sum(ref(name)).over(order_by=ref("at_").asc()) for name in ("slope", "base"))
    left = SIZE - sa.func.sum(LOW).over() - base
    pieces = sa.select(ref("at_"), slope.label("slope"), left.label("left_")).select_from(bends).subquery("pieces")
    level = sa.case((ref("slope") > 0, ref("left_").op("/")(ref("slope"))), else_=ref("at_"))
    reached = sa.select(level).select_from(pieces).where(ref("at_") * ref("slope") <= ref("left_") + 0.001)
    return reached.order_by(ref("at_").desc()).limit(1).scalar_subquery()
