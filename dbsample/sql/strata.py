"""Sorting, equal-frequency strata and systematic working sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from dbsample.columns import NUMBERS, Column, Kind
from dbsample.plan import Plan, Plane, Tree
from dbsample.spec import Spec
from dbsample.sql.elements import Expression, Query, ascending, bigint, names, numbered, ref, refs, total
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import PINNED, Rows, raw


def leaf(rows: Rows, tree: Tree) -> Expression:
    """The leaf of `tree` that a row falls in."""
    return _sum_of_leaves(rows, [tree])


def _sum_of_leaves(rows: Rows, trees: Sequence[Tree]) -> Expression:
    vectors: dict[Column, None] = {}

    def case(tree: Tree) -> Expression:
        if isinstance(tree, int):
            return sa.literal_column(str(tree))
        column = rows.column(tree.column)
        if tree.plane:
            vectors[column] = None
        value = _height(rows, column, tree.plane) if tree.plane else rows.value(column)
        if column.kind is Kind.FLOAT and tree.cut is not None:  # NaN is below no cut, so it needs no test of its own.
            value = rows.dialect.double(raw(column))
        is_low = value.is_not(None) if tree.cut is None else value < rows.dialect.literal(tree.cut)
        return sa.case((is_low, case(tree.low)), else_=case(tree.high))

    found = total([case(tree) for tree in trees])
    for column in vectors:
        found = rows.dialect.reading(column, raw(column), found)
    return found


def _height(rows: Rows, column: Column, plane: Plane) -> Expression:
    """Written out as text: SQLAlchemy would take seconds over the thousands of terms in a tree."""
    terms = (rows.dialect.term(column, raw(column).name, place, factor) for place, factor in plane)
    return sa.literal_column(f"({' + '.join(terms)})")


def feature_columns(rows: Rows, plan: Plan) -> tuple[Column, ...]:
    return rows.named(feature.name for feature in plan.features)


def curve(rows: Rows, plan: Plan) -> Expression:
    return _sum_of_leaves(rows, plan.curve)


def quantity_bin(rows: Rows, plan: Plan, spec: Spec) -> Expression:
    """The equal-frequency bin of a regression's target, or 0."""
    return leaf(rows, plan.bins[spec.target] if spec.target and spec.task == "regression" else 0)


def measured(rows: Rows, plan: Plan, label: Column | None) -> list[Expression]:
    """What kernels need of a row: loc, the features f0, f1..., and the label if there is one."""
    features = [rows.coded(column).label(f"f{place}") for place, column in enumerate(feature_columns(rows, plan))]
    return [rows.locator.label("loc"), *features, *([rows.coded(label).label("label")] if label else [])]


@dataclass(frozen=True)
class Layout:
    """How a method wants its strata."""

    stratum_size: int
    working_sets: int = 1
    label: Column | None = None
    by: tuple[Column, ...] = ()
    merge_copies: bool = True  # Rows with equal features share one position...
    labels_apart: bool = False  # ...unless their labels differ.


@dataclass(frozen=True)
class Strata:
    """Rows to stream, in `order`. Rows that differ in a column of `parts` never share a stratum."""

    unordered: Query
    parts: tuple[str, ...]
    order: tuple[str, ...]
    streamed: tuple[str, ...]

    def ordered(self) -> Query:
        placed = self.unordered.subquery("placed")
        order = [ref(name) for name in (*self.parts, *self.order)]
        return sa.select(*map(ref, self.streamed)).select_from(placed).order_by(*ascending(order))


def strata(rows: Rows, plan: Plan, layout: Layout, seed: int) -> Strata:
    """Each row's place in its sorted cell, which is cut into strata every `stratum_size` places."""
    compared = [*feature_columns(rows, plan), *([layout.label] if layout.label and layout.labels_apart else [])]
    parts = [rows.group(layout.by).label("part")] * bool(layout.by) + [bigint(leaf(rows, plan.tree)).label("cell")]
    values = [*measured(rows, plan, layout.label), *[PINNED] * rows.has_pins]
    # Numbers and vectors are sorted as they are sent. Symbols are sent as hashes, and sorted as text.
    texts = {c: rows.exact(c).label(f"s{c.index}") for c in compared if c.kind not in {*NUMBERS, Kind.VECTOR}}
    sort = [ref("z"), *(texts.get(column, value) for column, value in zip(compared, values[1:], strict=False))]
    ties = numbered("t", _ties(rows, compared, seed))
    keyed = rows.query(*parts, curve(rows, plan).label("z"), *values, *texts.values(), *ties).subquery("keyed")

    count, order = (sa.func.dense_rank(), sort) if layout.merge_copies else (sa.func.row_number(), sort + ties)
    window: dict[str, Any] = {"partition_by": refs(parts), "order_by": ascending(refs(order))}
    places = [bigint(count.over(**window) - 1).label("place")]
    if layout.working_sets > 1:  # Of a point's first row. Its copies belong to the sets that follow.
        places.append(bigint((sa.func.rank().over(**window) - 1) % layout.working_sets).label("working_set"))
    ties = ties if layout.merge_copies else []  # Otherwise no two rows share a place.
    placed = sa.select(*refs([*parts, *values, *ties]), *places).select_from(keyed)
    return Strata(placed, names(parts), ("place", *names(ties)), names([*parts, *places, *values]))


def shuffled(rows: Rows, plan: Plan, by: Sequence[Column], seed: int) -> Strata:
    """Each `by` group as one stratum, with its pinned rows first and the rest in the order of a lottery."""
    values = [rows.group(by).label("part"), *measured(rows, plan, None), *[PINNED] * rows.has_pins]
    ties = numbered("t", _ties(rows, (), seed))
    return Strata(rows.query(*values, *ties), ("part",), names(ties), names(values))


def _ties(rows: Rows, compared: Sequence[Column], seed: int) -> list[Expression]:
    """Orders rows that look alike to the kernels. The lottery keeps the oldest key from always leading."""
    identity = rows.identity(besides=() if rows.key else compared)
    lottery = [scatter(row_code(rows), seed, "tie")] if identity else []
    return [*[~PINNED] * rows.has_pins, *lottery, *identity]
