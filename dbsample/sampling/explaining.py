"""What a run would do, without choosing any rows."""

from dataclasses import dataclass
from typing import Any

from dbsample.methods.base import DrawMethod, PoolMethod
from dbsample.sampling import drawing, pooling, run, streaming
from dbsample.sampling.job import Job
from dbsample.sql.elements import EVERYTHING, Query


@dataclass(frozen=True)
class Explanation:
    summary: dict[str, Any]
    tree: list[str]
    sql: str

    def to_json(self) -> dict[str, Any]:
        return self.summary | {"tree": self.tree, "sql": self.sql}


def explain(job: Job) -> Explanation:
    sql = job.rows.dialect.render(main_query(job))
    summary = run.summarise(job, None, None)
    known = {name: value for name, value in summary.items() if name not in _KNOWN_AFTERWARDS}
    return Explanation(known, job.plan.outline() if job.total else [], sql)


_KNOWN_AFTERWARDS = ("rows_out", "entities_out", "strata", "unbiased", "similarity")


def main_query(job: Job) -> Query:
    if run.takes_all(job):
        return job.rows.query(EVERYTHING)
    if isinstance(job.method, DrawMethod):
        return drawing.picks_query(job, drawing.lots(job))
    run.require_features(job)
    if isinstance(job.method, PoolMethod):
        return pooling.pool_query(job, pooling.pool_lots(job, job.shares()))
    return streaming.query(job).ordered()
