"""Sorting, equal-frequency strata and systematic working sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from dbsample.columns import NUMBERS, Column, Kind
from dbsample.plan import CURVE_BITS, Plan, Plane, Tree
from dbsample.spec import Spec
from dbsample.sql.elements import EVERYTHING, Expression, Query, ascending, bigint, names, numbered, ref, total
from dbsample.sql.hashing import row_code, scatter
from dbsample.sql.rows import PINNED, Rows, raw


def leaf(rows: Rows, tree: Tree) -> Expression:
    """The leaf of `tree` that a row falls in."""
    return _sum_of_leaves(rows, [tree])


def _sum_of_leaves(rows: Rows, trees: Sequence[Tree]) -> Expression:
    """Written out as text: SQLAlchemy would take longer over the nodes of a tree than the engine does."""
    dialect, vectors = rows.dialect, dict[Column, None]()

    @cache
    def value(column: Column, has_cut: bool) -> str:
        # NaN is below no cut, so it needs no test of its own.
        plain = column.kind is Kind.FLOAT and has_cut
        return dialect.render(dialect.double(raw(column)) if plain else rows.value(column))

    def case(tree: Tree) -> str:
        if isinstance(tree, int):
            return str(tree)
        column = rows.column(tree.column)
        if tree.plane:
            vectors[column] = None
        tested = _height(rows, column, tree.plane) if tree.plane else value(column, tree.cut is not None)
        test = "IS NOT NULL" if tree.cut is None else f"< {dialect.spelled(tree.cut)}"
        return f"CASE WHEN ({tested} {test}) THEN {case(tree.low)} ELSE {case(tree.high)} END"

    found = total([sa.literal_column(case(tree)) for tree in trees])
    for column in vectors:
        found = dialect.reading(column, raw(column), found)
    return found


def _height(rows: Rows, column: Column, plane: Plane) -> str:
    return f"({' + '.join(rows.dialect.term(column, raw(column).name, place, factor) for place, factor in plane)})"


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
    compared: tuple[str, ...]  # The streamed columns in which copies agree: the features, and perhaps the label.
    sorted_by: int | None  # How many of them SQL sorts by, if not all.
    working_sets: int = 1
    label: Column | None = None
    by: tuple[Column, ...] = ()
    merge_copies: bool = True


@dataclass(frozen=True)
class Strata:
    """Rows to stream, in `order`. Rows that differ in a column of `parts` never share a stratum."""

    keyed: Query
    parts: tuple[str, ...]
    order: tuple[str, ...]  # It keeps each part together.
    sent: tuple[str, ...]
    cell: tuple[Expression, ...] = ()  # Worked out from the keyed rows, if there are cells.
    working_sets: int = 1

    @property
    def streamed(self) -> tuple[str, ...]:
        return self.parts + self.sent + ("working_set",) * (self.working_sets > 1)

    def ordered(self) -> Query:
        """One stream. A window with no order of its own numbers rows as they come, so they are sorted only once."""
        rows = sa.select(EVERYTHING).select_from(self.keyed.subquery("keyed")).order_by(*self.ascending())
        return sa.select(*map(ref, self.streamed)).select_from(self._numbered(rows).subquery("numbered"))

    def partitioned(self) -> Query:
        """For an engine that sorts each part by itself."""
        return self._numbered(self.keyed, partition_by=list(map(ref, self.parts)), order_by=self.ascending())

    def ascending(self) -> list[Expression]:
        return ascending(list(map(ref, self.order)))

    def _numbered(self, rows: Query, **window: Any) -> Query:
        placed = sa.select(EVERYTHING, *self.cell).select_from(rows.subquery("rows_"))
        if self.working_sets == 1:
            return placed
        working_set = bigint((sa.func.row_number().over(**window) - 1) % self.working_sets)
        return sa.select(EVERYTHING, working_set.label("working_set")).select_from(placed.subquery("placed"))


def strata(rows: Rows, plan: Plan, layout: Layout, seed: int) -> Strata:
    """Each cell's rows along the curve. Cell and curve share a column: a short key halves the time of a sort."""
    columns = [*feature_columns(rows, plan), *([layout.label] if layout.label else [])]
    leading = columns[: layout.sorted_by or len(layout.compared)]
    part = [rows.group(layout.by).label("part")] * bool(layout.by)
    z = (bigint(leaf(rows, plan.tree)) * 2**CURVE_BITS + curve(rows, plan)).label("z")
    cell = bigint(rows.dialect.quotient(ref("z"), 2**CURVE_BITS)).label("cell")
    values = [*measured(rows, plan, layout.label), *[PINNED] * rows.has_pins]
    # Numbers and vectors are sorted as they are sent. Symbols are sent as hashes, and sorted as text.
    texts = {c: rows.exact(c).label(f"s{c.index}") for c in leading if c.kind not in {*NUMBERS, Kind.VECTOR}}
    sort = [texts.get(column, value) for column, value in zip(leading, values[1:], strict=False)]
    ties = numbered("t", _ties(rows, leading, seed))
    keyed, order = rows.query(*part, z, *values, *texts.values(), *ties), names([*part, z, *sort, *ties])
    return Strata(keyed, names([*part, cell]), order, names(values), (cell,), layout.working_sets)


def shuffled(rows: Rows, plan: Plan, by: Sequence[Column], seed: int) -> Strata:
    """Each `by` group as one stratum, with its pinned rows first and the rest in the order of a lottery."""
    values, ties = [*measured(rows, plan, None), *[PINNED] * rows.has_pins], numbered("t", _ties(rows, (), seed))
    keyed = rows.query(rows.group(by).label("part"), *values, *ties)
    return Strata(keyed, ("part",), ("part", *names(ties)), names(values))


def _ties(rows: Rows, compared: Sequence[Column], seed: int) -> list[Expression]:
    """Orders rows that agree in `compared`. The lottery keeps the oldest key from always leading."""
    identity = rows.identity(besides=() if rows.key else compared)
    lottery = [sa.cast(scatter(row_code(rows), seed, "tie"), sa.Integer)] if identity else []
    return [*[~PINNED] * rows.has_pins, *lottery, *identity]
