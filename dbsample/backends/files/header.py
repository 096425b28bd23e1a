"""Whether a table's first row holds names or data."""

import re
from collections import Counter
from pathlib import Path

from dbsample.backends.files.delimited import Row
from dbsample.backends.files.spellings import DATES, MARKERS, is_value
from dbsample.errors import UsageError
from dbsample.reading import Reading

_TELLING_ROWS = 30


def has_header(path: Path, rows: list[Row], reading: Reading) -> bool:
    if reading.header is not None:
        return reading.header
    (line, first), body = rows[0], [cells for _, cells in rows[1:]]
    telling = _telling(first, _value_columns(body or [first], reading), reading)
    verdict = _judge_by_values(telling, body) if telling else _judge_by_repeats(first, body)
    if verdict is None:
        shown = ", ".join(first[:5])
        raise UsageError(f"{path}, line {line} ({shown}) may be column names or data. Set header to say which.")
    return verdict


def _judge_by_values(telling: dict[int, str], body: list[list[str]]) -> bool | None:
    """Judge by the cells above columns of numbers or dates. Years and dates can be names too."""
    values = {index: cell for index, cell in telling.items() if is_value(cell)}
    if len(values) * 2 <= len(telling):
        return True
    if len(values) > 1 and all(map(_is_period, values.values())):
        below = [cell.strip() for cells in body[:_TELLING_ROWS] for i, cell in enumerate(cells) if i in values]
        return True if sum(map(_is_period, below)) * 2 < len(below) else None
    counts = len(values) > 1 and all(cell == str(index) for index, cell in values.items())
    return None if counts or len(values) < len(telling) else False


def _judge_by_repeats(first: list[str], body: list[list[str]]) -> bool | None:
    """Judge a table of text: a name does not come back among its column's values."""
    repeats = sum(any(cells[i : i + 1] == [cell] for cells in body) for i, cell in enumerate(first) if cell)
    if not repeats:
        return True
    return False if repeats == len(first) > 1 and first not in body else None


def _is_period(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", cell)) or any(spelling.matches(cell) for spelling in DATES)


def refuse_second_header(path: Path, rows: list[Row], reading: Reading) -> None:
    if len(rows) < 4:
        return
    line, second = rows[1]
    columns = _value_columns([cells for _, cells in rows[2:]], reading)
    telling = list(_telling(second, columns, reading).values())
    below = {cell.strip() for _, cells in rows[2:] for cell in cells}
    if telling and not any(is_value(cell) or cell in below for cell in telling):
        raise UsageError(
            f"{path}, line {line} has text ({telling[0]!r}) where the rows below have numbers or dates. "
            f"Set skip={line - 1} if it holds the column names, subheader=1 to leave it out, or subheader=0 to keep it."
        )


def _value_columns(rows: list[list[str]], reading: Reading) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    votes: Counter[int] = Counter()
    for cells in rows[:_TELLING_ROWS]:
        for index, cell in enumerate(cells):
            if not _is_missing(cell, reading):
                votes[index] += 1 if is_value(cell.strip()) else -1
    return [index for index, vote in votes.items() if vote > 0]


def _is_missing(cell: str, reading: Reading) -> bool:
    return cell.strip() in ("", *MARKERS, *(reading.missing or ()))


def _telling(cells: list[str], columns: list[int], reading: Reading) -> dict[int, str]:
    return {i: cells[i].strip() for i in sorted(columns) if i < len(cells) and not _is_missing(cells[i], reading)}
