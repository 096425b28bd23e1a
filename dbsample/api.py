"""The Python interface to sampling."""

from typing import Any

from dbsample.backends.base import Source
from dbsample.backends.duck.memory import Files
from dbsample.backends.sources import source_of
from dbsample.errors import UsageError
from dbsample.methods import resolve
from dbsample.progress import Progress
from dbsample.reading import Reading
from dbsample.samples import Sample
from dbsample.sampling import explaining, job, live, run
from dbsample.spec import Spec


def sample(source: Any, table: str | None = None, **options: Any) -> Sample:
    """A small set of the source's own rows.

    `source` is a Postgres URL, a SQLAlchemy engine or connection, a DuckDB connection or file, a Parquet, CSV or
    Excel path or glob, or a pandas, Polars, Arrow or Spark table. The main options are `size`, `target`, `method`,
    `query`, `where`, `key` and `seed`; `dbsample.spec.Spec` lists them all.
    """
    opened, spec = request(source, table, options)
    with opened.snapshot(spec) as snapshot:
        done, result, summary = run.run(snapshot, spec, Progress())
    return Sample(opened, spec, done.known_plan and done.plan, result, summary)


def explain(source: Any, table: str | None = None, **options: Any) -> explaining.Explanation:
    """The features, relevance, strata tree and SQL that `sample` would use. Nothing is chosen or written."""
    opened, spec = request(source, table, options)
    with opened.snapshot(spec) as snapshot:
        return explaining.explain(job.prepare(snapshot, spec, Progress()))


def to_sql(source: Any, table: str | None = None, **options: Any) -> str:
    """One standalone SELECT for a method that runs wholly in SQL, to use as a view or a dbt model."""
    opened, spec = request(source, table, {**options, "method": options.get("method") or "spread"})
    live.check(*resolve(spec))
    with opened.snapshot(spec) as snapshot:
        return live.select(job.prepare(snapshot, spec, Progress()))


def request(source: Any, table: str | None, options: dict[str, Any]) -> tuple[Source, Spec]:
    spec = Spec.parse({"table": table, **options})
    resolve(spec)
    opened = source_of(source)
    if spec.reading != Reading() and not isinstance(opened, Files):
        raise UsageError("Options for reading CSV and Excel files do not apply to this source.")
    return opened, spec
