"""Which of the rows below the header are data."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from dbsample.backends.files.delimited import Row
from dbsample.backends.files.layout import Layout, filled
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

TOTALS = ("Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum", "Summe", "Gesamt")
_LONGEST_FOOTER = 20


def data_rows(layout: Layout, reading: Reading) -> Iterator[list[str]]:
    """The rows of the table, all of one width."""
    width = len(layout.names)
    for line, cells in _without_footer(layout, reading):
        if len(cells) != width:
            if len(cells) < width or filled(cells[width:]):
                raise SourceError(
                    f"{layout.file.path}, line {line} has {len(cells)} fields, not {width}: {str(cells)[:80]}. "
                    "Correct the line, or set skip, footer or delimiter."
                )
            cells = cells[:width]
        if cells == layout.header and width > 1:
            layout.left_out.setdefault("repeats the header, and such lines are left out", line)
        else:
            yield cells


def _without_footer(layout: Layout, reading: Reading) -> Iterator[Row]:
    last: deque[Row] = deque()
    held = max(reading.footer or 0, _LONGEST_FOOTER)
    for row in layout.file.rows():
        if row[0] > layout.above and "".join(row[1]).strip():
            last.append(row)
            if len(last) > held:
                yield last.popleft()
    footer = _footer_rows(layout, list(last)) if reading.footer is None else reading.footer
    yield from list(last)[: max(len(last) - footer, 0)]


def _footer_rows(layout: Layout, last: list[Row]) -> int:
    """How many of the last rows are notes. A row that could as well be data is refused."""
    path, width, end = layout.file.path, len(layout.names), len(last)
    while end > 1 and width > 1 and _is_note(last[end - 1][1]):
        end -= 1
    notes = last[end:]
    if notes and len(notes[0][1]) >= width and notes[0][0] == last[end - 1][0] + 1:
        # Padded to the table's width with no gap above, a note looks like a row of missing values.
        if any(" " in cells[0].strip() for _, cells in last[:end]):
            return 0
        raise _unclear(path, notes[0], "a note", drop=len(notes), keep=0)
    labels = [cells[0].strip() for _, cells in last[:end]]
    if width > 1 and labels and labels[-1] in TOTALS and labels.count(labels[-1]) == 1:
        raise _unclear(path, last[end - 1], "a row of totals", drop=len(notes) + 1, keep=len(notes))
    if notes:
        layout.left_out["starts a note, which is left out. Set footer to change that"] = notes[0][0]
    return len(notes)


def _is_note(cells: list[str]) -> bool:
    return filled(cells) == 1 and re.search(r"[^\W\d].* | .*[^\W\d]|^```", cells[0].strip()) is not None


def _unclear(path: Path, row: Row, what: str, *, drop: int, keep: int) -> UsageError:
    return UsageError(
        f"{path}, line {row[0]} ({row[1][0]!r}) looks like {what}. "
        f"Set footer={drop} to leave it out, or footer={keep} to keep it."
    )
