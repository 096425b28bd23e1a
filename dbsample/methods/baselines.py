"""The baselines R, RS, S and SS of Reinartz, "Similarity-Driven Sampling for Data Mining" (1998)."""

from collections.abc import Sequence

from dbsample.columns import Column
from dbsample.methods.base import DrawMethod
from dbsample.plan import Plan
from dbsample.spec import Spec
from dbsample.sql.draws import Order, lottery
from dbsample.sql.elements import Expression
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import Rows
from dbsample.sql.strata import feature_columns, leaf, quantity_bin

_BUCKET_WIDTH = 2**25


def _random(rows: Rows, plan: Plan, spec: Spec) -> Order:
    return Order(rows.dialect.quotient(lottery(spec.seed), _BUCKET_WIDTH), [lottery(spec.seed)])


def _stratified(rows: Rows, plan: Plan, spec: Spec) -> Order:
    if spec.task == "regression":
        return Order(quantity_bin(rows, plan, spec), [lottery(spec.seed)])
    return _random(rows, plan, spec)


def _along(rows: Rows, plan: Plan, columns: Sequence[Column], *ties: Expression) -> Order:
    bucket = leaf(rows, plan.bins.get(columns[0].name, 0) if columns else 0)
    return Order(bucket, [*map(rows.exact, columns), *ties])


def _systematic(rows: Rows, plan: Plan, spec: Spec) -> Order:
    return _along(rows, plan, (rows.key or rows.columns)[:1])


def _sorted(rows: Rows, plan: Plan, spec: Spec) -> Order:
    # In key order, the steps through equal rows could all land on the oldest.
    return _along(rows, plan, feature_columns(rows, plan), scatter(row_code(rows), spec.seed, "tie"))


BASELINES = (
    DrawMethod(name="random", order=_random, options={"replace": False}),
    DrawMethod(name="stratified", order=_stratified, options={"replace": False}, by_class=True, target="required"),
    DrawMethod(name="systematic", order=_systematic, thins=False),
    DrawMethod(name="sorted", order=_sorted, uses_features=True, thins=False),
)
