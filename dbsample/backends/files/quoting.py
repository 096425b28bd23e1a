"""Users' names and values as SQL text."""

from dbsample.sql.dialects import DuckDBDialect

_DIALECT = DuckDBDialect()
identifier = _DIALECT.quote


def literal(text: str) -> str:
    return _DIALECT.string(text).replace("\0", "' || chr(0) || '")
