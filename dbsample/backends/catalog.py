"""Finds the table that a user's words name."""

import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dbsample.errors import UsageError, unknown
from dbsample.spec import Spec

MARK = "A sample made by dbsample"  # The comment on a table that `save` may replace.
_PART = r'"(?:[^"]|"")+"|[^".]+'


@dataclass(frozen=True)
class Entry:
    path: tuple[str, ...]  # For example schema and name.
    visible: bool  # Its bare name finds it.
    stored: bool  # Not a view or a foreign table.
    comment: str | None

    @property
    def shown(self) -> str:
        return self.path[-1] if self.visible else ".".join(self.path[-2:])

    def spellings(self) -> list[tuple[str, ...]]:
        partial = [self.path[start:] for start in range(len(self.path) - 1)]
        default_schema = [(self.path[0], self.path[2])] if len(self.path) == 3 and self.path[1] == "main" else []
        return partial + default_schema + [self.path[-1:]] * self.visible


def parts(name: str) -> tuple[str, ...]:
    """The pieces of a dotted name, where double quotes protect a dot."""
    if not re.fullmatch(rf"({_PART})(\.({_PART}))*", name):
        return (name,)
    return tuple(p[1:-1].replace('""', '"') if p.startswith('"') else p for p in re.findall(_PART, name))


def find(name: str, entries: Sequence[Entry]) -> Entry | None:
    """The exact name wins over one in another case, and an earlier entry over a later one."""
    for fold in (str, str.casefold):
        dotted, pieces = fold(name), tuple(map(fold, parts(name)))
        for entry in entries:
            if any(fold(".".join(s)) == dotted or tuple(map(fold, s)) == pieces for s in entry.spellings()):
                return entry
    return None


def resolve(name: str | None, entries: Sequence[Entry]) -> Entry:
    if name is None:
        if len(entries) == 1:
            return entries[0]
        listed = ", ".join(repr(entry.shown) for entry in entries[:20]) or "none"
        raise UsageError(f"Name a table, or give a query. Tables here: {listed}.")
    entry = find(name, entries)
    if entry is None:
        raise unknown("table", name, [entry.shown for entry in entries])
    return entry


def check_replaceable(entry: Entry, is_source: bool, overwrite: bool) -> None:
    if is_source:
        raise UsageError(f"The sample is read from {entry.shown!r}, which is never replaced. Choose another name.")
    if not entry.stored:
        raise UsageError(f"{entry.shown!r} is not a plain table, so a sample cannot replace it. Choose another name.")
    if entry.comment != MARK and not overwrite:
        raise UsageError(
            f"The table {entry.shown!r} exists, and dbsample did not save it. "
            "Choose another name, or replace it with overwrite=True (--overwrite)."
        )


def check_names(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"The source has two columns called {repeated!r}. Rename one of them.")


def private_name() -> str:
    return f"dbsample_{secrets.token_hex(6)}"


def subquery(query: str) -> str:
    """A user's SELECT as a FROM item. The line ends close any comment in it."""
    return "(\n" + query.strip().rstrip("; \t\r\n") + "\n) AS dbsample_query"


def found_under(key: str, plan: Any) -> Iterator[dict[str, Any]]:
    """The objects anywhere in a JSON query plan that have this key."""
    if isinstance(plan, dict) and key in plan:
        yield plan
    if isinstance(plan, dict | list):
        for child in plan.values() if isinstance(plan, dict) else plan:
            yield from found_under(key, child)


def reading_query(origin: str, spec: Spec) -> str:
    """A SELECT that names every table which the sample depends on."""
    conditions = "".join(f", (\n{condition}\n)" for condition in (spec.where, spec.include) if condition)
    return f"SELECT *{conditions} FROM {origin}"
