"""A systematic sample along the sorted strata tree: a probability sample that looks like the table."""

from dbsample.methods.base import DrawMethod
from dbsample.plan import Plan
from dbsample.spec import Spec
from dbsample.sql.draws import Order, lottery
from dbsample.sql.rows import Rows
from dbsample.sql.strata import curve, feature_columns, leaf, quantity_bin

_TARGET_BINS_MERGED = 8


def order(rows: Rows, plan: Plan, spec: Spec) -> Order:
    band = rows.dialect.quotient(quantity_bin(rows, plan, spec), _TARGET_BINS_MERGED)
    leading = [rows.value(column) for column in feature_columns(rows, plan)[:1] if column.name in plan.bins]
    return Order(band * len(plan.shares) + leaf(rows, plan.tree), [curve(rows, plan), *leading, lottery(spec.seed)])


SPREAD = DrawMethod(name="spread", order=order, by_class=True, uses_features=True)
