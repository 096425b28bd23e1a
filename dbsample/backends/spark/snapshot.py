"""Reads one relation of a Spark session."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import sqlalchemy as sa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from dbsample.backends.base import Snapshot, Staged, StrataTask
from dbsample.backends.catalog import check_names
from dbsample.backends.result import Result
from dbsample.backends.spark import tasks
from dbsample.backends.spark.result import SparkResult
from dbsample.backends.spark.session import Views
from dbsample.backends.spark.steps import staged
from dbsample.columns import Column, Kind, kind_of
from dbsample.errors import UsageError
from dbsample.progress import Progress
from dbsample.spec import Spec
from dbsample.sql.dialects import SparkDialect
from dbsample.sql.elements import Query, Relation, ref, verbatim
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows, renamed
from dbsample.sql.strata import Strata

_KINDS = {
    r"tinyint|smallint|int|bigint": Kind.INTEGER,
    r"float|double": Kind.FLOAT,
    r"decimal\(.*": Kind.DECIMAL,
    r"boolean": Kind.BOOLEAN,
    r"date|timestamp(_ntz)?|interval (day|hour|minute|second).*": Kind.TIME,
    r"string.*|(var)?char\(.*": Kind.TEXT,
    r"binary": Kind.BYTES,
    r"array<(float|double)>": Kind.VECTOR,
}
_COSTLY_STEPS = re.compile(r"Exchange|Limit|TakeOrdered|Python|InArrow|InPandas|JDBC")
_SMALL_SAMPLE = 250_000  # The codes of its candidates fit in a broadcast.


def describe(frame: DataFrame) -> tuple[Column, ...]:
    check_names(frame.columns)
    if not frame.columns:
        raise UsageError("The frame has no columns.")
    return tuple(
        Column(index, name, kind_of(declared, _KINDS), declared) for index, (name, declared) in enumerate(frame.dtypes)
    )


class SparkSnapshot(Snapshot):
    # Spark has no transaction over several queries, and computes even cached rows again after a failure.
    steady = False
    threads = 1

    def __init__(self, views: Views, origin: str, spec: Spec) -> None:
        """A source that is more than a scan is computed once."""
        self._views, self._session = views, views.session
        columns = describe(self._session.sql(f"SELECT * FROM {origin}"))
        select = renamed(origin, len(columns), spec.where, spec.include)
        frame = self._session.sql(select)
        uncached = views.plan(select).partition("InMemoryRelation")[0]
        name = views.cached(frame) if _COSTLY_STEPS.search(uncached) else views.add(frame)
        size = spec.rows_wanted(self._session.table(name).count() if isinstance(spec.size, float) else 0)
        dialect = SparkDialect(broadcasts=(size or 0) <= _SMALL_SAMPLE)
        self.rows = Rows(dialect, f"SELECT * FROM {name}", columns, has_pins=bool(spec.include))

    def _frame(self, query: Query, suffix: str = "") -> DataFrame:
        return self._session.sql(staged(query, self.rows.dialect, self._views) + suffix)

    def fetch(self, query: Query) -> pa.Table:
        return self._frame(query).toArrow()

    def stream(self, query: Query) -> Iterator[pa.RecordBatch]:
        table = self.fetch(query)
        yield from table.to_batches()
        yield pa.RecordBatch.from_pylist([], table.schema)

    def upload(self, table: pa.Table) -> Relation:
        return verbatim(self._views.add(self._session.createDataFrame(table)))

    def keep(self, rows: Rows) -> Rows:
        return replace(rows, select=f"SELECT * FROM {self._views.cached(self._session.sql(rows.select))}")

    def execute(self, statement: str) -> None:
        raise UsageError("Spark cannot hold a stored sample. Run dbsample.sample(...).save(...) from a scheduled job.")

    def result(self, picked: Picked) -> Result:
        chosen = sa.select(*picked.rows.carried(), ref("weight")).select_from(picked.relation)
        return SparkResult(self._frame(chosen), picked.rows)

    def map_strata(self, strata: Strata, task: StrataTask, progress: Progress) -> Iterator[pa.RecordBatch]:
        order = tasks.order_columns(strata.parts)
        fields = [*task.schema, *(pa.field(name, pa.int64()) for name in order)]
        found = self._mapped(strata, partial(tasks.numbered_outputs, task, strata.parts), fields).toArrow()
        yield from found.sort_by([(name, "ascending") for name in order]).select(task.schema.names).to_batches()

    def stage_strata(self, strata: Strata, task: StrataTask, progress: Progress) -> Staged:
        name = self._views.cached(self._mapped(strata, partial(tasks.outputs, task), list(task.schema)))
        rows, opened = self._session.sql(f"SELECT count(*), sum(opens) FROM {name}").collect()[0]
        return Staged(verbatim(f"(SELECT loc, weight FROM {name}) AS dbsample_staged"), rows, opened or 0)

    def _mapped(
        self,
        strata: Strata,
        run: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]],
        fields: Sequence[pa.Field],
    ) -> DataFrame:
        """A window that numbers the rows has distributed them in the same way, so they are shuffled only once."""
        order = strata.ascending()
        suffix = f" DISTRIBUTE BY {', '.join(strata.parts)} SORT BY {', '.join(map(self.rows.dialect.render, order))}"
        placed = self._frame(strata.partitioned(), suffix).select(*strata.streamed)
        return placed.mapInArrow(run, from_arrow_schema(pa.schema(fields)))
