"""One local Spark on loopback, which also serves Spark Connect."""

import os
import re
import socket
import sys

import pyarrow as pa
import pyarrow.parquet


class Spark:
    def __init__(self, folder):
        from pyspark.sql import SparkSession

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.folder, self.url, self._tables = folder, f"sc://127.0.0.1:{port}", 0
        (folder / "events").mkdir()
        settings = {
            "spark.master": "local[2]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            # Short queries end before the optimising compiler pays off.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(port),
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.shuffle.partitions": "3",
            "spark.sql.session.timeZone": "America/New_York",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "97",
        }
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        self.session = SparkSession.builder.config(map=settings).getOrCreate()

    def frame(self, rows):
        """The rows, read from two Parquet files."""
        rows, self._tables = pa.table(rows), self._tables + 1
        (path := self.folder / f"table{self._tables}").mkdir()
        pyarrow.parquet.write_table(rows[: len(rows) // 2], path / "a.parquet")
        pyarrow.parquet.write_table(rows[len(rows) // 2 :], path / "b.parquet")
        return self.session.read.parquet(str(path))

    def leftovers(self):
        """The session's settings, temporary views and number of cached plans."""
        views = [row.viewName for row in self.session.sql("SHOW VIEWS").collect() if row.isTemporary]
        caches = self.session._jsparkSession.sharedState().cacheManager().numCachedEntries()
        return self.session.conf.getAll, views, caches, self.session.getTags()

    def _history(self):
        self.session._jsc.sc().listenerBus().waitUntilEmpty()
        return self.session._jsparkSession.sharedState().statusStore()

    def last_query(self):
        queries = self._history().executionsList()
        return -1 if queries.isEmpty() else queries.last().executionId()

    def plans(self, after):
        """The physical plans that ran after a query, each as its steps' descriptions and (child, parent) edges."""
        for number in range(after + 1, self.last_query() + 1):
            graph = self._history().planGraph(number)
            steps = {node.id(): node.desc() for node in _listed(graph.allNodes())}
            yield steps, [(edge.fromId(), edge.toId()) for edge in _listed(graph.edges())]


def _listed(scala):
    return [scala.apply(place) for place in range(scala.size())]


def steps_on_source(steps, edges):
    """The steps that a scan's rows reach before a limit or a total without groups has made them few."""
    reached = [number for number, text in steps.items() if text.startswith("FileScan")]
    for number in reached:
        if not re.match(r"LocalLimit|\w*Aggregate\((keys?=\[\]|.*partial_count\(1\))", steps[number]):
            reached += [parent for child, parent in edges if child == number and parent not in reached]
    return [steps[number] for number in reached]
