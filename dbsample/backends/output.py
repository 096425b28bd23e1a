"""Writes a table to a Parquet or CSV file, atomically."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from dbsample.errors import OutputError, UsageError
from dbsample.sql.dialects import DuckDBDialect

_FORMATS = {
    ".parquet": "FORMAT parquet",
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".csv.gz": "FORMAT csv, COMPRESSION gzip",
    ".tsv.gz": "FORMAT csv, DELIMITER '\t', COMPRESSION gzip",
}


def file_format(path: Path) -> str:
    for suffix in _FORMATS:
        if path.name.lower().endswith(suffix):
            return suffix
    raise UsageError(f"Cannot tell the format of {str(path)!r}. End its name in one of {', '.join(_FORMATS)}.")


def check_destination(path: Path, keep: Iterable[Path]) -> None:
    path = path.expanduser()
    if path.exists() and any(source.exists() and path.samefile(source) for source in keep):
        raise UsageError(f"{str(path)!r} is the source, and is never replaced. Choose another file name.")
    if not path.parent.is_dir():
        raise OutputError(f"Cannot write {str(path)!r}: the folder {str(path.parent)!r} does not exist.")


@contextmanager
def replacing(path: Path, keep: Iterable[Path] = ()) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    check_destination(path, keep)
    final = path.expanduser().resolve()
    draft = final.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except (OSError, pa.ArrowException, duckdb.Error) as error:
        raise OutputError(f"Cannot write {str(path)!r}: {getattr(error, 'strerror', None) or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def write(table: pa.Table, path: Path, keep: Sequence[Path]) -> None:
    suffix = file_format(path)
    with replacing(path, keep) as draft:
        # pyarrow keeps every type but intervals, which it cannot put in Parquet.
        if suffix == ".parquet" and not any("interval" in str(field.type) for field in table.schema):
            import pyarrow.parquet

            pyarrow.parquet.write_table(table, draft)
        else:
            copy(table, draft, suffix)


def copy(table: pa.Table, path: Path, suffix: str) -> None:
    dialect, options = DuckDBDialect(), _FORMATS[suffix]
    if "csv" in options:
        # The header is written as text of our own: DuckDB would rename columns that differ only in case.
        separator = "\t" if "\t" in options else ","
        header = separator.join(dialect.quote(n) if set(n) & set('",\t\r\n') else n for n in table.column_names)
        options += f", HEADER false, PREFIX {dialect.string(header + chr(10) * bool(len(table)))}, SUFFIX '\n'"
    with duckdb.connect(config={"temp_directory": ""}) as connection:
        connection.register("sample_rows", table)
        connection.execute("SET TimeZone = 'UTC'")
        connection.execute(f"COPY sample_rows TO {dialect.string(str(path))} ({options}, USE_TMP_FILE false)")
