"""Runs whatever is due, until it is stopped."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from dbsample.backends.keeping import Busy, Keeper
from dbsample.errors import DbsampleError, UsageError
from dbsample.store import definitions, runs, standing
from dbsample.store.migrations import opened
from dbsample.store.publishing import published
from dbsample.store.refreshing import attempt

_log = logging.getLogger(__name__)
_LONGEST_PAUSE = 60
_FILE_WAIT = 1


def serve(
    database: Any,
    *,
    interval: float = 10,
    stop: threading.Event | None = None,
    on_run: Callable[[runs.Run], object] = _log.info,
) -> None:
    """Looks for new, changed and due definitions every `interval` seconds, until `stop` is set or it is interrupted.

    A database that cannot be reached is tried again, ever more slowly. A wrong call is an error only at the start.
    """
    if not interval > 0:
        raise UsageError(f"interval must be a number of seconds above 0, not {interval!r}.")
    stop, pause, started = stop or threading.Event(), interval, False
    while not stop.is_set():
        try:
            for run in _due_runs(database, stop):
                on_run(run)
            pause = interval
        except DbsampleError as error:
            if isinstance(error, UsageError) and not started:
                raise
            pause = max(interval, min(2 * pause, _LONGEST_PAUSE))
            _log.warning("%s Trying again in %g s.", error, pause)
        started = True
        stop.wait(pause)


def _due_runs(database: Any, stop: threading.Event) -> Iterator[runs.Run]:
    """The database is open only while there is work, as a file has room for one writer and no reader beside it."""
    with opened(database, _FILE_WAIT, read_only=True) as keeper:
        found, now = standing.survey(keeper), runs.now(keeper)
    for name in [status.name for status in found if status.due_at and status.due_at <= now]:
        if stop.is_set():
            return
        run = None
        with opened(database, _FILE_WAIT) as keeper, suppress(Busy), keeper.holding(name, wait=0):
            run = _run_if_due(keeper, name)
        if run:
            yield run


def _run_if_due(keeper: Keeper, name: str) -> runs.Run | None:
    """Asked again under the lock: another service may have been quicker."""
    definition, now = definitions.load(keeper).get(name), runs.now(keeper)
    if not definition:
        return None
    due = standing.due_at(definition, standing.history(keeper, name, held=True), name in published(keeper), now)
    return attempt(keeper, definition, full=False) if due and due <= now else None
