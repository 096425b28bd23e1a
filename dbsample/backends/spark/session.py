"""Connecting to Spark, its errors, and the temporary views of one call."""

import atexit
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import cast

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from dbsample.backends.catalog import private_name
from dbsample.errors import DbsampleError, SourceError, UsageError

_ATTEMPTS = 4  # Spark's own policy would try an address for ten minutes.
_SETTINGS = {
    # The JVM only interprets a longer method, and Spark would make one of a strata tree.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # Otherwise a cached step keeps all its shuffle partitions, however small.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    # Picks are joined to the table without sorting it.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64MB",
}
_URL = "sc://host:port/;name=value"


def connect(url: str) -> SparkSession:
    """A session of our own. The builder would make it the whole process's default."""
    warnings.filterwarnings("ignore", r"PySpark does not yet fully support pandas|\[RETRIES_EXCEEDED\]")
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    try:
        session = RemoteSession(connection=url)
    except (PySparkException, ValueError):
        # Spark's message quotes the URL, which may hold a token.
        raise UsageError(f"Cannot read the Spark Connect URL. Its form is {_URL}.") from None
    session.client.set_retry_policies([DefaultPolicy(max_retries=_ATTEMPTS)])
    # Left to the interpreter's last collection, closing can wait forever on a thread that has been stopped.
    atexit.register(session.client.close)
    return cast(SparkSession, session)


@contextmanager
def translated(failure: type[DbsampleError], doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("pyspark", "py4j", "grpc"):
            raise
        wrong_call = isinstance(error, AnalysisException) and failure is SourceError
        raise (UsageError if wrong_call else failure)(f"Cannot {doing}: {_cause(str(error))}") from error


def _cause(message: str) -> str:
    """Spark's message without its stack trace and query plan."""
    if missing := re.search(r"No module named '[\w.]+'", message):
        return f"{missing[0]} on the executors. Install dbsample in their Python too."
    if refused := re.search(r'StatusCode\.\w+\s+details = "(.*)"', message):
        return f"the Spark Connect server did not answer the call ({refused[1]}). Check its URL."
    told = re.sub(r"^An error occurred while calling \S+\s+: ", "", message.strip())
    return re.split(r";? ?SQLSTATE|\n\tat |\n\n|;\n", told)[0].strip()


class Views:
    """Temporary views, which go with their caches when `cleanup` ends."""

    def __init__(self, session: SparkSession, cleanup: ExitStack) -> None:
        self.session, self._cleanup = session, cleanup

    def add(self, frame: DataFrame) -> str:
        name = private_name()
        # Dropping a view uncaches its plan. The filter keeps that from being a plan which the caller has cached.
        frame.where(f"'{name}' IS NOT NULL").createTempView(name)
        self._cleanup.callback(_quietly, self.session.catalog.dropTempView, name)
        return name

    def cached(self, frame: DataFrame) -> str:
        """Filled at once: Spark shuffles a table to join it with anything whose size it does not know yet."""
        name = self.add(frame)
        self.session.catalog.cacheTable(name)
        self.session.table(name).write.format("noop").mode("overwrite").save()
        return name

    def plan(self, select: str, mode: str = "") -> str:
        return str(self.session.sql(f"EXPLAIN {mode} {select}").collect()[0][0])


@contextmanager
def working(session: SparkSession, failure: type[DbsampleError], doing: str) -> Iterator[Views]:
    """One call's work. If it is interrupted, its jobs stop on the cluster too."""
    with translated(failure, doing), ExitStack() as cleanup:
        _activate(session, cleanup)
        _tune(session, cleanup)
        tag = private_name()
        session.addTag(tag)
        cleanup.callback(_quietly, session.removeTag, tag)
        try:
            yield Views(session, cleanup)
        except KeyboardInterrupt:
            _quietly(session.interruptTag, tag)
            raise


def _activate(session: SparkSession, cleanup: ExitStack) -> None:
    """Spark Connect ties a checkpoint to the thread's active session, whichever session made it."""
    if active := getattr(session, "_active_session", None):
        cleanup.callback(setattr, active, "session", getattr(active, "session", None))
        active.session = session


def _tune(session: SparkSession, cleanup: ExitStack) -> None:
    """For the length of the call, and only where the caller has made no choice."""
    for name, value in _SETTINGS.items():
        with suppress(AnalysisException):  # A managed cluster may fix its settings.
            if session.conf.get(name, None) is None:
                session.conf.set(name, value)
                cleanup.callback(_quietly, session.conf.unset, name)


def _quietly(step: Callable[[str], object], name: str) -> None:
    with suppress(SourceError), translated(SourceError, "clean up"):  # A lost session has taken its objects with it.
        step(name)
