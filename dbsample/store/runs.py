"""The rows of dbsample.runs. Whoever writes one holds the sample's lock."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from dbsample.backends.keeping import Keeper
from dbsample.store.definitions import Definition

INTERRUPTED = "Interrupted: the process was stopped or lost its connection. Nothing was published."


@dataclass(frozen=True)
class Run:
    name: str
    run: int  # Counts from 1 for each name.
    status: str  # running, succeeded or failed.
    action: str | None  # rebuilt, updated or unchanged.
    started_at: datetime
    seconds: float | None
    rows_in: int | None
    rows_out: int | None
    rows_added: int | None
    rows_removed: int | None
    drift: float | None
    error: str | None
    fingerprint: str  # Of the definition that it ran.

    def __str__(self) -> str:
        if self.status != "succeeded":
            return f"{self.name}: {self.status}. {self.error or ''}".strip()
        return (
            f"{self.name}: {self.action}, {self.rows_out:,} of {self.rows_in:,} rows "
            f"(+{self.rows_added:,}, -{self.rows_removed:,}) in {self.seconds:.1f} s."
        )


def begin(keeper: Keeper, definition: Definition) -> int:
    """Commits the record before the work, so that a kill leaves a trace."""
    runs, name = keeper.own("runs"), definition.name
    with keeper.transaction():
        close_abandoned(keeper, name)
        [(number,)] = keeper.run(f"SELECT coalesce(max(run), 0) + 1 FROM {runs} WHERE name = $1", name)
        keeper.run(
            f"INSERT INTO {runs} (name, run, status, started_at, fingerprint) VALUES ($1, $2, 'running', now(), $3)",
            name,
            number,
            definition.fingerprint,
        )
    return int(number)


def close_abandoned(keeper: Keeper, name: str) -> None:
    keeper.run(
        f"UPDATE {keeper.own('runs')} SET status = 'failed', error = $2 WHERE name = $1 AND status = 'running'",
        name,
        INTERRUPTED,
    )


def finish(keeper: Keeper, name: str, number: int, seconds: float, **outcome: Any) -> None:
    assignments = "".join(f", {column} = ${place}" for place, column in enumerate(outcome, 4))
    keeper.run(
        f"""UPDATE {keeper.own("runs")}
            SET finished_at = started_at + CAST($3 AS DOUBLE PRECISION) * INTERVAL '1 second', seconds = $3{assignments}
            WHERE name = $1 AND run = $2 AND status = 'running'""",
        name,
        number,
        round(seconds, 3),
        *outcome.values(),
    )


def latest(keeper: Keeper, name: str, count: int = 1, succeeded: bool = False) -> list[Run]:
    """The newest first."""
    names = [field.name for field in fields(Run)]
    columns = ", ".join("date_part('epoch', started_at)" if name == "started_at" else name for name in names)
    condition = "name = $1" + " AND status = 'succeeded'" * succeeded
    found = keeper.run(
        f"SELECT {columns} FROM {keeper.own('runs')} WHERE {condition} ORDER BY run DESC LIMIT {count}", name
    )
    return [_run(dict(zip(names, row, strict=True))) for row in found]


def _run(record: dict[str, Any]) -> Run:
    record["started_at"] = datetime.fromtimestamp(record["started_at"], UTC)
    return Run(**record)


def now(keeper: Keeper) -> datetime:
    """The database's clock, on which all services agree."""
    return datetime.fromtimestamp(keeper.run("SELECT date_part('epoch', now())")[0][0], UTC)
