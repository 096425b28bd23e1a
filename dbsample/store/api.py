"""The Python interface to stored samples. A `database` is a URL, a file, an engine or a connection."""

import json
import numbers
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from dbsample.backends.keepers import keeper_of
from dbsample.backends.keeping import Keeper
from dbsample.errors import DbsampleError, UsageError, unknown
from dbsample.spec import Spec
from dbsample.store import definitions, runs, standing
from dbsample.store.definitions import Definition
from dbsample.store.migrations import MIGRATIONS, migrate, opened
from dbsample.store.publishing import Publication, published
from dbsample.store.refreshing import attempt

WAIT = 60  # Seconds to wait for another process that holds the file or the sample.


class RefreshError(DbsampleError):
    """Some samples could not be refreshed, and are as they were. `runs` has every run, failed or not."""

    def __init__(self, message: str, done: Sequence[runs.Run] = ()) -> None:
        super().__init__(message)
        self.runs = list(done)


def init(database: Any, *, wait: float = WAIT) -> dict[str, int]:
    """Creates or upgrades the dbsample schema. It is safe to repeat."""
    with keeper_of(database, wait, create=True) as keeper:
        return {"version": len(MIGRATIONS), "migrations": migrate(keeper, wait)}


def define(
    database: Any,
    name: str,
    source: str | None = None,
    *,
    schedule: str | None = None,
    min_rows: int = 1,
    wait: float = WAIT,
    **options: Any,
) -> dict[str, Any]:
    """Adds or replaces a definition, for `refresh` or `serve` to publish. `options` are those of `dbsample.sample`."""
    if not isinstance(name, str) or not isinstance(schedule, str | None):
        raise UsageError("name and schedule must be text.")
    if isinstance(min_rows, bool) or not isinstance(min_rows, numbers.Integral) or int(min_rows) < 0:
        raise UsageError(f"min_rows must be a whole number of at least 0, not {min_rows!r}.")
    given = Spec.parse(options).options()
    definition = Definition(name, source, json.dumps(given), schedule, int(min_rows))
    spec = definition.checked()
    with opened(database, wait) as keeper, keeper.translated(f"define {name!r}"), keeper.transaction():
        if source == name or source not in definitions.load(keeper).keys() - published(keeper):
            _check_source(keeper, spec)
        Publication(keeper, name).check(spec)
        definitions.save(keeper, definition)
    return {"name": name, "source": source, "options": given, "schedule": schedule, "min_rows": int(min_rows)}


def _check_source(keeper: Keeper, spec: Spec) -> None:
    """Reads no rows."""
    with keeper.reading(replace(spec, where=f"false AND (\n{spec.where or 'true'}\n)")) as snapshot:
        named = [spec.target, *(spec.features or ()), *spec.exclude, *(spec.key or ()), *spec.by, *spec.unit]
        snapshot.rows.named(filter(None, named))


def refresh(
    database: Any,
    *names: str,
    full: bool = False,
    wait: float = WAIT,
    on_run: Callable[[runs.Run], object] = lambda _run: None,
) -> list[runs.Run]:
    """Brings the named samples, or all, up to date. If one fails the rest still run, before `RefreshError`."""
    done = []
    with opened(database, wait) as keeper:
        for name in _chosen(names, definitions.load(keeper)):
            with keeper.holding(name, wait):
                if definition := definitions.load(keeper).get(name):  # It may have changed during the wait.
                    done.append(attempt(keeper, definition, full))
                    on_run(done[-1])
    if failed := [run for run in done if run.status == "failed"]:
        raise RefreshError("\n".join(map(str, failed)), done)
    return done


def status(database: Any, *names: str, wait: float = WAIT) -> list[standing.Status]:
    """How the named samples, or all, stand. It writes nothing."""
    with opened(database, wait, read_only=True) as keeper:
        found = {status.name: status for status in standing.survey(keeper)}
    return [found[name] for name in _chosen(names, found)]


def drop(database: Any, name: str, *, wait: float = WAIT) -> None:
    """Removes a definition, its view and its rows. Its runs stay on record."""
    with opened(database, wait) as keeper, keeper.holding(name, wait):
        _chosen([name], definitions.load(keeper).keys() | published(keeper))
        with keeper.translated(f"drop {name!r}"), keeper.transaction():
            Publication(keeper, name).withdraw()
            runs.close_abandoned(keeper, name)
            keeper.run(f"DELETE FROM {keeper.own('definitions')} WHERE name = $1", name)


def _chosen(names: Sequence[str], known: Collection[str]) -> list[str]:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise unknown("sample", name, known)
    return [name for name in known if name in names or not names]
