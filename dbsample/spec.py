"""What was asked for, validated once. The fields are the options of Python, the CLI and stored definitions."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from fractions import Fraction
from typing import Any

from dbsample.errors import UsageError, unknown
from dbsample.reading import Reading

Check = Callable[[str, Any], Any]


def _refusal(name: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{name} must be {wanted}, not {value!r}.")


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise _refusal(name, "text", value)
    return value


def _name(name: str, value: Any) -> str:
    return str(value) if isinstance(value, numbers.Integral) else _text(name, value)


def _names(name: str, value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    return tuple(dict.fromkeys(_name(name, item) for item in listed))


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _refusal(name, "true or false", value)
    return value


def _whole(least: int) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
            raise _refusal(name, f"a whole number of at least {least}", value)
        return int(value)

    return check


def _real(most: float, wanted: str) -> Check:
    def check(name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= most:
            raise _refusal(name, wanted, value)
        return float(value)

    return check


def _one_of(*choices: str, each: Check | None = None) -> Check:
    """One of `choices`, or, given `each`, a mapping whose values pass it."""

    def check(name: str, value: Any) -> Any:
        if each and isinstance(value, Mapping):
            return {group_label(key): each(f"{name}[{key!r}]", item) for key, item in value.items()}
        if not isinstance(value, str) or value not in choices:
            raise unknown(name, value, choices)
        return value

    return check


def _size(name: str, value: Any) -> int | float:
    refusal = _refusal(name, "a number of rows (5000), or a fraction above 0 and at most 1 (0.01 or '1%')", value)
    if isinstance(value, str):
        try:
            value = float(Fraction(value[:-1]) / 100) if value.endswith("%") else _number(value)
        except (ValueError, ZeroDivisionError):
            raise refusal from None
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0:
        return int(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    raise refusal


def _number(text: str) -> int | float:
    return int(text) if text.replace("_", "").isdigit() else float(text)


def group_label(value: Any) -> str:
    """A group's value as text, which is how mappings name it in Python, JSON and the CLI alike."""
    if isinstance(value, tuple):
        return ",".join(map(group_label, value))
    value = value.item() if hasattr(value, "item") else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _option(check: Check, kind: type, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"check": check, "type": kind, "help": text})


@dataclass(frozen=True)
class Spec:
    table: str | None = _option(_text, str, "The table or view to sample.")
    query: str | None = _option(_text, str, "A SELECT to sample, in place of a table.")
    where: str | None = _option(_text, str, "A SQL condition, applied before sampling.")
    size: int | float | None = _option(_size, str, "Rows (5000) or a fraction (0.01, 1%).")
    target: str | None = _option(_name, str, "The label column.")
    task: str | None = _option(_one_of("classification", "regression"), str, "classification or regression.")
    method: str = _option(_text, str, "The sampling method. Default: auto.", "auto")
    features: tuple[str, ...] | None = _option(_names, list, "Columns that similarity uses.")
    exclude: tuple[str, ...] = _option(_names, list, "Columns that similarity leaves out.", ())
    key: tuple[str, ...] | None = _option(_names, list, "Columns that identify a row. Default: the primary key.")
    relevance: str | dict[str, float] | None = _option(
        _one_of("gain_ratio", "equal", each=_real(1e100, "a weight of 0 or more")),
        dict,
        "gain_ratio, equal, or COLUMN=WEIGHT,...",
    )
    scale: str = _option(_one_of("robust", "range"), str, "robust (default) or range.", "robust")
    stratum_size: int = _option(_whole(2), int, "Most rows in a stratum. Default: 1024.", 1024)
    seed: int = _option(_whole(0), int, "Default: 0.", 0)
    threshold: float | None = _option(_real(1, "a similarity from 0 to 1"), float, "leader: the least similarity.")
    strategy: str | None = _option(_one_of("min", "avg", "max"), str, "simsam: min, avg or max (default).")
    working_sets: int | None = _option(_whole(1), int, "simsam: working sets in a stratum. Default: 5.")
    patience: int | None = _option(_whole(1), int, "simsam: idle working sets that end a stratum. Default: 2.")
    trials: int | None = _option(_whole(1), int, "mst, montecarlo: random sets to try.")
    replace: bool | None = _option(_flag, bool, "random, stratified: draw with replacement.")
    by: tuple[str, ...] = _option(_names, list, "Columns to sample within.", ())
    allocation: str | dict[str, int] | None = _option(
        _one_of("proportional", "equal", each=_whole(0)), dict, "proportional (default), equal, or GROUP=ROWS,..."
    )
    min_per_group: int | None = _option(_whole(1), int, "Fewest rows from each group. Default: 1.")
    include: str | None = _option(_text, str, "A SQL condition for rows that must be in the sample.")
    unit: tuple[str, ...] = _option(_names, list, "Take all of an entity's rows or none; size counts entities.", ())
    weight_column: str | None = _option(_text, str, "Add the weights to the output under this name.")
    threads: int | None = _option(_whole(1), int, "Threads to use. Default: one for each core.")
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "Spec":
        checks = {option.name: option.metadata["check"] for option in fields(cls) if option.metadata}
        for_files = [option.name for option in fields(Reading)]
        for name in options:
            if name not in checks and name not in for_files:
                raise unknown("option", name, [*checks, *for_files])
        given = {name: value for name, value in options.items() if value is not None}
        reading = Reading(**{name: given.pop(name) for name in for_files if name in given})
        return cls(reading=reading, **{name: checks[name](name, value) for name, value in given.items()})

    def __post_init__(self) -> None:
        if self.table and self.query:
            raise UsageError("Give a table or a query, not both.")
        if not self.target and (self.task or self.relevance == "gain_ratio"):
            raise UsageError(f"{'task' if self.task else 'relevance=gain_ratio'} needs a target.")
        if self.target in (self.features or ()):
            raise UsageError(f"The target {self.target!r} cannot be a feature too.")
        if not self.by and (self.allocation is not None or self.min_per_group):
            raise UsageError("allocation and min_per_group need by, the columns that form the groups.")

    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults, JSON-ready. `Spec.parse` reads them back."""
        values = asdict(self)
        for_files = {name: value for name, value in values.pop("reading").items() if value is not None}
        changed = {name: value for name, value in values.items() if value != getattr(Spec, name)}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in (changed | for_files).items()}

    @property
    def sized(self) -> bool:
        return self.size is not None or isinstance(self.allocation, dict)

    def rows_wanted(self, rows: int) -> int | None:
        """The size in rows. A fraction rounds to the nearest row, halves up, and never to none."""
        if isinstance(self.size, float):
            return max(1, math.floor(Fraction(str(self.size)) * rows + Fraction(1, 2)))
        if self.size is None and isinstance(self.allocation, dict):
            return sum(self.allocation.values())
        return self.size
