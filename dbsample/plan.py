"""What is learned about a table before it is sampled. JSON-ready, so that a refresh can reuse it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dbsample.arrays import Array

CURVE_BITS = 24
_NEAR = 0.2  # As 1 - cosine.


@dataclass(frozen=True)
class Feature:
    name: str
    weight: float  # The weights of a plan sum to 1.
    span: float  # The difference that counts as 1.
    length: int = 0  # Of a vector.


Plane = tuple[tuple[int, int], ...]  # Places in a vector, each with its factor.


@dataclass(frozen=True)
class Split:
    """Rows under `cut` go to `low`; the rest, missing values too, go to `high`. No cut parts present from missing."""

    column: str
    cut: float | str | None
    low: "Tree"
    high: "Tree"
    plane: Plane = ()  # For a vector, the sum that is compared with the cut.


Tree = Split | int


@dataclass(frozen=True)
class Plan:
    rows: int
    features: tuple[Feature, ...]  # Most relevant first.
    ignored: dict[str, str]  # Column, and why it is not a feature.
    tree: Tree  # The strata tree. Its leaves number the cells from left to right.
    shares: tuple[float, ...]  # The part of the table in each cell.
    curve: tuple[Tree, ...]  # Equal-frequency bins whose leaves add up to a place on a Z-order curve.
    bins: dict[str, Tree]  # Numbered equal-frequency bins of the columns that lead a sort.
    sorted_by: int | None = None  # This many features tell nearly all rows apart, so a sort needs no more.

    @property
    def has_vectors(self) -> bool:
        return any(feature.length for feature in self.features)

    def compared(self) -> dict[str, Feature]:
        """The features under their names in queries, in the order of the kernels: the most relevant vector is last."""
        named = [(f"f{place}", feature) for place, feature in enumerate(self.features)]
        return dict([pair for pair in named if not pair[1].length] + [pair for pair in named[::-1] if pair[1].length])

    def weights(self) -> Array:
        """One for each row of the points. With vectors they form a column, for which kernels are compiled apart.

        A vector has a row more than its length. That row comes first, and has minus the length for its weight.
        """
        each = ([-f.length] + [f.weight] * f.length if f.length else [f.weight] for f in self.compared().values())
        found = np.array([weight for weights in each for weight in weights], float)
        return found.reshape(-1, 1) if self.has_vectors else found

    def spans(self) -> Array:
        return np.array([feature.span for feature in self.compared().values() for _ in range(feature.length + 1)])

    def searches(self, threshold: float | None) -> bool:
        """Whether similar rows are best found by a vector: no feature counts more, or it must be nearly the same."""
        weight = max((feature.weight for feature in self.features if feature.length), default=0)
        if threshold is None or not weight:
            return False
        return weight == self.features[0].weight or (1 - threshold) ** 2 <= weight * _NEAR**2

    def to_json(self) -> dict[str, Any]:
        """Without `sorted_by`: the same features may not tell later rows apart."""
        return {name: value for name, value in asdict(self).items() if name != "sorted_by"}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        return cls(
            rows=stored["rows"],
            features=tuple(Feature(**feature) for feature in stored["features"]),
            ignored=stored["ignored"],
            tree=_tree(stored["tree"]),
            shares=tuple(stored["shares"]),
            curve=tuple(map(_tree, stored["curve"])),
            bins={name: _tree(tree) for name, tree in stored["bins"].items()},
        )

    def outline(self) -> list[str]:
        """The strata tree as indented lines."""
        return list(self._lines(self.tree, "all rows", 0))

    def _lines(self, tree: Tree, condition: str, depth: int) -> Iterator[str]:
        if isinstance(tree, int):
            yield f"{'  ' * depth}{condition}: about {round(self.shares[tree] * self.rows):,} rows"
            return
        cut = f"{tree.cut:.6g}" if isinstance(tree.cut, float) else repr(tree.cut)
        low, high = ("is present", "is missing") if tree.cut is None else (f"< {cut}", f">= {cut}")
        if tree.plane:
            low, high = "below a plane", "above it"
        yield f"{'  ' * depth}{condition}"
        yield from self._lines(tree.low, f"{tree.column} {low}", depth + 1)
        yield from self._lines(tree.high, f"{tree.column} {high}", depth + 1)


def _tree(stored: Any) -> Tree:
    if isinstance(stored, int):
        return stored
    plane = tuple((place, factor) for place, factor in stored.get("plane", ()))
    return Split(stored["column"], stored["cut"], _tree(stored["low"]), _tree(stored["high"]), plane)
