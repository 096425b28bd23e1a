"""How each sample stands, and when it is due."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile

from dbsample.backends.keeping import Busy, Keeper
from dbsample.errors import UsageError
from dbsample.store import definitions, runs
from dbsample.store.definitions import Definition
from dbsample.store.publishing import published

_RETRY_MINUTES = (1, 2, 5, 15, 30, 60)


@dataclass(frozen=True)
class Status:
    name: str
    state: str  # fresh, due, running, failed, or orphaned: published, with no definition any more.
    rows: int | None
    refreshed_at: datetime | None
    due_at: datetime | None
    schedule: str | None
    drift: float | None
    error: str | None


def survey(keeper: Keeper) -> list[Status]:
    defined, there, now = definitions.load(keeper), published(keeper), runs.now(keeper)
    names = [*defined, *sorted(there - defined.keys())]
    return [_status(keeper, name, defined.get(name), name in there, now) for name in names]


def _status(keeper: Keeper, name: str, definition: Definition | None, there: bool, now: datetime) -> Status:
    recent = history(keeper, name, held=False)
    good = next(iter(runs.latest(keeper, name, succeeded=True)), None) if there else None
    due = due_at(definition, recent, there, now) if definition else None
    if not definition:
        state = "orphaned"
    elif recent and recent[0].status != "succeeded":
        state = recent[0].status
    else:
        state = "due" if due and due <= now else "fresh"
    rows, refreshed, drift = (good.rows_out, good.started_at, good.drift) if good else (None, None, None)
    schedule, error = definition.schedule if definition else None, recent[0].error if recent else None
    return Status(name, state, rows, refreshed, due, schedule, drift, error)


def history(keeper: Keeper, name: str, held: bool) -> list[runs.Run]:
    """The latest runs. One that is still running when its lock is free was killed."""
    recent = runs.latest(keeper, name, len(_RETRY_MINUTES))
    if not recent or recent[0].status != "running":
        return recent
    if held:
        return [replace(recent[0], status="failed", error=runs.INTERRUPTED), *recent[1:]]
    with suppress(Busy), keeper.holding(name, wait=0):
        return history(keeper, name, held=True)
    return recent


def due_at(definition: Definition, recent: list[runs.Run], there: bool, now: datetime) -> datetime | None:
    """Times that were missed make one run. Failures are retried, ever more slowly."""
    if recent and recent[0].status == "running":
        return None
    alike = list(takewhile(lambda run: run.fingerprint == definition.fingerprint, recent))
    failures = len(list(takewhile(lambda run: run.status == "failed", alike)))
    if not alike or not (there or failures) or (failures == 1 and alike[0].error == runs.INTERRUPTED):
        return now
    last = alike[0]
    pause = timedelta(minutes=_RETRY_MINUTES[failures - 1], seconds=last.seconds or 0)
    times = [last.started_at + pause] if failures else []
    with suppress(UsageError):  # The run has recorded what is wrong with the schedule.
        times += filter(None, [definition.next_after(last.started_at)])
    return min(times, default=None)
