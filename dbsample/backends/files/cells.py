"""A file's data rows as a SQL relation of text columns c0, c1 and so on."""

import csv
import glob
import logging
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dbsample.backends.files.delimited import Delimited, Row
from dbsample.backends.files.layout import Layout, filled
from dbsample.backends.files.quoting import literal
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

log = logging.getLogger("dbsample")

_TOTALS = ("Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum", "Summe", "Gesamt")
_LONGEST_FOOTER = 20


def is_plain(layout: Layout, reading: Reading) -> bool:
    """Whether DuckDB can parse the file where it lies, to judge by its first rows."""
    file = layout.file
    return (
        isinstance(file, Delimited)
        and file.encoding in ("utf-8", "utf-8-sig")
        and not (file.spaced or reading.footer or "\\" in file.path.as_posix())
        and layout.above == (layout.header is not None)
        and all(len(cells) == len(layout.names) for cells in layout.head)
    )


def in_place(layout: Layout) -> str:
    """The relation of a plain file. It fails on any row that `tidied` would look at twice."""
    file, width = layout.file, len(layout.names)
    assert isinstance(file, Delimited)
    scan = _scan(file.path, width, file.delimiter, header=layout.header is not None, gzipped=file.gzipped)
    suspects = [f"c0 IN ({', '.join(map(literal, _TOTALS))})"]
    if width == 1:
        suspects.append("trim(c0) = ''")
        scan += " WHERE c0 IS NOT NULL AND"
    else:
        suspects.append(" AND ".join(f"(c{i} IS NULL OR c{i} < '!')" for i in range(1, min(width, 50))))
        suspects += [f"c0 = {literal(layout.header[0])} AND c1 = {literal(layout.header[1])}"] if layout.header else []
        scan += " WHERE"
    return f"SELECT * FROM {scan} CASE WHEN {' OR '.join(suspects)} THEN error('irregular row') ELSE true END"


def tidied(layout: Layout, reading: Reading, scratch: Path) -> str:
    """The relation of any file, through a plain copy of its data rows at `scratch`."""
    longest = 0
    with scratch.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, quoting=csv.QUOTE_ALL)
        for cells in _data(layout, reading):
            longest = max(longest, writer.writerow(cells))
    return f"SELECT * FROM {_scan(scratch, len(layout.names), ',', longest=4 * longest)}"


def _scan(
    path: Path, width: int, delimiter: str, *, header: bool = False, gzipped: bool = False, longest: int = 0
) -> str:
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width))
    return (
        f"read_csv({literal(glob.escape(str(path.absolute())))}, columns={{{columns}}}, delim={literal(delimiter)}, "
        f"""header={header}, compression='{"gzip" if gzipped else "none"}', max_line_size={max(longest, 2**21)}, """
        """quote='"', escape='"', auto_detect=false, strict_mode=true, hive_partitioning=false)"""
    )


def first_rows(layout: Layout, reading: Reading) -> list[list[str]]:
    """Some rows that are certain to be data."""
    return list(islice(_data(layout, reading), 200))


def _data(layout: Layout, reading: Reading) -> Iterator[list[str]]:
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
            log.warning("%s, line %d repeats the header and is left out.", layout.file.path, line)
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
        raise _unclear(path, notes[0], "a note", len(notes))
    labels = [cells[0].strip() for _, cells in last[:end]]
    if width > 1 and labels and labels[-1] in _TOTALS and labels.count(labels[-1]) == 1:
        raise _unclear(path, last[end - 1], "a row of totals", len(notes) + 1)
    if notes:
        log.warning("%s: the table ends on line %d. Set footer to change that.", path, last[end - 1][0])
    return len(notes)


def _is_note(cells: list[str]) -> bool:
    return filled(cells) == 1 and re.search(r"[^\W\d].* | .*[^\W\d]|^```", cells[0].strip()) is not None


def _unclear(path: Path, row: Row, what: str, count: int) -> UsageError:
    return UsageError(
        f"{path}, line {row[0]} ({row[1][0]!r}) looks like {what}. "
        f"Set footer={count} to leave it out, or footer={count - 1 if what != 'a note' else 0} to keep it."
    )
