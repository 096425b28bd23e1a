"""Keeps each row with a given probability, so that a small sample never sorts the whole table."""

import math
from dataclasses import replace

import sqlalchemy as sa

from dbsample.sql.elements import EVERYTHING, Expression, Relation, ascending, bigint, ref, verbatim
from dbsample.sql.hashing import PRIME, row_code, scatter
from dbsample.sql.rows import Rows

RATE = ref("rate")  # Out of PRIME.
CODE = ref("code")  # On thinned rows, differs between copies of a row.
PILOT = "pilot"
SURPLUS = 8  # Candidates for each pick. More would spread the picks a little better, and sort longer.
SMALL_POOL = 65_536  # Sorting this many costs next to nothing.
MARGIN = 100  # Makes it all but impossible that thinning leaves a group fewer rows than its quota.


def rate(wanted: float, rows: int) -> int:
    return min(PRIME, math.ceil(PRIME * wanted / max(rows, 1)))


def thinned(rows: Rows, group: Expression, rates: Relation, seed: int, purpose: str, live: bool = False) -> Rows:
    """Adds CODE and the columns of `rates`, which has a RATE for each value of `group` under the name digest."""
    rated = rows.query(EVERYTHING, row_code(rows).label("row_code"), group.label("row_group"))
    cheap = len(rows.key) == 1 and not rows.key[0].symbolic
    coded = rows.then(rated) if cheap else replace(rows, select=rows.dialect.fenced(rows.dialect.render(rated)))
    code = ref("row_code")
    draw = scatter(code, seed, purpose)
    joined = coded.relation.join(rates, ref("row_group") == ref("digest"))
    if rows.key:
        return rows.then(sa.select(EVERYTHING, code.label("code")).select_from(joined).where(draw < RATE))

    # Copies are thinned systematically. Only rows whose code can have a survivor are numbered.
    copies = sa.select(code, ref("row_group"), sa.func.count().label("copies")).select_from(coded.relation)
    counted = copies.group_by(code, ref("row_group")).subquery("counted").join(rates, ref("row_group") == ref("digest"))
    names = (code.label("hit_code"), ref("row_group").label("hit_group"))
    hits = sa.select(*names).select_from(counted).where((draw < RATE) | (draw + (ref("copies") - 1) * RATE >= PRIME))
    is_hit = (code == ref("hit_code")) & (ref("row_group") == ref("hit_group"))
    matched = joined if live else joined.join(rows.dialect.few(hits, "hits"), is_hit)
    copy = sa.func.row_number().over(partition_by=[code, ref("row_group")], order_by=ascending(rows.identity()))
    numbered = sa.select(EVERYTHING, bigint(copy - 1).label("copy_number")).select_from(matched).subquery("numbered")
    own_code = (code + scatter(ref("copy_number") % PRIME, seed, "copy")) % PRIME
    survives = (draw + ref("copy_number") * RATE) % PRIME < RATE
    return rows.then(sa.select(EVERYTHING, own_code.label("code")).select_from(numbered).where(survives))


def pilot(rows: Rows, wanted: int, total: int) -> Rows:
    """About `wanted` rows, whatever the seed."""
    if total <= wanted:
        return rows
    rates = sa.select(bigint(0).label("digest"), bigint(rate(wanted, total)).label("rate"))
    return thinned(rows, bigint(0), verbatim(f"({rows.dialect.render(rates)}) AS rates"), 0, PILOT)
