"""Keeps each row with a given probability, so that a small sample never sorts the whole table."""

import math
from dataclasses import replace

import sqlalchemy as sa

from dbsample.sql.elements import EVERYTHING, Expression, Relation, ascending, bigint, ref, verbatim
from dbsample.sql.hashing import PRIME, row_code, scatter
from dbsample.sql.rows import PINNED, Rows

RATE = ref("rate")  # Out of PRIME.
CODE = ref("code")  # On thinned rows, differs between copies of a row.
COPY = (ref("row_code"), ref("copy_number"))  # Tells thinned rows of one group apart, if they have no key.
DRAW, _PILOT = "thin", "pilot"  # The purposes of thinning.
SURPLUS = 8  # Candidates for each pick. More would spread the picks a little better, and sort longer.
SMALL_POOL = 65_536  # Sorting this many costs next to nothing.
MARGIN = 100  # Makes it all but impossible that thinning leaves a group fewer rows than its quota.


def rate(wanted: float, rows: int) -> int:
    return min(PRIME, math.ceil(PRIME * wanted / max(rows, 1)))


def _coded(rows: Rows, group: Expression) -> Rows:
    rated = rows.query(EVERYTHING, row_code(rows).label("row_code"), group.label("row_group"))
    cheap = len(rows.key) == 1 and not rows.key[0].symbolic
    return rows.then(rated) if cheap else replace(rows, select=rows.dialect.fenced(rows.dialect.render(rated)))


def _survives(draw: Expression, copies: Expression, rate: Expression) -> Expression:
    """Whether any of the copies of a code does."""
    return (rate + (PRIME - 1) - draw) % PRIME < copies * rate


def thinned(rows: Rows, group: Expression, rates: Relation, seed: int, purpose: str, live: bool = False) -> Rows:
    """Adds CODE and the columns of `rates`, which has a RATE for each value of `group` under the name digest."""
    coded = _coded(rows, group)
    code = ref("row_code")
    draw = scatter(code, seed, purpose)
    joined = coded.relation.join(rates, ref("row_group") == ref("digest"))
    if rows.key:
        return rows.then(sa.select(EVERYTHING, code.label("code")).select_from(joined).where(draw < RATE))

    # Copies are thinned systematically. Only rows whose code can have a survivor are numbered.
    copies = sa.select(code, ref("row_group"), sa.func.count().label("copies")).select_from(coded.relation)
    counted = copies.group_by(code, ref("row_group")).subquery("counted").join(rates, ref("row_group") == ref("digest"))
    names = (code.label("hit_code"), ref("row_group").label("hit_group"))
    hits = sa.select(*names).select_from(counted).where(_survives(draw, ref("copies"), RATE))
    is_hit = (code == ref("hit_code")) & (ref("row_group") == ref("hit_group"))
    matched = joined if live or rows.shortlisted else joined.join(rows.dialect.few(hits, "hits"), is_hit)
    copy = sa.func.row_number().over(partition_by=[code, ref("row_group")], order_by=ascending(rows.identity()))
    numbered = sa.select(EVERYTHING, bigint(copy - 1).label("copy_number")).select_from(matched).subquery("numbered")
    own_code = (code + scatter(ref("copy_number") % PRIME, seed, "copy")) % PRIME
    survives = (draw + ref("copy_number") * RATE) % PRIME < RATE
    return rows.then(sa.select(EVERYTHING, own_code.label("code")).select_from(numbered).where(survives))


def pilot(rows: Rows, wanted: int, total: int) -> Rows:
    """About `wanted` rows, whatever the seed."""
    if total <= wanted:
        return rows
    rows = rows.where(ref("piloted")) if rows.shortlisted else rows
    rates = sa.select(bigint(0).label("digest"), bigint(rate(wanted, total)).label("rate"))
    return thinned(rows, bigint(0), verbatim(f"({rows.dialect.render(rates)}) AS rates"), 0, _PILOT)


def shortlist(rows: Rows, group: Expression, rates: Relation, highest: int, seed: int, pilot_rate: int) -> Rows:
    """Enough of the rows for the pilot and for a DRAW at `rates` to come out as they would from all."""
    coded, code, own_rate = _coded(rows, group), ref("row_code"), ref("row_group") == ref("digest")
    draw, pilot_draw = scatter(code, seed, DRAW), scatter(code, 0, _PILOT)
    if rows.key:
        piloted = pilot_draw < pilot_rate
        # The highest rate needs no join, and usually spares it nearly all rows.
        rated = coded.where(piloted | (draw < highest)).relation.outerjoin(rates, own_rate)
        kept = sa.select(*rows.carried(), PINNED, piloted.label("piloted")).select_from(rated)
        return replace(rows.then(kept.where(piloted | (draw < RATE))), shortlisted=True)
    piloted = _survives(pilot_draw, sa.func.count(), bigint(pilot_rate))
    codes = sa.select(code.label("hit_code"), piloted.label("piloted")).group_by(code)
    hits = codes.select_from(coded.relation.outerjoin(rates, own_rate))
    hits = hits.having(piloted | _survives(draw, sa.func.count(), sa.func.max(RATE)))
    matched = coded.relation.join(rows.dialect.few(hits, "hits"), code == ref("hit_code"))
    return replace(rows.then(sa.select(*rows.carried(), PINNED, ref("piloted")).select_from(matched)), shortlisted=True)
