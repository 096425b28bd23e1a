"""Where the table starts in a file, and what its columns are called."""

import logging
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

from dbsample.backends.files.delimited import Delimited, Row
from dbsample.backends.files.excel import Sheet
from dbsample.backends.files.header import has_header, refuse_second_header
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

log = logging.getLogger("dbsample")

_HEAD_ROWS = 500
_LONGEST_TITLE = 30


@dataclass(frozen=True)
class Layout:
    file: Delimited | Sheet
    names: list[str]
    header: list[str] | None
    above: int
    """The line on which everything above the data ends."""
    head: list[list[str]]
    """The first rows of data."""
    left_out: dict[str, int] = field(default_factory=dict)
    """What was left out below the header, and the line where it first occurs."""


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_layout(file: Delimited | Sheet, reading: Reading) -> Layout:
    with closing(file.rows()) as stream:
        rows = list(
            islice(((n, cells) for n, cells in stream if n > (reading.skip or 0) and filled(cells)), _HEAD_ROWS)
        )
    if not rows:
        raise SourceError(f"{file.path} is empty" + (f" after skip={reading.skip}." if reading.skip else "."))
    if titles := _table_start(file.path, rows, reading):
        log.warning("%s: the table starts on line %d. Set skip to change that.", file.path, rows[titles][0])
    rows = rows[titles:]
    named = has_header(file.path, rows, reading)
    if named and reading.subheader is None:
        refuse_second_header(file.path, rows, reading)
    if not named and reading.header is None:
        log.warning("%s has no header: its columns are column1, column2... Set header to change that.", file.path)
    width = max(max(i for i, cell in enumerate(cells, 1) if cell.strip()) for _, cells in rows)
    width = min(width, len(rows[0][1]))
    header = rows[0][1][:width] if named else None
    leading = rows[: named + (reading.subheader or 0)]
    above = leading[-1][0] if leading else rows[0][0] - 1 - "".join(rows[0][1]).count("\n")
    return Layout(file, _names(header or [""] * width), header, above, [cells for _, cells in rows[len(leading) :]])


def _table_start(path: Path, rows: list[Row], reading: Reading) -> int:
    """The table's first row. Only a header or a gap shows that the rows above it are no part of it."""
    titles = _title_rows(rows) if reading.skip is None else 0
    (above, _), (line, first) = rows[titles - 1], rows[titles]
    if not titles or above + 1 < line or has_header(path, rows[titles:], reading):
        return titles
    if any(len(cells) != len(first) for _, cells in rows[:titles]):
        raise UsageError(
            f"{path}, line {above} is no header for the {len(first)} columns below. "
            f"Set skip={above} if it is a title, or set delimiter if the columns are split wrongly."
        )
    return 0


def _title_rows(rows: list[Row]) -> int:
    """How many rows at the top are too narrow or too empty to belong to the table."""
    usual = [cells for _, cells in rows if filled(cells) > 1]
    if len(usual) * 2 < len(rows) and len(rows[0][1]) == 1:
        return 0
    width = Counter(len(cells) for cells in reversed(usual)).most_common(1)[0][0] if usual else 1
    fullest = max((filled(cells[:width]) for cells in usual), default=1)
    for index, ((line, cells), (next_line, _)) in enumerate(pairwise([*rows[:_LONGEST_TITLE], (0, [])])):
        # A table written with its index has no name in the first cell.
        count = filled(cells) + (not cells[0].strip() and len(cells) == width)
        if count >= fullest or (count > max(2, fullest / 2) and next_line == line + 1):
            return index
    return 0


def _names(header: list[str]) -> list[str]:
    """Names that SQL can tell apart, which it does without regard to case."""
    names: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = cell.replace("\0", "").strip() or f"column{position}"
        while name.lower() in names:
            name += f"_{position}"
        names[name.lower()] = name
    return list(names.values())
