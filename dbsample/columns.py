"""A source column, described in the same terms on every engine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    INTEGER = "integer"  # Fits a signed 64-bit integer.
    FLOAT = "float"
    DECIMAL = "decimal"
    BOOLEAN = "boolean"
    TIME = "time"
    TEXT = "text"
    UUID = "uuid"
    BYTES = "bytes"
    VECTOR = "vector"
    OTHER = "other"


NUMBERS = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL, Kind.BOOLEAN, Kind.TIME})
SYMBOLS = frozenset({Kind.TEXT, Kind.UUID})


def kind_of(declared: str, forms: Mapping[str, Kind]) -> Kind:
    """`forms` are an engine's types, as regular expressions."""
    return next((kind for form, kind in forms.items() if re.fullmatch(form, declared, re.DOTALL)), Kind.OTHER)


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    kind: Kind
    declared: str  # The type as its own engine spells it.

    @property
    def symbolic(self) -> bool:
        return self.kind in SYMBOLS
