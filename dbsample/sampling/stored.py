"""The two tables that let a refresh keep what it can."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from dbsample.errors import OutputError
from dbsample.methods.base import StratumMethod
from dbsample.sampling.job import Job
from dbsample.sql import matching, picks, strata
from dbsample.sql.elements import Expression, Query, Relation, ref, verbatim
from dbsample.sql.rows import PINNED, Rows

WEIGHT = ref("weight")


@dataclass(frozen=True)
class Tables:
    sample: str  # Has c0, c1..., weight, and the digest of the row.
    ledger: str  # Has a digest for each row that was there to be chosen.


@dataclass(frozen=True)
class Stored:
    job: Job
    tables: Tables

    @property
    def sample(self) -> Rows:
        return replace(self.job.source, select=f"SELECT *, false AS pinned FROM {self.tables.sample}")

    @property
    def entry(self) -> Expression:
        """A row's digest in the ledger. It changes only when the method has to look at the row again."""
        job, rows = self.job, self.job.rows
        if not rows.key:
            return rows.digest(rows.columns)
        if not isinstance(job.method, StratumMethod) or job.spec.sized:
            return rows.locator
        compared = [*strata.feature_columns(rows, job.plan), *job.by, *([job.target] if job.target else [])]
        return rows.digest([*rows.key, *compared])

    def aged(self) -> Rows:
        """The rows to choose from, with a column seen that is true of those in the ledger."""
        rows = self.job.rows
        ledger = matching.tally(verbatim(self.tables.ledger), ref("digest"), unique=bool(rows.key))
        return matching.flagged(rows, self.entry, ledger, "seen")

    def held(self) -> Query:
        """The sample as a list of locators."""
        return matching.tally(self.sample.relation, self.job.rows.locator)

    def surviving(self) -> Rows:
        """The sampled rows, or entities, that still exist, as they are now, with their weights."""
        rows = self.job.rows
        listed = self.sample.query(rows.locator.label("loc"), WEIGHT)
        before = (listed.distinct() if self.job.spec.unit else listed).subquery("before_")
        found = picks.picked(rows, before, with_repeats=bool(self.job.spec.replace))
        return self.keep(rows.then(sa.select(*rows.carried(), PINNED, WEIGHT).select_from(found.relation)))

    def keep(self, rows: Rows) -> Rows:
        kept = self.job.snapshot.keep(rows)
        if kept is rows:
            raise OutputError("A refresh needs temporary tables. Grant the role TEMPORARY on the database.")
        return kept

    def add(self, relation: Relation, weight: Expression = WEIGHT) -> None:
        source = self.job.source
        self._insert(
            self.tables.sample,
            sa.select(*source.carried(), weight, source.digest(source.columns)).select_from(relation),
        )

    def remove(self, condition: Expression | None = None) -> None:
        where = "" if condition is None else f" WHERE {self.job.rows.dialect.render(condition)}"
        self.job.snapshot.execute(f"DELETE FROM {self.tables.sample}{where}")

    def scale_weights(self, factor: float) -> None:
        scaled = self.job.rows.dialect.render(WEIGHT * self.job.rows.dialect.literal(factor))
        self.job.snapshot.execute(f"UPDATE {self.tables.sample} SET weight = {scaled}")

    def note(self, rows: Rows, afresh: bool) -> None:
        """Enters rows in the ledger."""
        if afresh:
            self.job.snapshot.execute(f"DELETE FROM {self.tables.ledger}")
        if self.job.total:
            self._insert(self.tables.ledger, rows.query(self.entry))

    def _insert(self, table: str, query: Query) -> None:
        self.job.snapshot.execute(f"INSERT INTO {table} {self.job.rows.dialect.render(query)}")
