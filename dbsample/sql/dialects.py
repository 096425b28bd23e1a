"""Every difference in spelling between the engines. What is spelled here means the same on all of them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer, SQLCompiler

from dbsample.columns import Column, Kind
from dbsample.sql.elements import Expression, Query, Relation, Template, bigint, verbatim

Typed = tuple[Column, Expression]


class Dialect:
    quote_mark = '"'
    double_type = "DOUBLE"
    ones_pattern = "bit_count({0})"
    text_pattern: str  # Text that compares by code point, whatever the column's collation.
    quotient_pattern: str
    md5_pattern: str  # The first 32 bits of the MD5, as an integer.
    uuid_pattern: str  # The first 32 bits of a UUID plus its last 60.
    digest_pattern: str  # 64 bits. The engine's own hash: fast, and never used to order rows.

    def __init__(self) -> None:
        self._compiler = DefaultDialect(paramstyle="named")
        self._compiler.supports_native_boolean = True
        self._compiler.identifier_preparer = IdentifierPreparer(self._compiler, initial_quote=self.quote_mark)

    def render(self, query: sa.ClauseElement, compiler: type[SQLCompiler] = SQLCompiler) -> str:
        return str(compiler(self._compiler, query, compile_kwargs={"literal_binds": True}))

    def quote(self, *names: str) -> str:
        mark = self.quote_mark
        return ".".join(mark + name.replace(mark, mark * 2) + mark for name in names)

    def string(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def spelled(self, value: float | str) -> str:
        if isinstance(value, str):
            return self.string(value)
        if value - value != 0:
            return f"CAST({self.string(repr(value).replace('inf', 'Infinity'))} AS {self.double_type})"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"  # Without an exponent it would be a decimal.

    def literal(self, value: float | str) -> Expression:
        return sa.literal_column(self.spelled(value))

    def double(self, value: Any) -> Expression:
        return Template(f"CAST({{0}} AS {self.double_type})", value)

    def text(self, value: Expression) -> Expression:
        return Template(self.text_pattern, value)

    def quotient(self, dividend: Expression, divisor: Any) -> Expression:
        return Template(self.quotient_pattern, dividend.self_group(), bigint(divisor))

    def number(self, column: Column, value: Expression) -> Expression:
        """A double, or NULL where the value is missing. Times are seconds."""
        if column.kind is Kind.TIME:
            return self.seconds(column, value)
        if column.kind is Kind.BOOLEAN:
            return self.double(sa.cast(value, sa.Integer))
        if column.kind is Kind.INTEGER:
            return self.double(value)
        return sa.func.nullif(self.double(value), self.literal(float("nan")))

    def seconds(self, column: Column, value: Expression) -> Expression:
        raise NotImplementedError

    def vector(self, column: Column, value: Expression) -> Expression:
        """An array of 32-bit floats."""
        raise NotImplementedError

    def term(self, column: Column, name: str, place: int, factor: int) -> str:
        """A vector's element as a float, times a factor, as a double. It belongs inside `reading`."""
        element = f"{name}[{place + 1}]"
        return f"{factor}e0 * " + (f"CAST({element} AS REAL)" if "DOUBLE" in column.declared else element)

    def reading(self, column: Column, value: Expression, expression: Expression) -> Expression:
        """An expression that names many elements of one vector."""
        return expression

    def digest(self, values: Sequence[Typed]) -> Expression:
        arguments = ", ".join(f"{{{place}}}" for place in range(len(values)))
        return Template(self.digest_pattern.format(arguments), *(self._hashable(*typed) for typed in values))

    def symbol_digest(self, column: Column, value: Expression) -> Expression:
        return self.digest([(column, value)])

    def _hashable(self, column: Column, value: Expression) -> Expression:
        return self.text(value) if column.kind is Kind.TEXT else value

    def fenced(self, select: str) -> str:
        """A SELECT whose columns are computed once, however often the next step names them."""
        return select

    def few(self, query: Query, name: str) -> Relation:
        """A subquery with about as many rows as the sample has candidates, for the table to be joined with."""
        return query.subquery(name)


class DuckDBDialect(Dialect):
    text_pattern = '(CAST({0} AS VARCHAR) COLLATE "C")'
    quotient_pattern = "({0} // {1})"
    md5_pattern = "CAST('0x' || substr(md5({0}), 1, 8) AS BIGINT)"
    uuid_pattern = (
        "(CAST(CAST({0} AS UHUGEINT) >> 96 AS BIGINT) + CAST(CAST({0} AS UHUGEINT) & 1152921504606846975 AS BIGINT))"
    )
    digest_pattern = "CAST(hash({}) >> 1 AS BIGINT)"

    def seconds(self, column: Column, value: Expression) -> Expression:
        return sa.func.epoch(value)

    def vector(self, column: Column, value: Expression) -> Expression:
        return Template("CAST({0} AS FLOAT[])", value)


class PostgresDialect(Dialect):
    double_type = "DOUBLE PRECISION"
    ones_pattern = "bit_count(CAST({0} AS BIT(64)))"
    text_pattern = '(CAST({0} AS TEXT) COLLATE "C")'
    quotient_pattern = "(CAST({0} AS BIGINT) / {1})"
    md5_pattern = "CAST(CAST('x' || substr(md5({0}), 1, 8) AS BIT(32)) AS BIGINT)"
    uuid_pattern = (
        "(CAST(CAST('x' || encode(substr(uuid_send({0}), 1, 4), 'hex') AS BIT(32)) AS BIGINT)"
        " + (CAST(CAST('x' || encode(substr(uuid_send({0}), 9), 'hex') AS BIT(64)) AS BIGINT) & 1152921504606846975))"
    )
    digest_pattern = "hash_record_extended(ROW({}), 0)"

    def string(self, value: str) -> str:
        # The E form means the same under either value of standard_conforming_strings.
        return "E" + super().string(value.replace("\\", "\\\\")) if "\\" in value else super().string(value)

    def seconds(self, column: Column, value: Expression) -> Expression:
        return Template("nullif(nullif(date_part('epoch', {0}), 'Infinity'), '-Infinity')", value)

    def vector(self, column: Column, value: Expression) -> Expression:
        return Template("CAST({0} AS REAL[])", value)

    def reading(self, column: Column, value: Expression, expression: Expression) -> Expression:
        # A long array would be fetched from its TOAST table again for each element.
        pattern = "(SELECT {0} FROM (SELECT ({1})[:] AS {2} OFFSET 0) AS unpacked)"
        return Template(pattern, expression, self.vector(column, value), value)

    def symbol_digest(self, column: Column, value: Expression) -> Expression:
        return sa.func.hashtextextended(self.text(value), 0)  # Forming a row costs more than hashing it.

    def _hashable(self, column: Column, value: Expression) -> Expression:
        # Postgres folds 64-bit integers and timestamps to 32 bits before it hashes them.
        if column.kind is Kind.INTEGER:
            return sa.func.int8send(bigint(value))
        if column.kind is Kind.TIME:
            return Template("date_part('epoch', {0})", value)
        if column.kind is Kind.VECTOR:
            return self.vector(column, value)
        return self.text(value) if column.kind in (Kind.TEXT, Kind.DECIMAL, Kind.OTHER) else value

    def fenced(self, select: str) -> str:
        return f"{select} OFFSET 0"


class SparkDialect(Dialect):
    quote_mark = "`"
    text_pattern = "(CAST({0} AS STRING) COLLATE UTF8_BINARY)"
    quotient_pattern = "({0} DIV {1})"
    md5_pattern = "CAST(conv(substr(md5({0}), 1, 8), 16, 10) AS BIGINT)"
    digest_pattern = "xxhash64({})"

    def __init__(self, broadcasts: bool = False) -> None:
        super().__init__()
        self._broadcasts = broadcasts

    def string(self, value: str) -> str:
        # What quotes, backslashes and ${name} mean in a literal depends on the session's settings.
        return f"CAST(X'{value.encode().hex()}' AS STRING)" if set(value) & set("'\\$") else f"'{value}'"

    def number(self, column: Column, value: Expression) -> Expression:
        # Spark generates much less code for this than for nullif.
        if column.kind is Kind.FLOAT:
            return sa.func.nanvl(self.double(value), self.double(sa.null()))
        return self.double(value) if column.kind is Kind.DECIMAL else super().number(column, value)

    def seconds(self, column: Column, value: Expression) -> Expression:
        if column.declared in ("date", "timestamp"):
            pattern = "unix_date({0}) * 86400e0" if column.declared == "date" else "unix_micros({0}) / 1e6"
            return self.double(Template(pattern, value))
        # Spark's functions would read a time without a zone in the session's zone.
        if column.declared == "timestamp_ntz":
            value = Template("({0} - TIMESTAMP_NTZ '1970-01-01 00:00:00')", value)
        return self.double(Template("CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(20, 6))", value))

    def vector(self, column: Column, value: Expression) -> Expression:
        return Template("CAST({0} AS ARRAY<FLOAT>)", value)

    def term(self, column: Column, name: str, place: int, factor: int) -> str:
        return f"{factor}e0 * CAST(get({name}, {place}) AS FLOAT)"

    def _hashable(self, column: Column, value: Expression) -> Expression:
        # Spark's hash skips a NULL, so that (1, NULL) would equal (NULL, 1). It refuses maps.
        hashed = self.text(value) if column.kind in (Kind.TEXT, Kind.OTHER) else value
        return Template("{0}, isnull({1})", hashed, value)

    def few(self, query: Query, name: str) -> Relation:
        if not self._broadcasts:
            return super().few(query, name)
        return verbatim(f"(SELECT /*+ BROADCAST({name}) */ * FROM ({self.render(query)}) AS {name}) AS {name}")
