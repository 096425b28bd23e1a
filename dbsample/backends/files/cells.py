"""A file's data rows as a SQL relation of text columns c0, c1 and so on."""

import csv
import glob
from pathlib import Path

from dbsample.backends.files.body import TOTALS, data_rows
from dbsample.backends.files.delimited import Delimited
from dbsample.backends.files.layout import Layout
from dbsample.backends.files.quoting import literal
from dbsample.reading import Reading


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
    compression = "gzip" if file.gzipped else "none"
    scan = _scan(file.path, width, file.delimiter, f"header={layout.header is not None}, compression='{compression}'")
    if width == 1:
        return f"SELECT * FROM {scan} WHERE trim(c0) <> ''"
    rest_is_blank = " AND ".join(f"coalesce(c{i}, '') < '!'" for i in range(1, min(width, 50)))
    suspects = [f"c0 IN ({', '.join(map(literal, TOTALS))})", f"{rest_is_blank} AND coalesce(c0, ' ') LIKE '% %'"]
    if layout.header:
        suspects.append(f"c0 = {literal(layout.header[0])} AND c1 = {literal(layout.header[1])}")
    return f"SELECT * FROM {scan} WHERE CASE WHEN {' OR '.join(suspects)} THEN error('irregular row') ELSE true END"


def tidied(layout: Layout, reading: Reading, scratch: Path) -> str:
    """The relation of any file, through a plain copy of its data rows at `scratch`."""
    longest = 0
    with scratch.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for cells in data_rows(layout, reading):
            longest = max(longest, writer.writerow(cells))
    # Left to itself, DuckDB takes the first line end it sees for the file's, even inside quotes.
    options = f"header=false, compression='none', new_line='\\n', max_line_size={max(4 * longest, 2**21)}"
    return f"SELECT * FROM {_scan(scratch, len(layout.names), ',', options)}"


def _scan(path: Path, width: int, delimiter: str, options: str) -> str:
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width))
    return (
        f"read_csv({literal(glob.escape(str(path.absolute())))}, columns={{{columns}}}, delim={literal(delimiter)}, "
        f"""quote='"', escape='"', auto_detect=false, strict_mode=true, hive_partitioning=false, {options})"""
    )
