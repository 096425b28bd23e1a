"""The strata tree, and the Z-order curve that continues it inside a cell."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dbsample.arrays import Array
from dbsample.plan import CURVE_BITS, Feature, Split, Tree
from dbsample.planning.pilot import Observed

_MOST_BITS = 4  # For one feature.
_JUDGED_ROWS = 1024
_MOST_PLANES = 10  # For one vector.


class Splitter:
    """Halves sets of pilot rows by the feature that adds most to their distances: relevance times variation."""

    def __init__(self, features: Sequence[Feature], pilot: Sequence[Observed]) -> None:
        self.everyone = np.arange(len(pilot[0].ranks))
        self.clouds = [(feature, seen.cloud) for feature, seen in zip(features, pilot, strict=True) if seen.cloud]
        features, pilot = [f for f in features if not f.length], [seen for seen in pilot if not seen.cloud]
        self.pilot = pilot
        self.weights = np.array([feature.weight for feature in features])
        self.ranks = np.array([seen.ranks for seen in pilot])
        with np.errstate(over="ignore"):
            scaled = [seen.numbers() / feature.span for feature, seen in zip(features, pilot, strict=True)]
        self.points = np.reshape(scaled, (len(pilot), len(self.everyone))).T.clip(-1e150, 1e150, order="C")
        self.points[np.isnan(self.points)] = 2e150

    def variation(self, members: Array) -> Array:
        """Each feature's mean share of the squared distance, over pairs of rows drawn in a fixed way."""
        first, second = np.random.default_rng(0).integers(len(members), size=(2, min(4 * len(members), _JUDGED_ROWS)))
        gaps = self.points.take(members[first], axis=0)
        gaps -= self.points.take(members[second], axis=0)
        return np.asarray(self.weights * np.minimum(np.square(gaps, out=gaps), 1.0, out=gaps).mean(axis=0))

    def planes(self, members: Array, count: int) -> Iterator[tuple[float, Split, Array]]:
        """Splits of the vectors, each with the variation that it addresses and the members that it sends low."""
        for feature, cloud in self.clouds:
            for variation, plane in cloud.planes(members, count):
                if 0 < (is_low := cloud.below(members, plane)).sum() < len(members):
                    yield feature.weight * variation, Split(feature.name, 0.0, 0, 0, plane), is_low

    def split(self, members: Array) -> tuple[Split, Array] | None:
        """A split without its subtrees, and the members that it sends low."""
        variation, plane = self.variation(members), max(self.planes(members, 1), key=lambda p: p[0], default=None)
        if plane and plane[0] > variation.max(initial=0):
            return plane[1:]
        for place in np.argsort(-variation, kind="stable"):
            levels, counts = np.unique(self.ranks[place, members], return_counts=True)
            if len(levels) > 1:
                imbalance = np.abs(2 * np.cumsum(counts[:-1]) - len(members))
                seen, rank = self.pilot[place], int(levels[np.argmin(imbalance) + 1])
                return Split(seen.column.name, seen.cut(rank), 0, 0), seen.ranks[members] < rank
        return None

    def tree(self, leaf_rows: float, most_cells: int) -> tuple[Tree, list[Array]]:
        """Splits the largest cell until all have at most `leaf_rows` pilot rows. Also returns each cell's rows."""
        members = {"": self.everyone}
        splits: dict[str, Split] = {}
        largest = [(-len(members[""]), "")]
        while largest and -largest[0][0] > leaf_rows and len(splits) + 1 < most_cells:
            path = heapq.heappop(largest)[1]
            if found := self.split(members[path]):
                splits[path], is_low = found
                for side, half in (("0", members[path][is_low]), ("1", members[path][~is_low])):
                    members[path + side] = half
                    heapq.heappush(largest, (-len(half), path + side))
        cells = {path: cell for cell, path in enumerate(sorted(set(members) - set(splits)))}

        def subtree(path: str) -> Tree:
            if path in cells:
                return cells[path]
            return replace(splits[path], low=subtree(path + "0"), high=subtree(path + "1"))

        return subtree(""), [members[path] for path in cells]

    def curve(self) -> tuple[Tree, ...]:
        """Each bit halves the feature that varies most. A feature's leaves hold its bits at their places."""
        planes = list(self.planes(self.everyone, _MOST_PLANES))
        variation = [*self.variation(self.everyone), *(plane[0] for plane in planes)]
        edges = [seen.edges(2**_MOST_BITS) for seen in self.pilot]
        room = [min(_MOST_BITS, len(found).bit_length()) for found in edges] + [1] * len(planes)
        bits: list[list[int]] = [[] for _ in room]
        for bit in reversed(range(min(CURVE_BITS, sum(room)))):
            gains = [v / 4 ** len(b) if len(b) < r else -1.0 for v, b, r in zip(variation, bits, room, strict=True)]
            bits[int(np.argmax(gains))].append(2**bit)
        halved = [_halved(s, e.tolist(), b, 0) for s, e, b in zip(self.pilot, edges, bits, strict=False) if b]
        return (*halved, *(replace(p[1], high=b[0]) for p, b in zip(planes, bits[len(edges) :], strict=True) if b))


def bins(seen: Observed, bits: int) -> Tree:
    """Up to 2**bits equal-frequency bins, numbered in ascending order."""
    return _halved(seen, seen.edges(2**bits).tolist(), [2**bit for bit in reversed(range(bits))], 0)


def _halved(seen: Observed, edges: list[int], bits: list[int], code: int) -> Tree:
    if not edges or not bits:
        return code
    middle = len(edges) // 2
    low, high = (
        _halved(seen, edges[:middle], bits[1:], code),
        _halved(seen, edges[middle + 1 :], bits[1:], code + bits[0]),
    )
    return Split(seen.column.name, seen.cut(edges[middle]), low, high)
