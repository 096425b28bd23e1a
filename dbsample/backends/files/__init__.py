"""Reading CSV, TSV and Excel files into a DuckDB table, with each column's type decided over all of its rows."""

import logging
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from dbsample.backends.files import cells, conventions, excel
from dbsample.backends.files.body import data_rows
from dbsample.backends.files.columns import STAGED, Column
from dbsample.backends.files.delimited import Delimited
from dbsample.backends.files.layout import Layout, find_layout
from dbsample.backends.files.quoting import identifier
from dbsample.errors import SourceError, UsageError, unknown
from dbsample.reading import Reading

_GUESSING_ROWS = 200
_OTHER_FORMATS = (".json", ".jsonl", ".ndjson", ".xml", ".zip", ".bz2", ".xz", ".zst")
_MISMATCH = (duckdb.InvalidInputException, duckdb.ConversionException)


def load(connection: duckdb.DuckDBPyConnection, paths: list[Path], reading: Reading, table: str) -> None:
    """Create `table` from the files' rows. The connection must not be inside a transaction."""
    layouts = [find_layout(_open(path, reading), reading) for path in paths]
    columns = _columns(layouts, reading)
    delimiter = layouts[0].file.delimiter
    try:
        evident = conventions.are_evident(columns, reading, delimiter)
        if not (evident and _load_plain(connection, layouts, columns, reading, table)):
            _stage(connection, layouts, reading)
            _create(connection, table, columns, conventions.settle(connection, columns, reading, delimiter), STAGED)
    except (*_MISMATCH, duckdb.IOException, OSError) as error:
        raise SourceError(f"Cannot load {paths[0]}: {str(error).splitlines()[0]}") from error
    finally:
        connection.execute(f"DROP TABLE IF EXISTS {STAGED}")
    for layout in layouts:
        for reason, line in layout.left_out.items():
            logging.getLogger("dbsample").warning("%s, line %d %s.", layout.file.path, line, reason)


def _open(path: Path, reading: Reading) -> Delimited | excel.Sheet:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise SourceError(f"Cannot read {path.suffix} files such as {path}. Use CSV, TSV, Excel or Parquet.")
    is_workbook = path.suffix.lower() in excel.SUFFIXES
    for option in ("delimiter", "encoding") if is_workbook else ("sheet",):
        if getattr(reading, option) is not None:
            raise UsageError(f"{option} does not apply to {path}, which is {'' if is_workbook else 'not '}a workbook.")
    return excel.Sheet(path, reading) if is_workbook else Delimited(path, reading)


def _columns(layouts: list[Layout], reading: Reading) -> list[Column]:
    first = layouts[0]
    for layout in layouts[1:]:
        if differing := sorted(set(layout.names) ^ set(first.names)):
            raise SourceError(
                f"{layout.file.path} does not have the same columns as {first.file.path}: "
                f"only one of them has {', '.join(map(repr, differing[:5]))}."
            )
    for name in reading.text or ():
        if name not in first.names:
            raise unknown("column", name, first.names)
    rows = list(islice(data_rows(first, reading), _GUESSING_ROWS))
    return [Column(name, f"c{i}", [row[i] for row in rows], reading) for i, name in enumerate(first.names)]


def _load_plain(
    connection: duckdb.DuckDBPyConnection, layouts: list[Layout], columns: list[Column], reading: Reading, table: str
) -> bool:
    """Load in one pass if the first rows turn out to be typical of all."""
    if all(cells.is_plain(layout, reading) for layout in layouts):
        source = _union(layouts, [cells.in_place(layout) for layout in layouts])
        with suppress(*_MISMATCH):
            _create(connection, table, columns, [column.as_guessed() for column in columns], f"({source})")
            return True
    return False


def _stage(connection: duckdb.DuckDBPyConnection, layouts: list[Layout], reading: Reading) -> None:
    names = layouts[0].names
    connection.execute(f"CREATE TABLE {STAGED} ({', '.join(f'c{i} VARCHAR' for i in range(len(names)))})")
    for layout in layouts:
        insert = f"INSERT INTO {STAGED} ({', '.join(f'c{names.index(name)}' for name in layout.names)}) "
        if cells.is_plain(layout, reading):
            with suppress(*_MISMATCH):
                connection.execute(insert + cells.in_place(layout))
                continue
        with TemporaryDirectory(prefix="dbsample-") as folder:
            connection.execute(insert + cells.tidied(layout, reading, Path(folder, "rows.csv")))


def _union(layouts: list[Layout], relations: list[str]) -> str:
    selects = []
    for layout, relation in zip(layouts, relations, strict=True):
        picked = ", ".join(f"c{layout.names.index(name)} AS c{i}" for i, name in enumerate(layouts[0].names))
        selects.append(f"SELECT {picked} FROM ({relation})")
    return " UNION ALL ".join(selects)


def _create(
    connection: duckdb.DuckDBPyConnection, table: str, columns: list[Column], expressions: list[str], source: str
) -> None:
    names = ", ".join(identifier(column.name) for column in columns)
    connection.execute(f"CREATE TABLE {identifier(table)} ({names}) AS SELECT {', '.join(expressions)} FROM {source}")
