"""Times dbsample beside plain SQL, pandas and other samplers, and prints Markdown tables.

python benchmarks/speed.py [SUITE...] [--scale 0.1] [--data FOLDER]
"""

import argparse
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

import databases
import jobs
import peers
from jobs import measure
from pyarrow.parquet import read_metadata
from shapes import SHAPES, select

SIZE = 10_000
METHODS = {
    "spread": {"method": "spread", "size": SIZE},
    "guided": {"method": "guided", "size": SIZE},
    "simsam": {"method": "simsam"},
    "leader, threshold 0.9": {"method": "leader", "threshold": 0.9},
    "leader, size": {"method": "leader", "size": SIZE},
    "mst": {"method": "mst"},
}
BASELINES = {"spread": "SQL stratified random", "guided": "pandas route"}


def line(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(title, *columns):
    print(f"\n{title}\n")
    line(*columns)
    line(*["---"] * len(columns))


def compared(seconds, reference):
    return [f"{ours:.2f} ({ours / theirs:.1f}×)" for ours, theirs in zip(seconds, reference, strict=True)]


class Suites:
    def __init__(self, built, arguments):
        self.built, self.arguments = built, arguments
        self.methods = {
            n: o | {"target": "label"} for n, o in METHODS.items() if not arguments.method or n in arguments.method
        }
        self.large = {
            engine: self.scaled(10_000_000 if engine == "duckdb" else 2_000_000) for engine in arguments.engines
        }

    def scaled(self, rows):
        return int(rows * self.arguments.scale)

    def table(self, engine, rows, name="reference", suffix=""):
        shape = SHAPES[name]
        return self.built.table(engine, f"{name}{rows}{suffix}", select(shape, 0, rows), shape.key, shape.view)

    def targets(self):
        for engine, rows in [(e, n) for e, large in self.large.items() for n in (large // 10, large)]:
            source = self.table(engine, rows)
            heading(
                f"{engine}, {rows:,} rows", "job", "seconds", "peak MB", "× its baseline", "CLI seconds", "rows out"
            )
            base = {
                "plain sort": measure(jobs.plain_sort, source),
                "SQL stratified random": measure(jobs.stratified_random, source, SIZE),
                "SQL random, equal classes": measure(jobs.top_random, source, SIZE),
                "pandas route": measure(jobs.pandas_route, source, SIZE),
            }
            for name, timing in base.items():
                line(name, timing.seconds, round(timing.megabytes), "", "", "")
            for name, options in self.methods.items():
                ours, cli = (
                    measure(jobs.sample, source, **options),
                    measure(jobs.command_sample, source, repeats=1, **options),
                )
                ratio = ours.seconds / base[BASELINES.get(name, "plain sort")].seconds
                line(name, ours.seconds, round(ours.megabytes), ratio, cli.seconds, f"{ours.result['rows']:,}")

    def refresh(self):
        for engine, rows in self.large.items():
            source = self.table(engine, rows, suffix="refresh")
            heading(f"Refresh: {engine}, {rows:,} rows", "method", "rebuild s", "no change", "1% appended", "peak MB")
            jobs.command("init", source)
            for name, options in self.methods.items():
                databases.execute(source, f"DELETE FROM t WHERE id >= {rows}")
                jobs.command("define", source, "s", "t", *(f"--{key}={value}" for key, value in options.items()))
                rebuild, same = (
                    measure(jobs.refresh, source, full=True, repeats=1),
                    measure(jobs.refresh, source, repeats=1),
                )
                databases.append(source, select(SHAPES["reference"], rows, rows + rows // 100))
                more = measure(jobs.refresh, source, repeats=1)
                shares = (f"{timing.seconds / rebuild.seconds:.0%}" for timing in (same, more))
                line(name, rebuild.seconds, *shares, round(rebuild.megabytes))
                jobs.command("drop", source, "s")

    def each_method(self, source, table, size, **options):
        """Seconds, in this process: starting one for each job would take longer than the small jobs do."""
        asked = [o | options | ({"size": size} if "size" in o else {}) for o in self.methods.values()]
        return [jobs.seconds(jobs.sample, source, table, **each) for each in asked]

    def shapes(self):
        for engine, large in self.large.items():
            self.each_method(self.table(engine, 1000), "t", 100)
            for rows in self.arguments.rows or (1000, 100_000, large):
                heading(f"Shapes: {engine}, {rows:,} rows; seconds, then × the reference", "shape", *self.methods)
                reference = None
                for name in dict.fromkeys(["reference", *(self.arguments.shape or SHAPES)]):
                    # A wide table has fewer rows, so that it holds as many feature values.
                    shape, length = SHAPES[name], rows * 10 // SHAPES[name].features
                    if (size := min(SIZE, length // 10)) < shape.classes:
                        continue
                    source, table = self.table(engine, length, name), "v" if shape.view else "t"
                    found = self.each_method(source, table, size, task="classification")
                    reference = reference or found
                    line(name, *compared(found, reference))

    def real(self):
        targets = json.loads((self.arguments.data / "targets.json").read_text())["classification"]
        for engine in self.large:
            self.each_method(self.table(engine, 1000), "t", 100)
            heading(f"Real sets: {engine}, size 1,000; seconds, then × the reference", "set", *self.methods)
            for name, target in targets.items():
                path = self.arguments.data / f"{name}.parquet"
                file, source = read_metadata(path), self.built.table(engine, name, f"FROM '{path}'", key=None)
                alike = self.table(engine, file.num_rows * (file.num_columns - 1) // 10)
                found = self.each_method(source, "t", 1000, target=target)
                line(name, *compared(found, self.each_method(alike, "t", 1000)))

    def peers(self):
        for rows in self.arguments.rows or (self.scaled(100_000), self.scaled(1_000_000)):
            source, size = self.table("duckdb", rows), rows // 100
            heading(f"Peers: {size:,} of {rows:,} rows", "sampler", "seconds", "rows out", *peers.MEASURES)
            for name, options in self.methods.items():
                ours = measure(peers.ours, source, repeats=3, **options | ({"size": size} if "size" in options else {}))
                line(f"dbsample {name}", ours.seconds, *peers.judged(source, ours.result))
            for peer in peers.PEERS:
                theirs = measure(peers.run, peer, source, size, repeats=1, limit=self.arguments.limit)
                found = (theirs.seconds, *peers.judged(source, theirs.result)) if theirs.finished else ()
                line(peer.__name__, *found or [f"over {theirs.seconds}"])

    def tools(self):
        for engine, large in self.large.items():
            heading(
                f"Tools: {engine}, size 1,000; seconds", "tool", f"{large // 10:,} rows", f"{large:,} rows", "growth"
            )
            for name in ("explain", "evaluate", "coverage", "report", "scikit-learn"):
                small, big = (
                    measure(jobs.tool, name, self.table(engine, n), 1000, repeats=1).seconds
                    for n in (large // 10, large)
                )
                line(name, small, big, big / small)

    def startup(self):
        heading("Start-up: whole process, 1,000 rows", "command", "seconds")
        line("--help", measure(jobs.command, "--help", repeats=5).seconds)
        for engine in self.large:
            for options in ({"method": "spread", "size": 100}, {"method": "simsam"}):
                timing = measure(jobs.command_sample, self.table(engine, 1000), repeats=5, **options)
                line(f"{options['method']} on {engine}", timing.seconds)

    def memory(self):
        sizes = self.scaled(10_000_000), self.scaled(100_000_000)
        sources = [self.built.table("duckdb", f"huge{n}", select(SHAPES["reference"], 0, n), key=None) for n in sizes]
        title = f"Memory: duckdb, {sizes[1]:,} rows, no primary key, key='id'"
        heading(title, "method", "seconds", "× a tenth of the rows", "peak MB", "rows out")
        for name, options in self.methods.items():
            warm = (self.table("duckdb", 100_000),)
            tenth, ours = (measure(jobs.sample, s, repeats=1, warm=warm, key="id", **options) for s in sources)
            line(name, ours.seconds, ours.seconds / tenth.seconds, round(ours.megabytes), f"{ours.result['rows']:,}")


def main():
    suites = ["startup", "targets", "refresh", "shapes", "real", "tools", "peers", "memory"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(suites)}; default: all")
    parser.add_argument("--engines", nargs="+", default=["duckdb", "postgres"])
    parser.add_argument("--method", action="append", choices=METHODS, help="only these methods")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="only these shapes")
    parser.add_argument("--rows", type=int, action="append", help="the row counts of the suites shapes and peers")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the large row counts")
    parser.add_argument("--limit", type=int, default=60, help="seconds that a peer gets")
    parser.add_argument(
        "--data", type=Path, help="a folder of Parquet files and their targets.json, for the suite real"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which the DuckDB tables stay between runs")
    parser.add_argument("--postgres", help="a superuser's URL, in place of a throwaway cluster")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        runner = Suites(databases.Databases(folder, stack, arguments.postgres), arguments)
        for suite in arguments.suites or [name for name in suites if name != "real" or arguments.data]:
            getattr(runner, suite)()


if __name__ == "__main__":
    main()
