"""One SELECT that samples whatever the source holds when it is run."""

from dataclasses import replace

import sqlalchemy as sa

from dbsample.errors import UsageError
from dbsample.methods import METHODS
from dbsample.methods.base import DrawMethod, Method
from dbsample.sampling.job import Job
from dbsample.spec import Spec
from dbsample.sql import draws
from dbsample.sql.allocation import live_quotas
from dbsample.sql.rows import raw, renamed

_STORED = "Define a stored sample for that (dbsample define)."


def check(method: Method, spec: Spec) -> None:
    if not isinstance(method, DrawMethod):
        pure = ", ".join(name for name, other in METHODS.items() if isinstance(other, DrawMethod))
        raise UsageError(f"The method {method.name} needs Python. These run wholly in SQL: {pure}. {_STORED}")
    listed = isinstance(spec.allocation, dict)
    asked = {"include": spec.include, "unit": spec.unit, "replace": spec.replace, "a listed allocation": listed}
    for option, given in asked.items():
        if given:
            raise UsageError(f"A live view cannot take {option}. {_STORED}")


def select(job: Job) -> str:
    """The cuts of the strata tree are those of today's rows. Sizes, classes and weights are worked out when it runs."""
    assert isinstance(job.method, DrawMethod)
    spec, dialect, origin = job.spec, job.rows.dialect, job.snapshot.origin
    if origin is None:
        raise UsageError("A live view needs a DuckDB or Postgres database as its source.")
    if job.by and job.classes:
        raise UsageError(f"A live view shares its size among groups or among classes, not both. {_STORED}")
    if not job.total:
        raise UsageError("The source is empty, so there are no strata to learn from it.")
    job.shares()
    # Naming the columns keeps the view right when the source gains one.
    names = [dialect.quote(column.name) for column in job.rows.columns]
    condition = f" WHERE (\n{spec.where}\n)" if spec.where else ""
    named = f"(SELECT {', '.join(names)} FROM {origin}{condition}) AS dbsample_source"
    rows = replace(job.rows, select=renamed(named, len(names), None, None))

    order = replace(job.method.ordering(rows, job.plan, spec), live=True)
    carry = [raw(column) for column in rows.columns]
    picks = draws.drawn(rows, job.grouped_by, live_quotas(rows, job.grouped_by, spec), order, spec.seed, carry)
    shown = [*(f"{value.name} AS {name}" for value, name in zip(carry, names, strict=True))]
    shown += [f"weight AS {dialect.quote(spec.weight_column)}"] if spec.weight_column else []
    return dialect.render(picks.with_only_columns(*map(sa.literal_column, shown)))
