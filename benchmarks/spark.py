"""Times spread and simsam on two executor processes beside plain Spark, and again while an executor is killed."""

import argparse
import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sf

import dbsample

SIZE = 10_000
FEATURES = [f"x{place}" for place in range(10)]
METHODS: dict[str, dict[str, Any]] = {"spread": {"size": SIZE}, "simsam": {}}
TARGETS = {"spread": ("window sample", 2), "simsam": ("plain sort", 4)}


def start(folder: str) -> SparkSession:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": "local-cluster[2,1,2048]",
        "spark.driver.memory": "1g",
        "spark.executor.memory": "2g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.local.dir": folder,
        "spark.sql.warehouse.dir": folder,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def generate(spark: SparkSession, rows: int, path: str) -> DataFrame:
    """An integer key, ten floats from a mixture of 40 Gaussians, and three classes."""
    mixed = spark.range(rows, numPartitions=max(2, rows // 1_000_000)).withColumn("blob", sf.pmod(sf.hash("id"), 40))
    values = [(sf.hash("blob", sf.lit(name)) / 2**29 + sf.randn(n)).alias(name) for n, name in enumerate(FEATURES)]
    mixed.select("id", *values, (sf.col("blob") % 3).alias("label")).write.parquet(path)
    return spark.read.parquet(path)


def window_sample(table: DataFrame, rows: int) -> None:
    """Exactly each class's share of SIZE, at random."""
    quotas = table.groupBy("label").agg(sf.round(sf.count("*") * SIZE / rows).alias("quota"))
    ranked = table.withColumn("rank", sf.row_number().over(Window.partitionBy("label").orderBy(sf.rand(0))))
    ranked.join(sf.broadcast(quotas), "label").where("rank <= quota").select(table.columns).toArrow()


def plain_sort(table: DataFrame) -> None:
    table.orderBy(FEATURES).write.format("noop").mode("overwrite").save()


def sampled(table: DataFrame, method: str, key: str | None) -> tuple[Any, ...]:
    """The count and a checksum of the sample's rows and weights."""
    chosen = dbsample.sample(table, method=method, target="label", key=key, **METHODS[method])
    print(f"  {len(chosen):,} rows; stages: {chosen.summary()['seconds']}", file=sys.stderr)
    return tuple(chosen.to_spark("w").selectExpr("count(*)", "bit_xor(xxhash64(*))").collect()[0])


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    begun = time.perf_counter()
    found = job()
    return time.perf_counter() - begun, found


def executors() -> list[psutil.Process]:
    """Only those that this process has started."""
    children = psutil.Process().children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if any(word.endswith("ExecutorBackend") for word in child.cmdline())]


def with_a_kill(job: Callable[[], Any], after: float) -> tuple[float, Any]:
    victim = executors()[0]
    timer = threading.Timer(after, victim.kill)
    timer.start()
    try:
        found = timed(job)
    finally:
        timer.cancel()
    if victim in executors():
        raise SystemExit("The run ended before the executor was killed. Use more rows.")
    return found


def measure(table: DataFrame, rows: int, keys: list[str | None], kill: bool) -> bool:
    baselines = {"window sample": partial(window_sample, rows=rows), "plain sort": plain_sort}
    warm_up = table.where(sf.col("id") < 50_000)
    for job in (*baselines.values(), *(partial(sampled, method=method, key=keys[0]) for method in METHODS)):
        job(warm_up)
    seconds = {name: timed(partial(job, table))[0] for name, job in baselines.items()}
    for name, spent in seconds.items():
        print(f"{name}: {spent:.1f} s", flush=True)
    runs = {}
    for key in keys:
        for method, (baseline, most) in TARGETS.items():
            spent, _ = runs[method, key] = timed(partial(sampled, table, method, key))
            ratio = f"{spent / seconds[baseline]:.2f} x the {baseline} (target: {most})"
            print(f"{method}, key={key}: {spent:.1f} s, {ratio}", flush=True)
    same = True
    for method in METHODS if kill else ():
        before, expected = runs[method, keys[0]]
        spent, found = with_a_kill(partial(sampled, table, method, keys[0]), before / 2)
        print(f"{method}, an executor killed: {spent:.1f} s, same rows: {found == expected}", flush=True)
        same &= found == expected
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--keyless", action="store_true", help="also sample without naming the key")
    parser.add_argument("--no-kill", action="store_true", help="leave out the runs that lose an executor")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    with tempfile.TemporaryDirectory(prefix="dbsample-") as folder, start(folder) as spark:
        table = generate(spark, options.rows, str(Path(folder, "table")))
        same = measure(table, options.rows, ["id", None] if options.keyless else ["id"], not options.no_kill)
        print(f"Python driver: {psutil.Process().memory_info().rss / 2**20:.0f} MB beside a JVM heap limited to 1 GB")
    sys.exit(not same)


if __name__ == "__main__":
    main()
