"""The choice between rival readings of a column, such as 1.234 or 01/02/2024, made for the file as a whole."""

from collections.abc import Callable

from duckdb import DuckDBPyConnection, InvalidInputException

from dbsample.backends.files.columns import STAGED, Column
from dbsample.backends.files.near_misses import is_nearly_typed, warn_if_nearly_typed
from dbsample.backends.files.quoting import literal
from dbsample.backends.files.spellings import DECIMAL, NUMBERS, Spelling
from dbsample.errors import UsageError
from dbsample.reading import Reading


def are_evident(columns: list[Column], reading: Reading, delimiter: str | None) -> bool:
    """Whether the first values leave one reading of every column, which then needs only to be confirmed."""
    guesses = {column.spellings[0].convention for column in columns if column.spellings}
    marks = ("", ",") if delimiter == ";" and "." not in guesses else ("", ".")
    return reading.date_format is None and guesses <= set(marks) and all(map(_is_evident, columns))


def _is_evident(column: Column) -> bool:
    if not column.spellings:
        return column.name in (column.reading.text or ()) or not is_nearly_typed(column)
    conventions = {spelling.convention for spelling in column.spellings}
    return bool(column.head) and ("" in conventions or len(conventions) == 1)


def settle(connection: DuckDBPyConnection, columns: list[Column], reading: Reading, delimiter: str | None) -> list[str]:
    """SQL for each staged column in the type that all of its values allow."""
    if reading.date_format:
        _check_format(connection, reading.date_format)
    hoped = {column.name: column.spellings[:1] if column.head else [] for column in columns}
    guessed = [column for column in columns if column.spellings and not reading.date_format and _is_evident(column)]
    confirmed = {column.name for column in guessed} - _having(connection, guessed, Column.defies_guess)
    for column in columns:
        if column.name in confirmed:
            del column.spellings[1:]
        elif column.spellings:
            column.narrow(connection)
    proven = {column.spellings[0].convention: column for column in columns if len(column.spellings) == 1}
    _refuse_conflicts(proven, reading)
    typed = [column for column in columns if column.spellings]
    marked = reading.missing is None and _having(connection, typed, lambda c: f"contains({c.source}, '?')")
    expressions = []
    for column in columns:
        if column.spellings:
            spelling = _choose(connection, column, set(proven), delimiter)
            expressions.append(column.guess() if column.name in confirmed else column.as_spelled(connection, spelling))
        else:
            warn_if_nearly_typed(connection, column, hoped[column.name])
            expressions.append(column.as_text(["?"] if marked else []))
    return expressions


def _having(connection: DuckDBPyConnection, columns: list[Column], condition: Callable[[Column], str]) -> set[str]:
    """The names of the columns in which some staged cell meets the condition."""
    if not columns:
        return set()
    tests = ", ".join(f"bool_or({condition(column)})" for column in columns)
    [found] = connection.execute(f"SELECT {tests} FROM {STAGED}").fetchall()
    return {column.name for column, met in zip(columns, found, strict=True) if met}


def _refuse_conflicts(proven: dict[str, Column], reading: Reading) -> None:
    if {".", ","} <= proven.keys():
        raise UsageError(
            f"Column {proven['.'].name!r} has decimal points and column {proven[','].name!r} has decimal commas. "
            "Set decimal to '.' or ','; the other column is then read as text."
        )
    if reading.date_format and reading.date_format not in proven:
        raise UsageError(f"No column has all of its dates in the date_format {reading.date_format!r}.")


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
