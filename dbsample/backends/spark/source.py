"""A Spark frame, a session, or the URL of a Spark Connect server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlparse

from pyspark.sql import DataFrame, SparkSession

from dbsample.backends import catalog, output
from dbsample.backends.base import Snapshot, Source
from dbsample.backends.result import Result
from dbsample.backends.spark import tables
from dbsample.backends.spark.result import is_url
from dbsample.backends.spark.session import Views, connect, working
from dbsample.backends.spark.snapshot import SparkSnapshot
from dbsample.errors import OutputError, SourceError, UsageError
from dbsample.spec import Spec


class SparkSource(Source):
    def __init__(self, given: DataFrame | SparkSession | str) -> None:
        given = connect(given) if isinstance(given, str) else given
        self._frame: DataFrame | None = given if isinstance(given, DataFrame) else None
        self._session: SparkSession = given.sparkSession if isinstance(given, DataFrame) else given
        self._inputs: set[str] = set()

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(Path(unquote(url.path)) for url in map(urlparse, self._inputs) if url.scheme == "file")

    def check_output(self, path: str) -> None:
        if is_url(path):
            output.file_format(Path(path))
        else:
            super().check_output(path)

    @contextmanager
    def snapshot(self, spec: Spec) -> Iterator[Snapshot]:
        with working(self._session, SourceError, "read the source") as views:
            origin = self._origin(views, spec)
            self._inputs.update(self._session.sql(f"SELECT * FROM {origin}").inputFiles())
            yield SparkSnapshot(views, origin, spec)

    def save(self, result: Result, spec: Spec, name: str, weight_column: str | None, overwrite: bool) -> None:
        with working(self._session, OutputError, f"save {name!r}") as views:
            view = views.add(result.spark(weight_column))
            if entry := tables.find(self._session, name):
                catalog.check_replaceable(entry, self._reads(views, spec, entry), overwrite)
                tables.replace(self._session, entry, view)
            else:
                tables.create(self._session, tables.spelled(name), view)

    def _origin(self, views: Views, spec: Spec) -> str:
        if self._frame is None:
            if spec.query:
                return catalog.subquery(spec.query)
            return tables.quote(*tables.resolve(self._session, spec.table).path)
        if spec.table:
            raise UsageError("table does not apply to a frame, which is one table already. Pass the SparkSession.")
        if self._frame.isStreaming:
            raise UsageError("A streaming frame has no end to sample up to. Sample the table that it is written to.")
        name = views.add(self._frame)
        if not spec.query:
            return name
        return catalog.subquery(f"WITH source AS (SELECT * FROM {name}) SELECT * FROM {catalog.subquery(spec.query)}")

    def _reads(self, views: Views, spec: Spec, entry: catalog.Entry) -> bool:
        """Whether the source reads the table: by its name, through any views, or by the path of its files."""
        plan = views.plan(catalog.reading_query(self._origin(views, spec), spec), "EXTENDED").replace("`", "")
        named = re.search(rf"(?<![\w.]){re.escape('.'.join(entry.path))}(?!\w)", plan, re.IGNORECASE)
        return bool(named or self._inputs.intersection(self._session.table(tables.quote(*entry.path)).inputFiles()))
