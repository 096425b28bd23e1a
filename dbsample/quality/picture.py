"""The picks over the source, on the two principal components of the most relevant features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dbsample.arrays import Array
from dbsample.quality.encoding import encoder
from dbsample.quality.profiles import label
from dbsample.quality.surveys import Survey

WIDTH, HEIGHT = 900, 480
_MARGIN = 12
_FEATURES = 24
_SOURCE_DOTS, _SAMPLE_DOTS = 6000, 2000
_COLOURS = 6
_TAIL = 3  # Standard deviations. Beyond, a few rows would squeeze the rest into a corner.


@dataclass(frozen=True)
class Picture:
    source: str  # An SVG path of dots.
    picks: list[tuple[str, str]]  # A label and a path for each colour.
    drawn: int
    explained: float


def picture(source: Survey, sample: Survey, relevance: Mapping[str, float], classes: str | None) -> Picture | None:
    """A method that uses no features is drawn by all the columns that have distributions."""
    weights = relevance or {name: 1.0 for name, values in source.seen.values.items() if values.dtype != object}
    names = [name for name in weights if name in sample.columns][:_FEATURES]
    if not names:
        return None
    behind, front = _evenly(len(source.seen), _SOURCE_DOTS), _evenly(len(sample.seen), _SAMPLE_DOTS)
    both = {name: (source.seen.values[name][behind], sample.seen.values[name][front]) for name in names}
    encoded = {name: np.vstack([*map(encoder(pair[0]), pair)]) for name, pair in both.items()}
    blocks = [block.clip(-_TAIL, _TAIL) * np.sqrt(weights[name]) for name, block in encoded.items()]
    places, explained = _projected(np.hstack(blocks).astype(float), len(behind))
    dots = places[len(behind) :]
    picks = [(name, _path(dots[members[front]])) for name, members in _colours(source, sample, classes)]
    return Picture(_path(places[: len(behind)]), [pick for pick in picks if pick[1]], len(front), explained)


def _evenly(rows: int, most: int) -> Array:
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.int64)


def _projected(points: Array, fitted: int) -> tuple[Array, float]:
    """Pixels, on axes that are fitted to the first rows, and the share of their variance that the axes hold."""
    centred = np.pad(points - points[:fitted].mean(axis=0), ((0, 0), (0, 1)))
    variances, axes = np.linalg.eigh(centred[:fitted].T @ centred[:fitted])
    places = centred @ axes[:, [-1, -2]]
    low, high = np.quantile(places, [0.001, 0.999], axis=0)
    scaled = np.where(high > low, (places - low) / np.maximum(high - low, 1e-12), 0.5).clip(0, 1)
    pixels = _MARGIN + scaled * (np.array([WIDTH, HEIGHT]) - 2 * _MARGIN)
    return pixels.round().astype(np.int64), float(variances[-2:].sum() / (variances.sum() or 1.0))


def _colours(source: Survey, sample: Survey, classes: str | None) -> list[tuple[str, Array]]:
    rest = np.ones(len(sample.seen), bool)
    if classes not in sample.columns:
        return [("sample", rest)]
    common = [value for value in source.counts[classes] if value is not None][:_COLOURS]
    found = [(label(source.columns[classes], value), sample.seen.values[classes] == value) for value in common]
    return [*found, ("other", rest & ~np.any([members for _, members in found], axis=0))]


def _path(pixels: Array) -> str:
    return "".join(f"M{x} {y}h0" for x, y in pixels.tolist())
