"""A text column, and the spellings that all of its values share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from dbsample.backends.files.quoting import literal
from dbsample.backends.files.spellings import DATES, MARKERS, NUMBERS, Spelling, formatted
from dbsample.reading import Reading

STAGED = "dbsample_cells"


@dataclass
class Column:
    name: str
    source: str
    """The column's name in the relation of cells."""
    head: list[str]
    """The first values, without the missing ones."""
    reading: Reading
    spellings: list[Spelling] = field(init=False)
    """The spellings that no value seen so far rules out, the plainest first. None is left for text."""

    def __post_init__(self) -> None:
        absent = {"", *self.markers}
        self.head = [value for value in dict.fromkeys(cell.strip(" ") for cell in self.head) if value not in absent]
        self.spellings = [each for each in self._allowed() if all(map(each.matches, self.head))]

    def _allowed(self) -> list[Spelling]:
        reading = self.reading
        if self.name in (reading.text or ()):
            return []
        numbers = [each for each in NUMBERS if not reading.decimal or each.convention in ("", reading.decimal)]
        return [*(formatted(reading.date_format, ".+") if reading.date_format else ()), *numbers, *DATES]

    @property
    def markers(self) -> Iterable[str]:
        return MARKERS if self.reading.missing is None else self.reading.missing

    @property
    def value(self) -> str:
        """SQL for a cell as a number or date sees it: unpadded, and NULL if it is missing."""
        unpadded = _unpadded(self.source)
        return _unless(unpadded, ["", *self.markers], unpadded)

    def as_text(self, also_missing: Iterable[str] = ()) -> str:
        missing = [*(self.reading.missing or ()), *also_missing]
        return _unless(_unpadded(self.source), missing, self.source)

    def guess(self) -> str:
        """SQL for the cell in the first of its spellings, NULL if it is missing or needs a second look."""
        spelling = self.spellings[0]
        read = _unless(self.source, self.reading.missing or [], spelling.read(self.source))
        if spelling.type == "DOUBLE":
            return f"CASE WHEN {_too_long(spelling, self.source)} THEN NULL ELSE {read} END"
        return read

    def as_guessed(self) -> str:
        """SQL for the column as guessed, which fails on a value that needs a second look."""
        if not self.spellings:
            return self.as_text()
        # A question mark is left to the second look, since it bears on the text columns too.
        expected = [marker for marker in self.markers if marker != "?" or self.reading.missing]
        return f"coalesce({self.guess()}, CASE WHEN {_is_other(self.source, expected)} THEN error('unexpected') END)"

    def defies_guess(self) -> str:
        """SQL for whether the cell needs a second look."""
        return f"{self.guess()} IS NULL AND {_is_other(self.source, self.markers)}"

    def narrow(self, connection: DuckDBPyConnection) -> None:
        """Keep, for each convention, the first spelling that every staged value has."""
        kept: dict[str, Spelling] = {}
        if self.head or self.example(connection, "true"):
            for spelling in self.spellings:
                if spelling.convention not in kept and not self.example(connection, f"{spelling.read('v')} IS NULL"):
                    kept[spelling.convention] = spelling
                    if spelling.convention in ("", self.reading.date_format):
                        break
        self.spellings = list(kept.values())

    def as_spelled(self, connection: DuckDBPyConnection, spelling: Spelling) -> str:
        """SQL for the column in a spelling that all of its values have, in a type that loses none of their digits."""
        digits = spelling.conversion.replace("{}", "v")
        if spelling.type != "DOUBLE" or not self.example(connection, _too_long(spelling, "v")):
            return f"CAST({spelling.conversion.replace('{}', self.value)} AS {spelling.type})"
        [(whole, scale, plain)] = connection.execute(
            f"SELECT max(strlen(split_part(ltrim(d, '+-'), '.', 1))), max(strlen(split_part(d, '.', 2))), "
            f"bool_and(NOT regexp_matches(d, '[a-zA-Z]')) "
            f"FROM (SELECT {digits} AS d FROM (SELECT {self.value} AS v FROM {STAGED}))"
        ).fetchall()
        if not plain or whole + scale > 38:
            return self.as_text()
        return f"CAST({spelling.conversion.replace('{}', self.value)} AS DECIMAL(38, {scale}))"

    def example(self, connection: DuckDBPyConnection, condition: str) -> str | None:
        """A staged value `v` that meets the condition."""
        query = f"SELECT v FROM (SELECT {self.value} AS v FROM {STAGED}) WHERE v IS NOT NULL AND {condition} LIMIT 1"
        found = connection.execute(query).fetchall()
        return found[0][0] if found else None


def _too_long(spelling: Spelling, cell: str) -> str:
    """SQL for having more digits than a double holds: 16 in a whole number, or 18 that count."""
    pattern = r"^[-+]?(?:\d{16,}|[0.]*[1-9](?:\.?\d){16,}\.?[1-9]0*)$"
    return f"strlen({cell}) > 15 AND regexp_matches({spelling.conversion.replace('{}', cell)}, '{pattern}')"


def _unpadded(cell: str) -> str:
    # trim is slow enough to be worth asking first.
    return f"CASE WHEN prefix({cell}, ' ') OR suffix({cell}, ' ') THEN trim({cell}, ' ') ELSE {cell} END"


def _is_other(cell: str, texts: Iterable[str]) -> str:
    # DuckDB plans a long IN list as a join, which takes minutes over hundreds of columns.
    return f"NOT list_contains([{', '.join(map(literal, texts))}]::VARCHAR[], {cell})"


def _unless(cell: str, missing: list[str], otherwise: str) -> str:
    return f"CASE WHEN {_is_other(cell, missing)} THEN {otherwise} END" if missing else otherwise
