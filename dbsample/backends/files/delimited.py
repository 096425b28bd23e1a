"""The rows of a CSV or TSV file, as text."""

import codecs
import csv
import gzip
import io
import logging
import re
import zlib
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import chardet

from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

log = logging.getLogger("dbsample")

Row = tuple[int, list[str]]
"""A line number and the cells that end on that line."""

_DELIMITERS = "\t;|,"
# Tables hold too few words to tell one code page from another, so the commonest stands for them all.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")
_ENCODING_BYTES = 200_000
_DIALECT_LINES = 200
_LONGEST_CELL = 2**26


class Delimited:
    """A text file, with its encoding and dialect worked out from its first lines."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path = path
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        with self._explained():
            with path.open("rb") as file:
                self.gzipped = file.read(2) == b"\x1f\x8b"
            self.encoding = codecs.lookup(reading.encoding or self._detected_encoding()).name
            lines = list(islice(self._lines(), reading.skip, (reading.skip or 0) + _DIALECT_LINES))
        if self.encoding == "cp1252" and reading.encoding is None:
            log.warning("%s is not Unicode and is read as cp1252. Set encoding if its letters come out wrong.", path)
        lines = [line for line in lines if line.strip()]
        self.delimiter = reading.delimiter or _delimiter(lines, path)
        self.spaced = self.delimiter == " " or _is_spaced(lines, self.delimiter)

    def rows(self) -> Generator[Row]:
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True)
        line = 0
        with self._explained():
            try:
                for cells in reader:
                    line = reader.line_num
                    yield line, cells
            except csv.Error as error:
                raise SourceError(
                    f"{self.path}, line {line + 1}: a quoted value does not end properly ({error}). Close it and "
                    f"double any quote inside it, or set delimiter if it is not {self.delimiter!r}."
                ) from None

    def _open(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")

    def _detected_encoding(self) -> str:
        with self._open() as file:
            # Stopping at a line end keeps the last character whole.
            head = file.read(_ENCODING_BYTES) + file.readline(_ENCODING_BYTES)
        found = chardet.detect(head, max_bytes=2 * _ENCODING_BYTES, include_encodings=_ENCODINGS)["encoding"]
        return "utf-8" if found in (None, "ascii") else found

    def _lines(self) -> Iterator[str]:
        # An explicit utf-8 must not leave the byte-order mark in the first name.
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with io.TextIOWrapper(self._open(), encoding, newline="") as text:
            yield from text

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise SourceError(
                f"{self.path} is not {self.encoding} text throughout ({error}). If it is a CSV file, "
                "set encoding, for example to cp1252."
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise SourceError(f"Cannot read {self.path}: {getattr(error, 'strerror', None) or error}.") from error


def _delimiter(lines: list[str], path: Path) -> str:
    """The delimiter that splits the most lines into the same number of cells."""
    if lines and (declared := re.fullmatch(r"sep=(.)\r?\n?", lines[0])):
        return declared[1]
    support = {delimiter: _agreeing_lines(lines, delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter in _DELIMITERS if support[delimiter] == max(support.values())]
    if not support[best[0]]:
        return ","
    if not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines):
        best = [delimiter for delimiter in best if delimiter != ","] or best
    if len(best) > 1 and best[0] != "\t":
        raise UsageError(f"{path} splits into columns at both {best[0]!r} and {best[1]!r}. Set delimiter to one.")
    return best[0]


def _agreeing_lines(lines: list[str], delimiter: str) -> int:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            widths[len(cells)] += 1
    return max((count for width, count in widths.items() if width > 1), default=0)


def _is_spaced(lines: list[str], delimiter: str) -> bool:
    """Whether a space follows every delimiter, so that it is layout and no part of the values."""
    unquoted = re.sub(r'"[^"]*("|$)', '""', "".join(lines))
    return delimiter + " " in unquoted and not re.search(re.escape(delimiter) + r'[^ "\r\n]', unquoted)
