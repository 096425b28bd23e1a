"""Spark copies a named step into each place that reads it. Here the costly ones are computed once."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from dbsample.backends.spark.session import Views
from dbsample.sql.dialects import Dialect
from dbsample.sql.elements import Query

_READ_AGAIN = ("dbsample_pool", "dbsample_picks")


def staged(query: Query, dialect: Dialect, views: Views) -> str:
    """The query's SQL, with a view in place of each step."""
    made: dict[str, str] = {}

    class Compiler(SQLCompiler):
        def visit_cte(self, cte: sa.CTE, *_: Any, **__: Any) -> str:
            if cte.name not in made:
                frame = views.session.sql(dialect.render(cte.element, Compiler))
                made[cte.name] = views.cached(frame) if cte.name in _READ_AGAIN else views.add(frame)
            return made[cte.name]

    return dialect.render(query, Compiler)
