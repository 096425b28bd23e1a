"""What is timed. Each job runs in a process of its own, so that its peak memory is its own."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FEATURES = [f"x{j}" for j in range(10)]


@dataclass
class Timing:
    seconds: float
    megabytes: float = 0
    result: object = None
    finished: bool = True


def measure(job, *arguments, repeats=2, limit=1200, warm=None, **options):
    """The fastest of `repeats` runs, after one with the arguments `warm`. A job stops at `limit` seconds a run."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        runs = []
        if warm:
            pool.apply(job, warm, options)
        for _ in range(repeats):
            try:
                runs.append(pool.apply_async(_timed, (job, arguments, options)).get(limit))
            except multiprocessing.TimeoutError:
                return Timing(limit, finished=False)
    return min(runs, key=lambda run: run.seconds)


def seconds(job, *arguments, **options):
    """In this process. A short job is noisier, so it gets a second run."""
    first = _timed(job, arguments, options).seconds
    return first if first > 4 else min(first, _timed(job, arguments, options).seconds)


def _timed(job, arguments, options):
    start = time.perf_counter()
    result = job(*arguments, **options)
    seconds, peak = time.perf_counter() - start, re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return Timing(seconds, int(peak[1]) / 1024, result)


def to_client(source, sql):
    """By the fastest plain route: Arrow from DuckDB, binary COPY from Postgres."""
    if "://" in source:
        import psycopg

        with psycopg.connect(source) as c, c.cursor().copy(f"COPY ({sql}) TO STDOUT (FORMAT binary)") as copy:
            return sum(map(len, copy))
    import duckdb

    with duckdb.connect(source, read_only=True) as connection:
        connection.execute("SET enable_progress_bar = false")
        return sum(map(len, connection.sql(sql).to_arrow_reader()))


def plain_sort(source):
    return to_client(source, f"SELECT * FROM t ORDER BY {', '.join(FEATURES)}")


def stratified_random(source, size):
    """Each class's share of `size`, by row_number() over a random order."""
    return to_client(
        source,
        f"""WITH shares AS (SELECT label, {size}.0 * count(*) / sum(count(*)) OVER () AS quota FROM t GROUP BY label)
            SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY label ORDER BY luck) AS turn
                           FROM (SELECT *, random() AS luck FROM t) AS lucky) AS ranked
            JOIN shares USING (label) WHERE turn <= quota""",
    )


def top_random(source, size):
    """The same number from each class. Both engines stop early at a constant bound, so this is the cheapest form."""
    return to_client(
        source,
        f"""SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY label ORDER BY luck) AS turn
                           FROM (SELECT *, random() AS luck FROM t) AS lucky) AS ranked WHERE turn <= {size // 3}""",
    )


def frame(source):
    if "://" in source:
        import pandas as pd

        return pd.read_sql("SELECT * FROM t", source.replace("postgresql:", "postgresql+psycopg:"))
    import duckdb

    with duckdb.connect(source, read_only=True) as connection:
        connection.execute("SET enable_progress_bar = false")
        return connection.sql("FROM t").df()


def pandas_route(source, size):
    rows = frame(source)
    return len(rows.groupby("label").sample(frac=size / len(rows)))


def sample(source, table="t", **options):
    import dbsample

    chosen = dbsample.sample(source, table, **options)
    return {"rows": len(chosen.to_arrow()), "stages": chosen.summary()["seconds"]}


def command(*arguments):
    subprocess.run([sys.executable, "-m", "dbsample", *map(str, arguments)], check=True, capture_output=True)


def command_sample(source, **options):
    with tempfile.TemporaryDirectory() as folder:
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
        command("sample", source, "t", *flags, "-o", Path(folder, "sample.parquet"))


def refresh(source, full=False):
    import dbsample

    dbsample.refresh(source, full=full)


def tool(name, source, size):
    import dbsample

    options = {"target": "label", "size": size}
    with tempfile.TemporaryDirectory() as folder:
        if name == "coverage":
            dbsample.coverage(source, "t", method="leader", size=size, output=Path(folder, "coverage.parquet"))
        elif name == "report":
            dbsample.sample(source, "t", **options).report(Path(folder, "report.html"))
        elif name == "scikit-learn":
            from dbsample.sklearn import Sampler

            rows = frame(source)
            Sampler(size=size).fit_resample(rows[FEATURES], rows["label"])
        else:
            getattr(dbsample, name)(source, "t", **options)
