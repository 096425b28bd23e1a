"""The rows being sampled, and the expressions that every query reads them through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sqlalchemy as sa

from dbsample.columns import NUMBERS, Column, Kind
from dbsample.errors import unknown
from dbsample.sql.dialects import Dialect
from dbsample.sql.elements import EVERYTHING, Expression, Query, Relation, bigint, ref, total, verbatim

PINNED = ref("pinned")
_SYMBOL_CODES = 2**52  # Doubles hold whole numbers up to here exactly.
_INTEGER_GROUPS = 2**62 - 57


def raw(column: Column) -> Expression:
    return ref(f"c{column.index}")


def renamed(origin: str, width: int, where: str | None, include: str | None, positioned: bool = False) -> str:
    """A SELECT of a user's relation with the columns c0, c1... and pinned: no name of theirs meets one of ours."""
    names = [f"c{index}" for index in range(width)] + ["frame_row"] * positioned + ["pinned"]
    pinned = f"coalesce((\n{include}\n), false)" if include else "false"
    condition = f" WHERE (\n{where}\n)" if where else ""
    return f"SELECT * FROM (SELECT *, {pinned} FROM {origin}{condition}) AS renamed({', '.join(names)})"


@dataclass(frozen=True)
class Rows:
    dialect: Dialect
    select: str  # Gives c0, c1... and pinned; for a frame also frame_row.
    columns: tuple[Column, ...]
    key: tuple[Column, ...] = ()
    positioned: bool = False
    has_pins: bool = False
    shortlisted: bool = False  # Only rows that thinning may keep are left, and piloted marks those of the pilot.

    @property
    def relation(self) -> Relation:
        return verbatim(f"({self.select}) AS dbsample_rows")

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            raise unknown("column", name, self._by_name)
        return self._by_name[name]

    def named(self, names: Iterable[str]) -> tuple[Column, ...]:
        return tuple(map(self.column, names))

    def query(self, *columns: Expression) -> Query:
        return sa.select(*columns).select_from(self.relation)

    def then(self, query: Query) -> "Rows":
        """These rows after a step that passes their columns on."""
        return replace(self, select=self.dialect.render(query))

    def where(self, condition: Expression) -> "Rows":
        return self.then(self.query(EVERYTHING).where(condition))

    def carried(self) -> list[Expression]:
        """What a step must pass on, pinned aside, for its result to be rows again."""
        return [*map(raw, self.columns), *[ref("frame_row")] * self.positioned]

    def value(self, column: Column) -> Expression:
        """What similarity and the strata tree see: a double, or text in code point order."""
        if column.kind in NUMBERS:
            return self.dialect.number(column, raw(column))
        if column.kind is Kind.VECTOR:
            return self.dialect.vector(column, raw(column))
        return self.dialect.text(raw(column))

    def exact(self, column: Column) -> Expression:
        """What rows are grouped and told apart by."""
        if column.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.BYTES, Kind.UUID):
            return raw(column)
        return self.value(column)

    def coded(self, column: Column) -> Expression:
        """What kernels receive: a number as it is, a symbol as a whole number that only its equals share."""
        if column.kind in NUMBERS or column.kind is Kind.VECTOR:
            return self.value(column)
        code = self.dialect.symbol_digest(column, raw(column)) % _SYMBOL_CODES
        return sa.case((raw(column).is_not(None), self.dialect.double(code)))

    def digest(self, columns: Sequence[Column]) -> Expression:
        return self.dialect.digest([(column, raw(column)) for column in columns])

    def group(self, columns: Sequence[Column], exact: Sequence[Expression] | None = None) -> Expression:
        """One integer for each combination of values, which are the columns' own unless `exact` gives them."""
        values = [self.exact(column) for column in columns] if exact is None else exact
        if not columns:
            return bigint(0)
        if len(columns) == 1 and columns[0].kind is Kind.INTEGER:  # Positive, and cheaper than a hash.
            return sa.func.coalesce(bigint(values[0]) % _INTEGER_GROUPS + _INTEGER_GROUPS, 0)
        kinds = {Kind.TIME: Kind.FLOAT, Kind.OTHER: Kind.TEXT}
        typed = [replace(column, kind=kinds.get(column.kind, column.kind)) for column in columns]
        return self.dialect.digest(list(zip(typed, values, strict=True)))

    @property
    def locator(self) -> Expression:
        """An integer that finds a row again. Only identical rows without a key share one."""
        if self.positioned:
            return ref("frame_row")
        if len(self.key) == 1 and self.key[0].kind is Kind.INTEGER:
            return bigint(raw(self.key[0]))
        return self.digest(self.key or self.columns)

    def identity(self, besides: Sequence[Column] = ()) -> list[Expression]:
        """An order, the same on every engine, of rows that agree on `besides`."""
        told_apart = [self.exact(column) for column in self.key or self.columns if column not in besides]
        if self.key:
            return told_apart
        # NULL and NaN compare as one value, but a row must come out with its own.
        nulls = [
            sa.case((raw(c).is_(None), 2 ** (c.index % 31)), else_=bigint(0))
            for c in self.columns
            if c.kind is Kind.FLOAT
        ]
        return told_apart + [total(nulls)] * bool(nulls) + [ref("frame_row")] * self.positioned
