"""A sample: its rows, their weights, and how it was made."""

import copy
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dbsample.arrays import Array
from dbsample.backends.base import Source
from dbsample.backends.result import Result
from dbsample.plan import Plan
from dbsample.sampling.job import check_weight_column
from dbsample.spec import Spec

if TYPE_CHECKING:
    import pandas as pd

    from dbsample.quality.verdicts import Evaluation


class Sample:
    """Rows of the source with its columns and nothing added. `weight_column` adds the weights to an output."""

    def __init__(self, source: Source, spec: Spec, plan: Plan | None, result: Result, summary: dict[str, Any]) -> None:
        self.source, self.spec, self.plan, self.result, self._summary = source, spec, plan, result, summary
        self.evaluation: Evaluation | None = None

    def __len__(self) -> int:
        return len(self.result)

    def __repr__(self) -> str:
        return f"<Sample: {len(self):,} of {self._summary['rows_in']:,} rows by {self._summary['method']}>"

    def _repr_html_(self) -> str:
        from dbsample.quality import report

        return report.card(self)

    @property
    def weights(self) -> Array:
        """How many source rows each row stands for."""
        return self.result.weights()

    def summary(self) -> dict[str, Any]:
        return copy.deepcopy(self._summary)

    def to_arrow(self, weight_column: str | None = None) -> pa.Table:
        return self.result.weighted(self._weight_column(weight_column))

    def to_pandas(self, weight_column: str | None = None) -> "pd.DataFrame":
        frame = self.result.pandas()
        if name := self._weight_column(weight_column):
            frame[name] = self.weights
        return frame

    def to_spark(self, weight_column: str | None = None) -> Any:
        """The rows of a Spark source, still on the cluster."""
        return self.result.spark(self._weight_column(weight_column))

    def write(self, path: str | PathLike[str], weight_column: str | None = None) -> None:
        """Replaces a Parquet or CSV file, atomically."""
        self.result.write(fspath(path), self._weight_column(weight_column), self.source.files)

    def save(self, table: str, weight_column: str | None = None, overwrite: bool = False) -> None:
        """Replaces a table in the source's database, atomically. One that dbsample did not save needs `overwrite`."""
        Spec.parse({"table": table})
        self.source.save(self.result, self.spec, table, self._weight_column(weight_column), overwrite)

    def evaluate(self, **options: Any) -> "Evaluation":
        """`dbsample.evaluate` with this sample's source and options. Its report then shows the comparison."""
        from dbsample.quality import evaluate

        own: dict[str, Any] = self.spec.options() | ({"method": None} if options.get("methods") else {})
        self.evaluation = evaluate(self.source, **own | options)
        return self.evaluation

    def report(self, path: str | PathLike[str], evaluation: "Evaluation | None" = None) -> None:
        """Replaces an HTML file with a page that compares the sample with its source, which is read again."""
        from dbsample.quality import report

        report.write(self, fspath(path), evaluation or self.evaluation)

    def _weight_column(self, name: str | None) -> str | None:
        check_weight_column(Spec.parse({"weight_column": name}).weight_column, self.result.columns)
        return name or self.spec.weight_column
