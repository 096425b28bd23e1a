"""Pseudo-random numbers for rows, in 64-bit integer arithmetic that every engine does alike."""

import hashlib

import sqlalchemy as sa

from dbsample.columns import Column, Kind
from dbsample.sql.elements import Expression, Template, bigint, total
from dbsample.sql.rows import Rows, raw

PRIME = 2_147_483_629
_CONTENT_COLUMNS = 8
_TEXT_PREFIX = 200
_FLOAT_LIMIT = 4e12
_FLOAT_STEPS = 2.0**20


def constant(*words: object) -> int:
    """A number from 1 to PRIME - 1 that depends only on the words."""
    return int.from_bytes(hashlib.sha256(repr(words).encode()).digest()[:8]) % (PRIME - 1) + 1


def scatter(code: Expression, seed: int, purpose: str) -> Expression:
    """Uniform from 0 to PRIME - 1. Quadratic in `code`, so that evenly spaced keys leave no pattern."""
    factor, first, second = (constant(seed, purpose, part) for part in range(3))
    pattern = f"(((({{0}} * {factor | 1} + {first}) & {2**31 - 1}) * {{0}} + {2**62 + second}) % {PRIME})"
    return Template(pattern, code.self_group())


def row_code(rows: Rows) -> Expression:
    """A code of the key, or of some of a keyless row's values. Rows may share one."""
    columns = rows.key or _content(rows)
    codes = [_code(rows, column) % PRIME for column in columns]
    if len(codes) == 1:
        return codes[0]
    return total([code * constant("column", place) % PRIME for place, code in enumerate(codes)]) % PRIME


def _content(rows: Rows) -> list[Column]:
    """A few cheap columns. A weak code costs time only: all the values order the rows that share it."""
    usable = [column for column in rows.columns if column.kind is not Kind.OTHER]
    cheap = [column for column in usable if column.kind not in (Kind.TEXT, Kind.BYTES)]
    chosen = cheap if len(cheap) >= _CONTENT_COLUMNS // 2 else usable
    return chosen[:: -(-len(chosen) // _CONTENT_COLUMNS) or 1]


def _code(rows: Rows, column: Column) -> Expression:
    dialect = rows.dialect
    if column.kind is Kind.INTEGER:
        code = bigint(raw(column))
    elif column.kind is Kind.UUID:
        code = Template(dialect.uuid_pattern, raw(column))
    elif column.kind is Kind.BYTES:
        code = Template(dialect.md5_pattern, raw(column))
    elif column.kind in (Kind.FLOAT, Kind.TIME, Kind.BOOLEAN, Kind.VECTOR) or (
        column.kind is Kind.DECIMAL and not rows.key
    ):
        # Both functions skip NULL, which so gets the lowest code.
        above = sa.func.greatest(_number(rows, column), dialect.literal(-_FLOAT_LIMIT))
        return bigint(
            sa.func.floor(sa.func.least(above, dialect.literal(_FLOAT_LIMIT)) * dialect.literal(_FLOAT_STEPS))
        )
    else:
        text = dialect.text(raw(column))
        code = Template(dialect.md5_pattern, text if rows.key else sa.func.left(text, _TEXT_PREFIX))
    return sa.func.coalesce(code, PRIME - 1)  # Even a key may gain a NULL after a live view was made.


def _number(rows: Rows, column: Column) -> Expression:
    if column.kind is not Kind.VECTOR:
        return rows.value(column)
    first: Expression = sa.literal_column(rows.dialect.term(column, raw(column).name, 0, 1))
    return rows.dialect.reading(column, raw(column), first)
