"""Refreshes a sample whose method finds its own size. Kept rows stay, and only rows that need a look get one."""

from dataclasses import replace

import sqlalchemy as sa

from dbsample.arrays import from_arrow
from dbsample.sampling import streaming
from dbsample.sampling.stored import WEIGHT, Stored
from dbsample.sql import matching, strata
from dbsample.sql.elements import EVERYTHING, Expression, bigint, ref
from dbsample.sql.rows import PINNED, Rows

_DENSE_SHARE = 0.25


def extend(stored: Stored, appended: Rows | None, rows_before: int) -> None:
    """`appended` holds the new rows, if nothing else has changed."""
    job = stored.job
    waiting = appended or _after_changes(stored)
    # SimSam's threshold adapts to any density. Where it keeps much of the table, comparing new rows with all that
    # was kept would cost most of a rebuild, so they meet only their own copies.
    neighbours: Expression = sa.true()
    if job.spec.strategy and not job.spec.trials and rows_before > _DENSE_SHARE * job.total:
        point = job.rows.group(strata.feature_columns(job.rows, job.plan))
        neighbours = point.in_(waiting.query(point))

    columns, dialect = job.source.carried(), job.rows.dialect
    old = stored.sample.query(*columns, sa.true().label("pinned"), (WEIGHT - 1).label("credit")).where(neighbours)
    both = old.union_all(waiting.query(*columns, PINNED, dialect.double(0).label("credit"))).subquery("both_")
    numbered = sa.select(EVERYTHING, sa.func.row_number().over().label("frame_row")).select_from(both)
    rows = replace(stored.keep(job.rows.then(numbered)), positioned=True, has_pins=True)
    picks = streaming.pick(replace(job, rows=rows))
    stored.remove(neighbours)
    stored.add(rows.relation.join(picks.relation, ref("frame_row") == ref("loc")), WEIGHT + ref("credit"))


def _after_changes(stored: Stored) -> Rows:
    """Brings the kept rows up to date. Returns the rows that are new or changed, or may have lost their leader."""
    job, surviving = stored.job, stored.surviving()
    cell = bigint(strata.leaf(job.rows, job.plan.tree))
    if job.spec.threshold is None:
        emptied = stored.sample.query(cell.label("cell")).except_(surviving.query(cell))
        bereft = sa.select(ref("cell")).select_from(emptied.subquery("emptied"))
    else:
        unchanged = matching.tally(surviving.relation, stored.entry)
        lost = matching.flagged(stored.sample, stored.entry, unchanged, "unchanged").where(~ref("unchanged"))
        bereft = lost.query(cell.label("cell")).distinct()
    again = cell.in_(from_arrow(job.snapshot.fetch(bereft)["cell"]).tolist() or [-1])
    stored.remove()
    stored.add(surviving.relation, sa.case((again, 1), else_=WEIGHT))
    marked = matching.flagged(stored.aged(), job.rows.locator, stored.held(), "held", "seen")
    return stored.keep(marked.where(~ref("held") & (~ref("seen") | PINNED | again)))
