"""The rows of dbsample.definitions. Any SQL client may have written them, so each use checks them."""

import hashlib
import json
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from typing import Any

from cronsim import CronSim, CronSimError

from dbsample.backends import catalog
from dbsample.backends.keeping import SCHEMA, Keeper
from dbsample.errors import UsageError
from dbsample.methods import resolve
from dbsample.reading import Reading
from dbsample.spec import Spec

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


@dataclass(frozen=True)
class Definition:
    name: str
    source: str | None
    options: str | None  # JSON.
    schedule: str | None
    min_rows: int

    @property
    def fingerprint(self) -> str:
        return digest(json.dumps(astuple(self)))

    def checked(self) -> Spec:
        parts = catalog.parts(self.name)
        if not self.name.strip() or "\0" in self.name or len(parts) > 2 or parts[0].casefold() == SCHEMA:
            raise UsageError(f"A sample is called NAME or SCHEMA.NAME, other than {SCHEMA}, and not {self.name!r}.")
        self.next_after(datetime.now(UTC))
        spec = Spec.parse({"table": self.source} | self._options())
        resolve(spec)
        if not (spec.table or spec.query):
            raise UsageError("Give a source, or a query among the options.")
        if "://" in (spec.table or ""):  # Not quoted back, as it may hold a password.
            raise UsageError("source must be a table or view of this database, not a URL.")
        if spec.reading != Reading():
            raise UsageError("Options for reading CSV and Excel files do not apply to a stored sample.")
        return spec

    def _options(self) -> dict[str, Any]:
        try:
            options = json.loads(self.options or "{}")
        except ValueError:
            options = None
        if not isinstance(options, dict):
            raise UsageError('options must be a JSON object, such as {"size": 5000}.')
        if "table" in options:
            raise UsageError("A definition names its table in source, not in options.")
        return options

    def next_after(self, moment: datetime) -> datetime | None:
        if not self.schedule:
            return None
        fields = _SHORTHANDS.get(self.schedule.strip(), self.schedule)
        try:
            if len(fields.split()) != 5:
                raise CronSimError("Wrong number of fields")
            return next(CronSim(fields, moment))
        except (CronSimError, StopIteration, ValueError) as error:
            raise UsageError(
                f"Cannot read the schedule {self.schedule!r}: {str(error).lower() or 'it never comes'}. "
                "Write cron in UTC, such as '0 3 * * *'."
            ) from None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def load(keeper: Keeper) -> dict[str, Definition]:
    """By name, with a sample of a sample after that one."""
    columns = "name, source, CAST(options AS TEXT), schedule, min_rows"
    found = {row[0]: Definition(*row) for row in keeper.run(f"SELECT {columns} FROM {keeper.own('definitions')}")}
    return {name: found[name] for name in sorted(found, key=lambda name: (_depth(name, found), name))}


def _depth(name: str, found: dict[str, Definition]) -> int:
    chain = [name]
    while (source := found[chain[-1]].source) in found and source not in chain:
        chain.append(source)
    return len(chain)


def save(keeper: Keeper, definition: Definition) -> None:
    keeper.run(
        f"""INSERT INTO {keeper.own("definitions")} (name, source, options, schedule, min_rows)
            VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (name) DO UPDATE SET source = excluded.source, options = excluded.options,
                                             schedule = excluded.schedule, min_rows = excluded.min_rows""",
        *astuple(definition),
    )
