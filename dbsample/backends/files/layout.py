"""Where the table starts in a file, and what its columns are called."""

import logging
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, pairwise

from dbsample.backends.files.delimited import Delimited, Row
from dbsample.backends.files.excel import Sheet
from dbsample.backends.files.spellings import MARKERS, is_value
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

log = logging.getLogger("dbsample")

_HEAD_ROWS = 500
_TELLING_ROWS = 30


@dataclass(frozen=True)
class Layout:
    file: Delimited | Sheet
    names: list[str]
    header: list[str] | None
    above: int
    """The line on which everything above the data ends."""
    head: list[list[str]]
    """The first rows of data."""


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_layout(file: Delimited | Sheet, reading: Reading) -> Layout:
    with closing(file.rows()) as stream:
        rows = list(
            islice(((n, cells) for n, cells in stream if n > (reading.skip or 0) and filled(cells)), _HEAD_ROWS)
        )
    if not rows:
        raise SourceError(f"{file.path} is empty" + (f" after skip={reading.skip}." if reading.skip else "."))
    titles = _title_rows(rows) if reading.skip is None else 0
    has_header = _has_header(file, rows[titles:], reading)
    if titles and not has_header and rows[titles - 1][0] + 1 == rows[titles][0]:
        if any(len(cells) != len(rows[titles][1]) for _, cells in rows[:titles]):
            raise UsageError(
                f"{file.path}, line {rows[titles - 1][0]} is no header for the {len(rows[titles][1])} columns below. "
                f"Set skip={rows[titles - 1][0]} if it is a title, or set delimiter if the columns are split wrongly."
            )
        titles = 0
    if titles:
        log.warning("%s: the table starts on line %d. Set skip to change that.", file.path, rows[titles][0])
    rows = rows[titles:]
    if has_header and reading.subheader is None:
        _refuse_second_header(file, rows, reading)
    width = max(max(i for i, cell in enumerate(cells, 1) if cell.strip()) for _, cells in rows)
    width = min(width, len(rows[0][1]))
    header = rows[0][1][:width] if has_header else None
    leading = rows[: has_header + (reading.subheader or 0)]
    above = leading[-1][0] if leading else rows[0][0] - 1 - "".join(rows[0][1]).count("\n")
    return Layout(file, _names(header or [""] * width), header, above, [cells for _, cells in rows[len(leading) :]])


def _title_rows(rows: list[Row]) -> int:
    """How many rows at the top are too narrow or too empty to belong to the table."""
    usual = [cells for _, cells in rows if filled(cells) > 1]
    if len(usual) * 2 < len(rows) and len(rows[0][1]) == 1:
        return 0
    width = Counter(len(cells) for cells in reversed(usual)).most_common(1)[0][0] if usual else 1
    fullest = max((filled(cells[:width]) for cells in usual), default=1)
    for index, ((line, cells), (next_line, _)) in enumerate(pairwise([*rows[:_TELLING_ROWS], (0, [])])):
        # A table written with its index has no name in the first cell.
        count = filled(cells) + (not cells[0].strip() and len(cells) == width)
        if count >= fullest or (count > max(2, fullest / 2) and next_line == line + 1):
            return index
    return 0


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


def _telling(cells: list[str], columns: list[int], reading: Reading) -> list[str]:
    return [cells[i].strip() for i in sorted(columns) if i < len(cells) and not _is_missing(cells[i], reading)]


def _has_header(file: Delimited | Sheet, rows: list[Row], reading: Reading) -> bool:
    if reading.header is not None:
        return reading.header
    (line, first), body = rows[0], [cells for _, cells in rows[1:]]
    telling = _telling(first, _value_columns(body or [first], reading), reading)
    if not all(map(is_value, telling)):
        return True
    if telling:
        unclear = _are_labels(telling, body)
    else:
        recurring = sum(any(cells[i : i + 1] == [cell] for cells in body) for i, cell in enumerate(first) if cell)
        if not recurring:
            return True
        unclear = recurring < len(first) or len(first) == 1
    if unclear:
        shown = ", ".join(first[:5])
        raise UsageError(f"{file.path}, line {line} ({shown}) may be column names or data. Set header to say which.")
    log.warning("%s has no header: its columns are column1, column2 and so on. Set header to change that.", file.path)
    return False


def _are_labels(cells: list[str], body: list[list[str]]) -> bool:
    """Whether values could be names all the same: years, dates, or 0, 1, 2."""
    if len(cells) < 2:
        return False
    if cells == [str(number) for number in range(len(cells))]:
        return True
    years = [cell[:4] if cell[:4].isdigit() else cell[-4:] for cell in cells if len(cell) in (4, 10)]
    below = {cell.strip() for row in body[:1] for cell in row}
    dated = len(years) == len(cells) and all(year.isdigit() and "1900" <= year <= "2100" for year in years)
    return dated and not any(len(cell) == 10 for cell in below & {cell for cell in below if not cell.isdigit()})


def _refuse_second_header(file: Delimited | Sheet, rows: list[Row], reading: Reading) -> None:
    if len(rows) < 4:
        return
    line, second = rows[1]
    columns = _value_columns([cells for _, cells in rows[2:]], reading)
    telling = _telling(second, columns, reading)
    below = {cell.strip() for _, cells in rows[2:] for cell in cells}
    if telling and not any(is_value(cell) or cell in below for cell in telling):
        raise UsageError(
            f"{file.path}, line {line} has text ({telling[0]!r}) where the rows below have numbers or dates. "
            f"Set skip={line - 1} if it holds the column names, subheader=1 to leave it out, or subheader=0 to keep it."
        )


def _names(header: list[str]) -> list[str]:
    """Names that SQL can tell apart, which it does without regard to case."""
    names: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = cell.replace("\0", "").strip() or f"column{position}"
        while name.lower() in names:
            name += f"_{position}"
        names[name.lower()] = name
    return list(names.values())
