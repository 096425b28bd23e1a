"""The ways in which numbers and dates are written, each with the SQL that recognises and converts it."""

import re
from dataclasses import dataclass

from dbsample.backends.files.quoting import literal

MARKERS = (
    *("?", "NA", "N/A", "n/a", "na", "n.a.", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
"""What stands for a missing number or date. In a text column each is a value like any other."""


@dataclass(frozen=True)
class Spelling:
    """A value has this spelling if it matches `pattern` and `conversion`, SQL with {} for it, is not NULL."""

    type: str
    pattern: str
    conversion: str
    convention: str = ""
    """The decimal mark or date format that this spelling takes for granted, where there are rival ones."""

    def matches(self, value: str) -> bool:
        return re.fullmatch(self.pattern, value, re.ASCII) is not None

    def read(self, value: str) -> str:
        """SQL for the converted value, NULL if it is spelled another way."""
        converted = f"TRY_CAST({self.conversion.replace('{}', value)} AS {self.type})"
        return f"CASE WHEN regexp_full_match({value}, {literal(self.pattern)}) THEN {converted} END"


# A leading zero or a plus before bare digits marks a code or a phone number, and so does 12E5.
_WHOLE = r"(?:0|[1-9]\d*)"
INTEGER = Spelling("BIGINT", f"-?{_WHOLE}", "{}")


def _numbers(mark: str, group: str) -> list[Spelling]:
    point, gap = re.escape(mark), f"[{group}'\u2019\u00a0\u202f]"
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+"
    fraction = rf"(?:(?:{_WHOLE}|{grouped}){point}\d*|(?:[1-9]\d{{0,2}}(?: \d{{3}})+)?{point}\d+)(?:[eE][-+]?\d\d?)?"
    bare = rf"(?:{_WHOLE}|{grouped}|\d(?:{point}\d+)?[eE][-+]\d+|\d{point}\d+[eE]\d+|[iI]nf|Infinity)"
    digits = f"translate({{}}, {literal(chr(0x2212) + mark + group + chr(39) + ' ' + gap[3:-1])}, '-.')"
    return [
        Spelling("BIGINT", f"[-\u2212]?(?:{_WHOLE}|{grouped})", digits, mark),
        Spelling("DOUBLE", f"[-+\u2212]?{fraction}|[-\u2212]?{bare}", digits, mark),
    ]


DECIMAL = Spelling("DOUBLE", rf"-?(?:{_WHOLE}(?:\.\d+)?|\d(?:\.\d+)?[eE][-+]\d\d?)", "{}", ".")
DECIMAL_COMMA = Spelling("DOUBLE", DECIMAL.pattern.replace(r"\.", ","), "replace({}, ',', '.')", ",")
NUMBERS = [INTEGER, DECIMAL, *_numbers(".", ","), DECIMAL_COMMA, *_numbers(",", ".")]

_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_CODES = {"%Y": r"\d{4}", "%y": r"\d\d", "%d": r"\d\d?", "%m": r"\d\d?", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]{3,9}"}


def formatted(day: str, pattern: str) -> list[Spelling]:
    """A date in a strptime format, alone and with a time of day."""
    formats = ", ".join(literal(day + time) for time in _TIMES)
    return [
        Spelling("DATE", pattern, f"try_strptime({{}}, {literal(day)})", day),
        Spelling(
            "TIMESTAMP", pattern + r"(?: \d\d?:[\d:.]+(?: [AaPp][Mm])?)?", f"try_strptime({{}}, [{formats}])", day
        ),
    ]


def _dates(*days: str) -> list[Spelling]:
    patterns = [re.sub("%.", lambda code: _CODES[code[0]], re.escape(day)) for day in days]
    return [spelling for day, pattern in zip(days, patterns, strict=True) for spelling in formatted(day, pattern)]


DATES = [
    Spelling("DATE", _ISO_DAY, "{}"),
    Spelling("TIMESTAMP", f"{_ISO_DAY}(?:{_ISO_TIME})?", "{}"),
    Spelling("TIMESTAMPTZ", _ISO_DAY + _ISO_TIME + r"(?:Z|[-+]\d\d(?::?\d\d)?)", "{}"),
    *_dates("%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *_dates("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
    *_dates("%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
    *formatted("%d.%m.%y", r"\d\d\.\d\d\.\d\d"),
]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return any(spelling.matches(cell) for spelling in (*NUMBERS, *DATES)) or cell.isdigit()
