"""The rows of an Excel sheet, as text."""

import re
from collections.abc import Generator
from pathlib import Path

from dbsample.backends.files.delimited import Row
from dbsample.errors import SourceError, UsageError, unknown
from dbsample.reading import Reading

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_TIME_OF_DAY = re.compile(r"1899-12-31 [\d:.]+")


class Sheet:
    """One sheet of a workbook, held in memory: the format allows a million rows at most."""

    delimiter = None

    def __init__(self, path: Path, reading: Reading) -> None:
        import fastexcel

        self.path = path
        try:
            book = fastexcel.read_excel(path)
            if reading.sheet is not None and reading.sheet not in book.sheet_names:
                raise unknown("sheet", reading.sheet, book.sheet_names)
            names = book.sheet_names if reading.sheet is None else [reading.sheet]
            sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
            sheet, *others = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"] or sheets[:1]
            if others:
                listed = ", ".join(repr(each.name) for each in (sheet, *others))
                raise UsageError(f"{path} has several sheets: {listed}. Set sheet to one of them.")
            self._texts = sheet.to_arrow()
            self._numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_arrow()
        except fastexcel.FastExcelError as error:
            raise SourceError(f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}") from error

    def rows(self) -> Generator[Row]:
        for start in range(0, self._texts.num_rows, 1000):
            pairs = zip(self._texts.slice(start, 1000).columns, self._numbers.slice(start, 1000).columns, strict=True)
            columns = [map(_cell, texts.to_pylist(), numbers.to_pylist()) for texts, numbers in pairs]
            yield from enumerate(map(list, zip(*columns, strict=True)), start + 1)


def _cell(text: str | None, number: float | None) -> str:
    if text is None:
        return ""
    if _TIME_OF_DAY.fullmatch(text):
        return text[11:]
    if _MIDNIGHT.fullmatch(text):
        return text[:10]
    # fastexcel rounds a number to nine decimals when it makes text of it.
    if number is not None and re.fullmatch(r"-?[0-9.]+", text) and float(text) != number:
        return repr(number)
    return text
