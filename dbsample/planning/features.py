"""Which columns similarity uses, and on what scale."""

import re
from collections.abc import Sequence

import numpy as np

from dbsample.arrays import Array
from dbsample.backends.base import Snapshot
from dbsample.columns import NUMBERS, SYMBOLS, Column, Kind
from dbsample.errors import UsageError
from dbsample.planning.pilot import Observed
from dbsample.spec import Spec
from dbsample.sql import census
from dbsample.sql.rows import Rows

ORDERED = NUMBERS | SYMBOLS
COMPARABLE = ORDERED | {Kind.VECTOR}
_TAIL = 100  # The robust scale leaves out one value in this many at each end.
_EVIDENCE = 20  # In fewer rows than this, any column may be unique by chance.
ID_NAME = re.compile(r"(?i:(^|[_ ])(id|key|uuid|index|rowid))$|[a-z]I[dD]$")


def candidates(rows: Rows, spec: Spec) -> tuple[list[Column], dict[str, str]]:
    """The columns that may be features, and why the others may not."""
    weighted = spec.relevance if isinstance(spec.relevance, dict) else None
    rows.named([*spec.exclude, *(weighted or ())])
    asked = asked_for(spec)
    for column in rows.named(asked or ()):
        if column.kind not in COMPARABLE:
            raise UsageError(f"{column.name!r} cannot be a feature: its type, {column.declared}, has no distance.")
    if weighted is not None and (unweighted := [name for name in asked or () if name not in weighted]):
        raise UsageError(f"relevance gives no weight to the feature {unweighted[0]!r}.")

    def reason(column: Column) -> str | None:
        if column.name == spec.target:
            return "the target"
        if column.name in spec.exclude:
            return "excluded"
        if asked is not None:
            return None if column.name in asked else "not among the features asked for"
        if column in rows.key:
            return "the key"
        return None if column.kind in COMPARABLE else "its type has no distance"

    reasons = {column: reason(column) for column in rows.columns}
    return [c for c, why in reasons.items() if not why], {c.name: why for c, why in reasons.items() if why}


def asked_for(spec: Spec) -> Sequence[str] | None:
    return list(spec.relevance) if spec.features is None and isinstance(spec.relevance, dict) else spec.features


def without_vectors(pilot: Sequence[Observed], spec: Spec) -> dict[str, str]:
    """The array columns that cannot be compared, and why."""
    faults = {}
    for seen in pilot:
        if seen.column.kind is Kind.VECTOR and not seen.cloud:
            name, sizes = seen.column.name, sorted(seen.lengths)
            faults[name] = "its arrays are not vectors of 2 or more elements" if sizes else "constant"
            if len(sizes) > 1:
                faults[name] = f"its arrays differ in length, from {sizes[0]} to {sizes[-1]}"
            if sizes and asked_for(spec) is not None:
                raise UsageError(f"{name!r} cannot be a feature: {faults[name]}. Leave such rows out with where.")
    return faults


def is_identifier(seen: Observed, total: int) -> bool:
    """Nearly unique text, or unique integers that are named like an id or counted off like one."""
    named = bool(ID_NAME.search(seen.column.name))
    if seen.distinct < max(2, 0.95 * seen.present) or (seen.present < _EVIDENCE and not named):
        return False
    if seen.column.symbolic:
        return True
    if seen.column.kind not in (Kind.INTEGER, Kind.DECIMAL) or np.any(seen.levels != np.floor(seen.levels)):
        return False
    if named or not np.isfinite(seen.levels).all():
        return named
    steps = np.diff(seen.levels).clip(max=2.0**62).astype(np.int64)
    return bool(
        seen.distinct == seen.present and seen.levels[-1] - seen.levels[0] <= 2.0 * total * np.gcd.reduce(steps)
    )


def spans(snapshot: Snapshot, rows: Rows, pilot: Sequence[Observed], total: int, scale: str) -> dict[Column, float]:
    """The span of each column that is not constant. The table is asked only what the pilot cannot tell."""
    found = {seen.column: _span(seen, scale) for seen in pilot if seen.varies}
    partial = bool(pilot) and len(pilot[0].ranks) < total
    found |= {seen.column: 1.0 for seen in pilot if seen.cloud and partial}
    pilot = [seen for seen in pilot if not seen.cloud]
    doubts = [s.column for s in pilot if not found.get(s.column) or (scale == "range" and not s.column.symbolic)]
    for start in range(0, len(doubts) * partial, 500):
        measured = snapshot.one(census.extremes(rows, doubts[start : start + 500]))
        for place, column in enumerate(doubts[start : start + 500]):
            low, high, present = (measured[f"{measure}{place}"] for measure in ("low", "high", "present"))
            if low != high or 0 < present < total:
                found[column] = 0.0 if column.symbolic or low is None else _width(low, high)
    return {column: span or 1.0 for column, span in found.items()}


def _span(seen: Observed, scale: str) -> float:
    if seen.column.symbolic or seen.cloud:
        return 1.0
    values = np.sort(seen.numbers())
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.0
    if scale == "range":
        return _width(values[0], values[-1])
    # Where the middle is one value, as in a column of mostly zeros, the distinct values set the scale.
    return _inner_width(values) or _inner_width(np.unique(values)) or _width(values[0], values[-1])


def _inner_width(ascending: Array) -> float:
    trimmed = max(len(ascending) // _TAIL, int(len(ascending) >= 5))
    return _width(ascending[trimmed], ascending[-1 - trimmed])


def _width(low: float, high: float) -> float:
    return min(float(high) - float(low), float(np.finfo(float).max))
