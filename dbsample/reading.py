"""The options that settle a CSV or Excel file that can be read in more than one way."""

import io
from dataclasses import dataclass, field, fields

from dbsample.errors import UsageError

_EXPECTED = {str: "text", int: "a whole number, 0 or more", bool: "True or False", list: "a list of texts"}


def _option(kind: type, description: str) -> dict[str, object]:
    return {"help": description, "type": kind}


@dataclass(frozen=True)
class Reading:
    """How to read a file. Whatever is left as None is worked out from the file."""

    delimiter: str | None = field(default=None, metadata=_option(str, "The character between fields, or 'tab'."))
    encoding: str | None = field(default=None, metadata=_option(str, "The file's text encoding, such as cp1252."))
    sheet: str | None = field(default=None, metadata=_option(str, "The name of the Excel sheet."))
    header: bool | None = field(
        default=None, metadata=_option(bool, "Whether the table's first row holds column names.")
    )
    skip: int | None = field(
        default=None, metadata=_option(int, "Rows to leave out above the table, blank ones included.")
    )
    subheader: int | None = field(
        default=None, metadata=_option(int, "Rows to leave out below the column names, such as units.")
    )
    footer: int | None = field(
        default=None, metadata=_option(int, "Rows to leave out at the end, not counting blank ones.")
    )
    decimal: str | None = field(default=None, metadata=_option(str, "The decimal mark, '.' or ','."))
    date_format: str | None = field(default=None, metadata=_option(str, "How dates are written, such as %d/%m/%Y."))
    missing: list[str] | None = field(
        default=None, metadata=_option(list, "Texts that mean a missing value, in every column.")
    )
    text: list[str] | None = field(default=None, metadata=_option(list, "Columns to keep as text, exactly as written."))

    def __post_init__(self) -> None:
        for option in fields(self):
            if (value := getattr(self, option.name)) is not None:
                object.__setattr__(self, option.name, _checked(option.name, option.metadata["type"], value))
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError(f"delimiter must be one character, such as ';', or 'tab', not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_format is not None and "%" not in self.date_format:
            raise UsageError(f"date_format takes strptime codes, such as '%d/%m/%Y', not {self.date_format!r}.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise UsageError(f"Unknown encoding {self.encoding!r}. Use a name such as utf-8 or cp1252.") from None


def _checked(name: str, kind: type, value: object) -> object:
    if kind is list:
        texts = [value] if isinstance(value, str) else value
        if isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts):
            return list(texts)
    elif type(value) is kind and not (isinstance(value, int) and value < 0):
        return value
    raise UsageError(f"{name} must be {_EXPECTED[kind]}, not {value!r}.")
