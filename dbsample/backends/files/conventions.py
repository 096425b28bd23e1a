"""The choice between rival readings of a column, such as 1.234 or 01/02/2024, made for the file as a whole."""

import logging
import re

from duckdb import DuckDBPyConnection, InvalidInputException

from dbsample.backends.files.columns import STAGED, Column
from dbsample.backends.files.quoting import literal
from dbsample.backends.files.spellings import DATES, DECIMAL, NUMBERS, Spelling, is_value
from dbsample.errors import UsageError
from dbsample.reading import Reading

log = logging.getLogger("dbsample")

_DRESSED_NUMBER = re.compile(r"[-(]?[$€£¥]? ?-?\d[\d., ]*\)?-?(?: ?[%$€£¥]| [^\W\d]{1,4})?")


def are_evident(columns: list[Column], reading: Reading, delimiter: str | None) -> bool:
    """Whether the first values leave one reading of every column, which then needs only to be confirmed."""
    guesses = {column.spellings[0].convention for column in columns if column.spellings}
    marks = ("", ",") if delimiter == ";" and "." not in guesses else ("", ".")
    return reading.date_format is None and guesses <= set(marks) and all(map(_is_evident, columns))


def _is_evident(column: Column) -> bool:
    if not column.spellings:
        return column.name in (column.reading.text or ()) or not _is_nearly_typed(column)
    conventions = {spelling.convention for spelling in column.spellings}
    return bool(column.head) and ("" in conventions or len(conventions) == 1)


def settle(connection: DuckDBPyConnection, columns: list[Column], reading: Reading, delimiter: str | None) -> list[str]:
    """SQL for each staged column in the type that all of its values allow."""
    if reading.date_format:
        _check_format(connection, reading.date_format)
    hoped = {column.name: column.spellings[:1] if column.head else [] for column in columns}
    for column in columns:
        column.narrow(connection)
    proven = {column.spellings[0].convention: column for column in columns if len(column.spellings) == 1}
    if {".", ","} <= proven.keys():
        raise UsageError(
            f"Column {proven['.'].name!r} has decimal points and column {proven[','].name!r} has decimal commas. "
            "Set decimal to '.' or ','; the other column is then read as text."
        )
    if reading.date_format and reading.date_format not in proven:
        raise UsageError(f"No column has all of its dates in the date_format {reading.date_format!r}.")
    marked = reading.missing is None and any(_has_question_mark(connection, c) for c in columns if c.spellings)
    expressions = []
    for column in columns:
        if column.spellings:
            expressions.append(column.as_spelled(connection, _choose(connection, column, set(proven), delimiter)))
        else:
            _warn_if_nearly_typed(connection, column, hoped[column.name])
            expressions.append(column.as_text(["?"] if marked else []))
    return expressions


def _choose(connection: DuckDBPyConnection, column: Column, proven: set[str], delimiter: str | None) -> Spelling:
    first, *rivals = column.spellings
    if "%y" in first.convention and first.convention != column.reading.date_format:
        raise UsageError(
            f"Column {column.name!r} has dates with two-digit years, such as {column.example(connection, 'true')!r}. "
            f"Set date_format, for example to {first.convention!r}, which reads them as 1969 to 2068."
        )
    if first.convention == delimiter == "," and not rivals and column.reading.decimal is None:
        example = column.example(connection, "contains(v, ',')") or column.example(connection, "true")
        raise UsageError(
            f"Column {column.name!r} may hold numbers or lists, for example {example!r}. "
            "Set decimal to ',' to read numbers, or to '.' to keep it as text."
        )
    if not rivals or not (value := column.example(connection, f"{first.read('v')} <> {rivals[0].read('v')}")):
        return first
    if len(supported := [each for each in column.spellings if each.convention in proven]) == 1:
        return supported[0]
    if first == DECIMAL and delimiter != ";":
        return first
    option = "decimal" if first in NUMBERS else "date_format"
    raise UsageError(
        f"Column {column.name!r} can be read in two ways, for example {value!r}. "
        f"Set {option} to {first.convention!r} or {rivals[0].convention!r}."
    )


def _check_format(connection: DuckDBPyConnection, date_format: str) -> None:
    try:
        connection.execute(f"SELECT try_strptime('', {literal(date_format)})").fetchall()
    except InvalidInputException as error:
        raise UsageError(f"date_format {date_format!r} is not valid: {str(error).splitlines()[0]}") from None


def _has_question_mark(connection: DuckDBPyConnection, column: Column) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM {STAGED} WHERE trim({column.source}) = '?' LIMIT 1").fetchall())


def _is_nearly_typed(column: Column) -> bool:
    """Whether a text column's first values are mostly numbers or dates, and no mere codes."""
    head = column.head[:30]
    if all(value.isascii() and value.isdigit() for value in head):
        return False
    return sum(is_value(value) or bool(_DRESSED_NUMBER.fullmatch(value)) for value in head) > 0.7 * len(head)


def _warn_if_nearly_typed(connection: DuckDBPyConnection, column: Column, hoped: list[Spelling]) -> None:
    if column.name in (column.reading.text or ()) or not (hoped or _is_nearly_typed(column)):
        return
    nearest = max((*NUMBERS, *DATES), key=lambda each: sum(map(each.matches, column.head[:30])))
    log.warning(
        "Column %r is read as text because of values such as %r. Set missing if that means no value, "
        "or text if the column is text.",
        column.name,
        column.example(connection, f"{nearest.read('v')} IS NULL"),
    )
