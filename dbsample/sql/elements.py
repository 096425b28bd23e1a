"""The few building blocks that SQLAlchemy Core lacks."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Expression = sa.ColumnElement[Any]
Query = sa.Select[*tuple[Any, ...]]
Relation = sa.FromClause

EVERYTHING: Expression = sa.literal_column("*")


class Template(FunctionElement[Any]):
    """SQL of our own with `{0}`, `{1}`... in place of expressions. Users' text never goes in the pattern."""

    inherit_cache = False

    def __init__(self, pattern: str, *arguments: Any) -> None:
        self.pattern = pattern
        super().__init__(*arguments)


@compiles(Template)
def _fill(template: Template, compiler: SQLCompiler, **options: Any) -> str:
    return template.pattern.format(*(compiler.process(part, **options) for part in template.clauses))


def ref(name: str) -> Expression:
    """A column of whichever step is being read. The steps of a query never use one name for two things."""
    return sa.column(name)


def names(columns: Sequence[Expression]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def refs(columns: Sequence[Expression]) -> list[Expression]:
    """Named columns, as the next step reads them."""
    return [ref(name) for name in names(columns)]


def numbered(prefix: str, expressions: Sequence[Expression]) -> list[Expression]:
    return [expression.label(f"{prefix}{place}") for place, expression in enumerate(expressions)]


def verbatim(sql: str) -> Relation:
    """A FROM item that is already SQL."""
    return sa.table(sa.quoted_name(sql, quote=False))


def step(query: Query, name: str) -> Relation:
    """A named step. The prefix keeps it from hiding a user's table."""
    return query.cte(f"dbsample_{name}")


def ascending(expressions: Sequence[Expression]) -> list[Expression]:
    return [expression.asc().nulls_last() for expression in expressions]


def total(terms: Sequence[Expression]) -> Expression:
    """A sum in balanced brackets: engines limit the depth of an expression."""
    if len(terms) < 2:
        return terms[0] if terms else bigint(0)
    return Template("({0} + {1})", total(terms[: len(terms) // 2]), total(terms[len(terms) // 2 :]))


def bigint(value: Any) -> Expression:
    return sa.cast(value, sa.BigInteger)
