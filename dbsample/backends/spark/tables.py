"""Finds and replaces tables in Spark's catalogs."""

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from dbsample.backends import catalog
from dbsample.backends.catalog import Entry, private_name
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


def create(session: SparkSession, table: str, view: str, verb: str = "CREATE") -> None:
    session.sql(f"{verb} TABLE {table} COMMENT '{catalog.MARK}' AS SELECT * FROM {view}")


def replace(session: SparkSession, entry: Entry, view: str) -> None:
    try:
        create(session, quote(*entry.path), view, "REPLACE")
    except AnalysisException as error:
        if not (error.getCondition() or "").startswith("UNSUPPORTED_FEATURE"):
            raise
        _swap(session, entry, view)


def _swap(session: SparkSession, entry: Entry, view: str) -> None:
    """Spark's own catalog cannot replace a table. The old one stays until the new one is whole."""
    table, draft, retired = ((*entry.path[:-1], name) for name in (entry.path[-1], private_name(), private_name()))

    def rename(old: tuple[str, ...], new: tuple[str, ...]) -> None:
        session.sql(f"ALTER TABLE {quote(*old)} RENAME TO {quote(*new[-2:])}")

    try:
        create(session, quote(*draft), view)
        rename(table, retired)
        try:
            rename(draft, table)
        except BaseException:
            rename(retired, table)
            raise
        session.sql(f"DROP TABLE {quote(*retired)}")
    finally:
        session.sql(f"DROP TABLE IF EXISTS {quote(*draft)}")
