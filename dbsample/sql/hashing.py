"""Pseudo-random numbers for rows, in 64-bit integer arithmetic that every engine does alike."""

import hashlib

import sqlalchemy as sa

from dbsample.columns import Column, Kind
from dbsample.sql.elements import Expression, Template, bigint, total
from dbsample.sql.rows import Rows, raw

PRIME = 2_147_483_629
_CONTENT_COLUMNS = 8
_CONTENT_TEXTS = 64  # They share one MD5.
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
    codes = [code % PRIME for code in ([_code(rows, column) for column in rows.key] or _content(rows))]
    if len(codes) == 1:
        return codes[0]
    return total([code * constant("column", place) % PRIME for place, code in enumerate(codes)]) % PRIME


def _content(rows: Rows) -> list[Expression]:
    """Codes of a few cheap columns. A weak code costs time only: all the values order the rows that share it."""
    cheap = [column for column in rows.columns if column.kind not in (Kind.TEXT, Kind.BYTES, Kind.OTHER)]
    if len(cheap) >= _CONTENT_COLUMNS // 2:
        return [_code(rows, column) for column in _evenly(cheap, _CONTENT_COLUMNS)]
    blobs, texts = ([column for column in rows.columns if column.kind is kind] for kind in (Kind.BYTES, Kind.TEXT))
    starts = [sa.func.left(rows.value(column), _TEXT_PREFIX) for column in _evenly(texts, _CONTENT_TEXTS)]
    joined = [Template(rows.dialect.md5_pattern, sa.func.concat_ws(",", *starts))] if starts else []
    return [_code(rows, column) for column in cheap + _evenly(blobs, _CONTENT_COLUMNS // 2)] + joined


def _evenly(columns: list[Column], most: int) -> list[Column]:
    return columns[:: -(-len(columns) // most) or 1]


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
        number, limit = _number(rows, column), dialect.literal(_FLOAT_LIMIT)
        # NULL and NaN fail the test too.
        tame = sa.case((sa.func.abs(number) < limit, number), else_=dialect.literal(-_FLOAT_LIMIT))
        return bigint(sa.func.floor(tame * dialect.literal(_FLOAT_STEPS)))
    else:
        code = Template(dialect.md5_pattern, dialect.text(raw(column)))
    return sa.func.coalesce(code, PRIME - 1)  # Even a key may gain a NULL after a live view was made.


def _number(rows: Rows, column: Column) -> Expression:
    if column.kind is Kind.FLOAT:
        return rows.dialect.double(raw(column))
    if column.kind is not Kind.VECTOR:
        return rows.value(column)
    first: Expression = sa.literal_column(rows.dialect.term(column, raw(column).name, 0, 1))
    return rows.dialect.reading(column, raw(column), first)
