"""One run: its record, its transaction, and what a failure leaves behind."""

import time
from contextlib import suppress
from typing import Any

from dbsample.backends.keeping import Keeper
from dbsample.errors import DbsampleError, OutputError
from dbsample.sampling.renewal import Renewal
from dbsample.store import runs
from dbsample.store.definitions import Definition
from dbsample.store.publishing import Publication


def attempt(keeper: Keeper, definition: Definition, full: bool) -> runs.Run:
    """Call it with the sample's lock held. A failure is returned, unless it cannot even be recorded."""
    name, start = definition.name, time.perf_counter()
    number = runs.begin(keeper, definition)

    def record(**outcome: Any) -> None:
        with keeper.translated("record the run"):
            runs.finish(keeper, name, number, time.perf_counter() - start, **outcome)

    try:
        spec = definition.checked()
        with keeper.translated(f"refresh {name!r}"), keeper.transaction(spec.threads):
            record(**_success(Publication(keeper, name).refresh(spec, definition.min_rows, full)))
    except Exception as error:  # Of any kind: one definition must not stop the others.
        cause = str(error) if isinstance(error, DbsampleError) else f"{type(error).__name__}: {error}"
        try:
            record(status="failed", error=cause.replace("\0", ""))
        except DbsampleError:
            raise OutputError(cause) from error
    except BaseException:
        with suppress(DbsampleError):  # The next run will close the record.
            record(status="failed", error=runs.INTERRUPTED)
        raise
    return runs.latest(keeper, name)[0]


def _success(renewal: Renewal) -> dict[str, Any]:
    return {
        "status": "succeeded",
        "action": "rebuilt" if renewal.rebuilt else "updated" if renewal.changed else "unchanged",
        "rows_in": renewal.rows_in,
        "rows_out": renewal.rows_out,
        "rows_added": renewal.added,
        "rows_removed": renewal.removed,
        "drift": renewal.drift,
    }
