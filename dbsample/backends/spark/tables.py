"""Finds and replaces tables in Spark's catalogs."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriterV2, SparkSession

from dbsample.backends import catalog
from dbsample.backends.catalog import Entry
from dbsample.backends.spark.session import private_name
from dbsample.sql.dialects import SparkDialect

quote = SparkDialect().quote


def spelled(name: str) -> str:
    """Spark's backticks protect a dot, and so do the double quotes of the other engines."""
    return quote(*catalog.parts(name.replace("`", '"')))


def find(session: SparkSession, name: str) -> Entry | None:
    if not session.catalog.tableExists(spelled(name)):
        return None
    table = session.catalog.getTable(spelled(name))
    path = tuple(filter(None, [table.catalog, *(table.namespace or ()), table.name]))
    return Entry(path, False, not table.isTemporary and table.tableType != "VIEW", table.description)


def resolve(session: SparkSession, name: str | None) -> Entry:
    """Only a name that is not found costs a listing, which is slow in a large catalog."""
    if name and (entry := find(session, name)):
        return entry
    listed = session.sql("SHOW TABLES").collect()
    return catalog.resolve(name, [Entry(tuple(filter(None, row[:2])), True, True, None) for row in listed])


def create(frame: DataFrame, name: str) -> None:
    _writer(frame, spelled(name)).create()


def replace(frame: DataFrame, entry: Entry) -> None:
    try:
        _writer(frame, quote(*entry.path)).replace()
    except AnalysisException as error:
        if not (error.getCondition() or "").startswith("UNSUPPORTED_FEATURE"):
            raise
        _swap(frame, entry)


def _writer(frame: DataFrame, table: str) -> DataFrameWriterV2:
    return frame.writeTo(table).tableProperty("comment", catalog.MARK)


def _swap(frame: DataFrame, entry: Entry) -> None:
    """Spark's own catalog cannot replace a table. The old one stays until the new one is whole."""
    run, table = frame.sparkSession.sql, quote(*entry.path)
    draft, retired = (quote(*entry.path[-2:-1], private_name()) for _ in range(2))
    try:
        _writer(frame, draft).create()
        run(f"ALTER TABLE {table} RENAME TO {retired}")
        try:
            run(f"ALTER TABLE {draft} RENAME TO {quote(*entry.path[-2:])}")
        except BaseException:
            run(f"ALTER TABLE {retired} RENAME TO {quote(*entry.path[-2:])}")
            raise
        run(f"DROP TABLE {retired}")
    finally:
        run(f"DROP TABLE IF EXISTS {draft}")
