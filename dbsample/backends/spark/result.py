"""The rows of a sample, held on the cluster."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from dbsample.arrays import Array, from_arrow
from dbsample.backends import output
from dbsample.backends.result import Result
from dbsample.backends.spark.session import working
from dbsample.errors import OutputError, SourceError, UsageError
from dbsample.sql.elements import verbatim
from dbsample.sql.picks import Picked
from dbsample.sql.rows import Rows, raw

_MOST_FILE_ROWS = 1_000_000
# By default Spark trims text and cuts times to milliseconds.
_EXACT_CSV = {
    "header": "true",
    "escape": '"',
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
    "timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS",
}


def is_url(path: str | Path) -> bool:
    return bool(re.match(r"\w{2,}:/", str(path)))


def _settled(frame: DataFrame) -> DataFrame:
    """A checkpoint, unlike a cache, does not follow later writes to the source, and goes with the last frame on it."""
    settings = frame.sparkSession.conf
    if settings.get("spark.checkpoint.dir", None):
        return frame.checkpoint()
    alone = re.fullmatch(r"local(\[.*)?", settings.get("spark.master", None) or "")
    return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY if alone else StorageLevel.DISK_ONLY_2)


class SparkResult(Result):
    def __init__(self, chosen: DataFrame, rows: Rows) -> None:
        self.columns, self._rows, self._factor = rows.columns, rows, 1.0
        self._frame = _settled(chosen)
        self._count, self._total = self._frame.selectExpr("count(*)", "sum(weight)").collect()[0]

    def __len__(self) -> int:
        return int(self._count)

    def total_weight(self) -> float:
        return float(self._total or 0) * self._factor

    def scale_weights(self, factor: float) -> None:
        self._factor *= factor

    @cached_property
    def _collected(self) -> pa.Table:
        """Only rows that come to the driver are put in order."""
        with working(self._frame.sparkSession, SourceError, "collect the sample") as views:
            query = Picked(self._rows, verbatim(views.add(self._frame))).query(*self._rows.carried())
            return views.session.sql(self._rows.dialect.render(query)).toArrow()

    def weights(self) -> Array:
        return from_arrow(self._collected["weight"]) * self._factor

    def arrow(self) -> pa.Table:
        return self._collected.drop_columns("weight").rename_columns([column.name for column in self.columns])

    def spark(self, weight_column: str | None) -> DataFrame:
        named = {column.name: raw(column).name for column in self.columns}
        named |= {weight_column: f"weight * {self._factor!r}D"} if weight_column else {}
        return self._frame.selectExpr(*named.values()).toDF(*named)

    def write(self, path: str | Path, weight_column: str | None, keep: Sequence[Path]) -> None:
        if is_url(path):
            self._write_folder(str(path), weight_column)
        elif len(self) <= _MOST_FILE_ROWS:
            super().write(path, weight_column, keep)
        else:
            raise UsageError(
                f"The sample has {len(self):,} rows, and one file takes at most {_MOST_FILE_ROWS:,} from Spark. Give a "
                "URL (s3a://, hdfs://, file://), where the cluster writes a folder, or save the sample as a table."
            )

    def _write_folder(self, url: str, weight_column: str | None) -> None:
        """Spark cannot replace a folder atomically, so one that exists is refused."""
        suffix = output.file_format(Path(url))
        # The URL is not quoted back, as it may hold a key.
        with working(self._frame.sparkSession, OutputError, "write the folder"):
            writer = self.spark(weight_column).write.mode("errorifexists")
            if suffix == ".parquet":
                writer.parquet(url)
            else:
                compression = "gzip" if suffix.endswith(".gz") else "none"
                writer.options(**_EXACT_CSV).csv(url, sep="\t" if "tsv" in suffix else ",", compression=compression)
