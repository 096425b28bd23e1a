"""Shares a size out among groups and classes, exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from dbsample.arrays import Array
from dbsample.errors import UsageError, unknown
from dbsample.planning.groups import Group
from dbsample.spec import Spec


@dataclass(frozen=True)
class Lot:
    """Rows that are drawn from together, with equal weights."""

    groups: Sequence[Group]
    quota: int
    part: int  # Numbers the `by` groups.
    weight: float

    @classmethod
    def of(cls, groups: Sequence[Group], quota: int, part: int) -> "Lot":
        return cls(groups, int(quota), part, sum(group.members for group in groups) / max(1, quota))

    @property
    def members(self) -> int:
        return sum(group.members for group in self.groups)

    @property
    def pinned(self) -> bool:
        return self.groups[0].pinned


def apportion(total: int, claims: Array, low: Array, high: Array) -> Array:
    """Whole numbers between `low` and `high` that sum to `total`, and are otherwise in proportion to `claims`."""
    below, above = 0.0, float((high / claims).max(initial=0)) + 1
    for _ in range(100):
        middle = (below + above) / 2
        below, above = (middle, above) if np.clip(middle * claims, low, high).sum() < total else (below, middle)
    ideal = np.clip(above * claims, low, high)
    shares = np.floor(ideal).astype(np.int64)
    # The largest remainders round up. Bisection noise must not break their ties.
    remainders = np.where(shares < high, np.round(ideal - shares, 9), -1)
    shares[np.argsort(-remainders, kind="stable")[: total - shares.sum()]] += 1
    return shares


def parts(groups: Sequence[Group]) -> list[list[Group]]:
    return [list(part) for _, part in groupby(groups, lambda group: group.by)]


def part_quotas(groups: Sequence[Group], size: int, spec: Spec) -> Array:
    """The rows for each `by` group, pinned ones included."""
    members = np.array([sum(group.members for group in part) for part in parts(groups)])
    pinned = np.array([sum(group.members for group in part if group.pinned) for part in parts(groups)])
    names = [part[0].name for part in parts(groups)]
    most = members + size * (members > pinned) if spec.replace else members
    floor = np.maximum(pinned, np.minimum(most, spec.min_per_group or 1))
    if isinstance(spec.allocation, dict):
        return _listed(spec.allocation, names, size, floor if spec.min_per_group else pinned, most)
    if pinned.sum() > size:
        raise UsageError(f"include pins {pinned.sum():,} rows, more than the size of {size:,}. Raise the size.")
    if floor.sum() > size:
        raise UsageError(
            f"{len(names):,} groups with at least {spec.min_per_group or 1} rows each"
            f"{' and their pinned rows' * bool(pinned.any())} need {floor.sum():,} rows, but the size is {size:,}. "
            "Raise the size, lower min_per_group, or use fewer groups."
        )
    # Where there is room, the unpinned rows of every group get a row to stand for them.
    if (roomy := np.maximum(floor, np.minimum(most, pinned + 1))).sum() <= size:
        floor = roomy
    claims = np.ones(len(names)) if spec.allocation == "equal" else members
    return apportion(min(size, int(most.sum())), claims, floor, most)


def _listed(allocation: dict[str, int], names: list[str], size: int, floor: Array, members: Array) -> Array:
    for name in allocation.keys() - names:
        if allocation[name]:
            raise unknown("group in allocation:", name, names)
    if unlisted := [name for name in names if name not in allocation]:
        shown = ", ".join(map(repr, unlisted[:10]))
        raise UsageError(f"allocation does not list the group {shown}. Give each its rows, or 0 to leave it out.")
    quotas = np.array([allocation[name] for name in names])
    for name, quota, least, most in zip(names, quotas, floor, members, strict=True):
        if not least <= quota <= most:
            bound = f"it has only {most:,}" if quota > most else f"include or min_per_group asks for {least:,}"
            raise UsageError(f"allocation gives the group {name!r} {quota:,} rows, but {bound}.")
    if quotas.sum() != size:
        raise UsageError(f"allocation adds up to {quotas.sum():,} rows, but the size is {size:,}. Leave the size out.")
    return quotas


def check_classes(groups: Sequence[Group], size: int, spec: Spec) -> None:
    """Without `by`, every class gets a row."""
    pinned = [group for group in groups if group.pinned]
    unseen = {group.label for group in groups} - {group.label for group in pinned}
    needed = len(unseen) + sum(group.members for group in pinned)
    if not spec.by and size < needed:
        raise UsageError(
            f"A size of {size:,} cannot hold a row of each of the {len({g.label for g in groups}):,} classes of "
            f"{spec.target!r}{' and the pinned rows' * bool(pinned)}. "
            f"Ask for at least {needed:,} rows, or pass task='regression' if it is a quantity."
        )


def lots(groups: Sequence[Group], quotas: Array, class_floor: int = 1, replace: bool = False) -> list[Lot]:
    """Splits each `by` group's quota among its classes. Pinned rows are lots of their own."""
    found = []
    for number, (part, quota) in enumerate(zip(parts(groups), quotas, strict=True)):
        pinned, free = [g for g in part if g.pinned], [g for g in part if not g.pinned]
        found += [Lot.of([group], group.members, number) for group in pinned]
        left = int(quota) - sum(group.members for group in pinned)
        members = np.array([group.members for group in free])
        floor = np.minimum(members, max(1, min(class_floor, left // max(1, 2 * len(free)))))
        if left < len(free):
            shown = {group.label for group in pinned}
            floor = np.array([group.label not in shown for group in free], dtype=np.int64)
        if len(free) == 1 or floor.sum() > left:
            found.append(Lot.of(free, left, number))
        elif free:
            shares = apportion(left, members, floor, members + left * replace)
            found += [Lot.of([group], share, number) for group, share in zip(free, shares, strict=True)]
    return [lot for lot in found if lot.quota]
