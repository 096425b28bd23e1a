"""A sample's two tables in our schema, and the view that shows it. Everything here runs in one transaction."""

import json
from dataclasses import astuple, dataclass, replace

from dbsample.backends import catalog
from dbsample.backends.keeping import SCHEMA, Keeper, Layout
from dbsample.errors import SourceError, UsageError
from dbsample.progress import Progress
from dbsample.sampling.renewal import Renewal, Tables, renew
from dbsample.spec import Spec
from dbsample.store.definitions import digest

_STAGE = "dbsample_stage"


@dataclass(frozen=True)
class Published:
    """A row of dbsample.samples."""

    view_schema: str  # Remembered, so that another search path does not move the view.
    recipe: str  # The options that it was built with.
    layout: str
    state: str | None


def published(keeper: Keeper) -> set[str]:
    return {name for (name,) in keeper.run(f"SELECT name FROM {keeper.own('samples')}")}


class Publication:
    def __init__(self, keeper: Keeper, name: str) -> None:
        self.keeper, self.name = keeper, name
        self.table, self.ledger = f"sample_{digest(name)}", f"ledger_{digest(name)}"
        found = keeper.run(
            f"SELECT view_schema, recipe, layout, state FROM {keeper.own('samples')} WHERE name = $1", name
        )
        self.before = Published(*found[0]) if found else None
        *schema, view = catalog.parts(name)
        self.path = (self.before.view_schema if self.before else schema[0] if schema else keeper.default_schema(), view)
        self.view = keeper.dialect.quote(*keeper.catalog, *self.path)

    def check(self, spec: Spec) -> None:
        keeper = self.keeper
        keeper.check_name(*self.path, spec.weight_column or "")
        others = [entry for entry in keeper.entries() if entry.path[-2] != SCHEMA]
        # Before the first run the bare name counts too: the view would hide a table later in the search path.
        for spelling in [keeper.dialect.quote(*keeper.catalog, *self.path), *[self.name] * (not self.before)]:
            if (entry := catalog.find(spelling, others)) and not self._shows_sample(entry):
                raise UsageError(f"The name {entry.shown!r} belongs to another table or view. Choose another.")
        if (stored := keeper.entry(SCHEMA, self.table)) and keeper.reads(spec, stored):
            raise UsageError(f"The source reads {self.name!r} itself. A sample cannot be its own source.")

    def _shows_sample(self, entry: catalog.Entry | None) -> bool:
        return entry is not None and not entry.stored and self.table in self.keeper.view_sql(entry)

    def refresh(self, spec: Spec, min_rows: int, full: bool) -> Renewal:
        self.check(spec)
        keeper, before = self.keeper, self.before
        recipe = json.dumps(replace(spec, threads=None).options(), sort_keys=True)
        with keeper.reading(spec) as snapshot:
            layout = Layout(
                tuple((column.name, column.declared) for column in snapshot.rows.columns), spec.weight_column
            )
            fits = before and before.layout == json.dumps(astuple(layout)) and self._intact()
            state = before.state if before and fits and before.recipe == recipe and not full else None
            tables = Tables(keeper.own(self.table) if fits else self._stage(layout), self._ledger())
            renewal = renew(snapshot, spec, tables, json.loads(state) if state else None, Progress())
        _check_floor(renewal.rows_in, min_rows)
        if not fits:
            renewal = replace(renewal, removed=self._reshape(layout))
        if renewal.changed:
            self._note(Published(self.path[0], recipe, json.dumps(astuple(layout)), json.dumps(renewal.state)))
        return renewal

    def _intact(self) -> bool:
        paths = {entry.path[len(self.keeper.catalog) :] for entry in self.keeper.entries()}
        return {(SCHEMA, self.table), (SCHEMA, self.ledger), self.path} <= paths

    def _stage(self, layout: Layout) -> str:
        """Changing columns locks readers out, so the rows are chosen into another table first."""
        self.keeper.run(f"CREATE TEMPORARY TABLE {_STAGE} ({layout.declaration()})")
        return _STAGE

    def _ledger(self) -> str:
        ledger = self.keeper.own(self.ledger)
        if not self.keeper.entry(SCHEMA, self.ledger):
            self.keeper.run(f"CREATE TABLE {ledger} (digest BIGINT)")
            self.keeper.seal(ledger)
        return ledger

    def _reshape(self, layout: Layout) -> int:
        """Returns how many rows were replaced."""
        keeper, replaced = self.keeper, 0
        if keeper.entry(SCHEMA, self.table):
            [(replaced,)] = keeper.run(f"SELECT count(*) FROM {keeper.own(self.table)}")
        keeper.reshape(self.view, self.table, layout, _STAGE)
        keeper.run(f"DROP TABLE {_STAGE}")
        return replaced

    def _note(self, now: Published) -> None:
        """Even without the lock, two refreshes would clash on this row, and one would roll back."""
        self.keeper.run(
            f"""INSERT INTO {self.keeper.own("samples")} VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name)
                DO UPDATE SET recipe = excluded.recipe, layout = excluded.layout, state = excluded.state""",
            self.name,
            *astuple(now),
        )

    def withdraw(self) -> None:
        keeper = self.keeper
        if self._shows_sample(keeper.entry(*self.path)):
            keeper.run(f"DROP VIEW {self.view}")
        for table in (self.table, self.ledger):
            keeper.run(f"DROP TABLE IF EXISTS {keeper.own(table)}")
        keeper.run(f"DELETE FROM {keeper.own('samples')} WHERE name = $1", self.name)


def _check_floor(rows: int, min_rows: int) -> None:
    if rows < min_rows:
        raise SourceError(
            f"The source has {rows:,} rows, and min_rows is {min_rows:,}. Nothing was published. "
            "Repair the load that fills it, or lower min_rows."
        )
