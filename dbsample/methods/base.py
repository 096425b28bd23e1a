"""The three kinds of method. None sees a connection, so each runs on every engine and through every interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from dbsample.arrays import Array
from dbsample.plan import Plan
from dbsample.spec import Spec
from dbsample.sql.draws import Order
from dbsample.sql.rows import Rows


@dataclass(frozen=True)
class Stratum:
    """Distinct points in sorted order. Pinned points must represent themselves."""

    points: Array  # Scaled, one feature to a row.
    weights: Array  # Of the features.
    counts: Array  # The rows at each point.
    labels: Array
    pinned: Array
    working_sets: Array  # Of each point's first row.
    part: int  # The digest of its `by` group.
    identity: tuple[int, int]  # Its cell and its number there, which are the same on every engine.

    def tabulated(self) -> "Stratum":
        """For a method that compares most pairs of points."""
        from dbsample.kernels.similarity import tabulated

        points, weights = tabulated(self.points, self.weights)
        return replace(self, points=points, weights=weights)

    def subset(self, kept: Array, counts: Array) -> "Stratum":
        each = {name: getattr(self, name)[kept] for name in ("labels", "pinned", "working_sets")}
        return replace(self, points=np.ascontiguousarray(self.points[:, kept]), counts=counts, **each)


@dataclass(frozen=True)
class Candidates:
    """A `spread` sample to choose from."""

    values: Array  # Unscaled, in the rows of `Plan.weights`, with symbols as codes from 0.
    symbolic: Array
    plan: Plan
    labels: Array
    classify: bool
    weights: Array
    parts: Array  # The number of each row's `by` group.
    pinned: Array


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    size: Literal["given", "own", "optional"]
    options: Mapping[str, Any] = field(default_factory=dict)  # Those that apply, with their defaults.
    target: Literal["optional", "required", "classes"] = "optional"


@dataclass(frozen=True, kw_only=True)
class DrawMethod(Method):
    """A probability sample, wholly in SQL: even steps through an order."""

    order: Callable[[Rows, Plan, Spec], Order]
    by_class: bool = False
    uses_features: bool = False
    thins: bool = True  # False where the order must be that of all rows.
    size: Literal["given", "own", "optional"] = "given"

    def ordering(self, rows: Rows, plan: Plan, spec: Spec) -> Order:
        return replace(self.order(rows, plan, spec), thin=self.thins)


@dataclass(frozen=True, kw_only=True)
class PoolMethod(Method):
    """Chooses from candidates, as many for each `by` group as its quota. Returns their places."""

    pool_rows: Callable[[int], int]
    choose: Callable[[Candidates, Array, Spec], Array]


@dataclass(frozen=True, kw_only=True)
class StratumMethod(Method):
    """Works on one stratum at a time. Returns, for each point, the place of the point that represents it."""

    represent: Callable[[Stratum, Spec], Array]
    labels_apart: bool = False
    size: Literal["given", "own", "optional"] = "own"
