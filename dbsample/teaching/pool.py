"""The candidates that a guided sample is chosen from."""

from dataclasses import dataclass

from dbsample.arrays import Array


@dataclass(frozen=True)
class Pool:
    values: Array
    """(n, d) float64. NaN is missing; symbols are codes from 0."""
    symbolic: Array
    """(d,) bool."""
    labels: Array
    """(n,) int64 class codes from 0, or float64 values."""
    classify: bool
    weights: Array
    """(n,) how many source rows each row stands for."""
    groups: Array
    """(n,) int64 quota group of each row."""
    pinned: Array
    """(n,) bool: rows that are already in the sample."""
