"""One column's distribution in the source and in the sample, as bars."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from dbsample.arrays import Array
from dbsample.columns import Column, Kind
from dbsample.quality.likeness import gap
from dbsample.quality.surveys import Survey

_BINS = 24
_FEW_VALUES = 10
_LABEL_LENGTH = 60
_HUGE = 1e300


@dataclass(frozen=True)
class Bar:
    label: str
    source: float  # Shares of all rows.
    sample: float


@dataclass(frozen=True)
class Profile:
    column: Column
    gap: float
    bars: list[Bar]
    ends: tuple[str, str] | None = None  # Of a histogram's axis. Without them the bars are categories.
    missing: Bar | None = None  # Beside a histogram.

    @property
    def missed(self) -> list[Bar]:
        return [] if self.ends else [bar for bar in self.bars if not bar.sample]


def profile(name: str, source: Survey, sample: Survey) -> Profile | None:
    """None for identifiers and vectors, whose values say nothing one by one."""
    column, theirs, ours = source.columns[name], source.seen.values[name], sample.seen.values[name]
    if name in source.counts:
        bars = _categories(column, source.counts[name], source.rows, sample.counts[name], sample.rows)
    elif theirs.dtype == object or theirs.ndim == 2:
        return None
    elif len(np.unique(np.concatenate([theirs, ours]))) <= _FEW_VALUES and len(sample.seen) == sample.rows:
        bars = _categories(column, _tally(theirs), len(theirs), _tally(ours), len(ours))
    else:
        return _histogram(column, theirs, ours)
    return Profile(column, max(sum(b.source - b.sample for b in bars if b.source > b.sample), 0.0), bars)


def _tally(values: Array) -> dict[Any, int]:
    return Counter(None if np.isnan(value) else value for value in np.sort(values).tolist())


def _categories(column: Column, theirs: dict[Any, int], rows: int, ours: dict[Any, int], kept: int) -> list[Bar]:
    return [Bar(label(column, value), count / rows, ours.get(value, 0) / kept) for value, count in theirs.items()]


def _histogram(column: Column, theirs: Array, ours: Array) -> Profile:
    """The outer bins take the tails, so that one wild value does not flatten the rest."""
    present = [values[~np.isnan(values)].clip(-_HUGE, _HUGE) for values in (theirs, ours)]
    every = np.concatenate([*present, [0.0] * (not any(map(len, present)))])
    low, high = np.quantile(every, [0.005, 0.995], method="nearest")
    low, high = (low, high) if low < high else (every.min(), every.max())
    if column.kind is Kind.INTEGER:  # Equal bins would hold unequal numbers of whole values.
        width = np.ceil((high - low + 1) / _BINS)
        starts = low + width * np.arange(np.ceil((high - low + 1) / width))
    else:
        starts = np.linspace(low, high, _BINS, endpoint=False)
    counts = [np.bincount(np.searchsorted(starts[1:], values, "right"), minlength=len(starts)) for values in present]
    bars = [Bar(label(column, at), a / len(theirs), b / len(ours)) for at, a, b in zip(starts, *counts, strict=True)]
    missing = Bar("missing", float(np.isnan(theirs).mean()), float(np.isnan(ours).mean()))
    ends = (label(column, low), label(column, high))
    return Profile(column, gap(theirs, ours, np.ones(len(ours))), bars, ends, missing)


def label(column: Column, value: Any) -> str:
    if isinstance(value, str):
        return value[:_LABEL_LENGTH] + "…" * (len(value) > _LABEL_LENGTH) or "(empty)"
    if value is None or np.isnan(value):
        return "(missing)"
    if column.kind is Kind.BOOLEAN:
        return str(bool(value)).lower()
    if column.kind is Kind.TIME and abs(value) < 6e10:
        if not column.declared.lower().startswith(("date", "timestamp")):
            return str(timedelta(seconds=round(value)))
        return str(datetime(1970, 1, 1) + timedelta(seconds=round(value))).removesuffix(" 00:00:00")
    return f"{value:.0f}" if abs(value) < 1e15 and (abs(value) >= 1e4 or value == round(value)) else f"{value:.4g}"
