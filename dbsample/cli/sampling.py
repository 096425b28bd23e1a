"""The commands sample, explain and demo."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import click

import dbsample
from dbsample.cli import printing
from dbsample.cli.options import as_json, spec_options
from dbsample.errors import UsageError


@click.command()
@click.argument("source")
@click.argument("table", required=False)
@click.option("--output", "-o", metavar="FILE", help="Write a Parquet or CSV file. Default: CSV on standard output.")
@click.option("--into", metavar="TABLE", help="Save a table in the source's database.")
@click.option("--overwrite", is_flag=True, help="Let --into replace a table that dbsample did not save.")
@click.option("--report", metavar="FILE", help="Write an HTML page that compares the sample with its source.")
@click.option("--evaluate", is_flag=True, help="Add the comparison with random rows to --report. Slower.")
@as_json
@spec_options()
def sample(
    source: str,
    output: str | None,
    into: str | None,
    overwrite: bool,
    report: str | None,
    evaluate: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Sample a table of a database, or a file.

    SOURCE is a Postgres or Spark Connect (sc://) URL, a DuckDB file, or a Parquet, CSV or Excel file or glob.
    """
    from dbsample.backends.sources import source_of

    if overwrite and not into:
        raise UsageError("--overwrite applies only to --into.")
    if evaluate and not report:
        raise UsageError("--evaluate applies only to --report. On its own, use dbsample evaluate.")
    opened = source_of(source)
    if report:
        from dbsample.quality.report import check_path

        check_path(report, opened.files)
    if output:
        opened.check_output(output)
    chosen = dbsample.sample(opened, **options)
    if into:
        chosen.save(into, overwrite=overwrite)
    if output:
        chosen.write(output)
    if report:
        chosen.report(report, chosen.evaluate() if evaluate else None)
    if as_json:
        printing.dump(chosen.summary())
        return
    if not (output or into or report):
        _print_rows(chosen)
    printing.say(printing.outcome(chosen.summary()), err=True)


def _print_rows(chosen: "dbsample.Sample") -> None:
    from dbsample.backends import output

    with tempfile.TemporaryDirectory(prefix="dbsample-") as folder:
        output.write(chosen.to_arrow(), path := Path(folder, "sample.csv"), keep=())
        with path.open("rb") as rows:
            for line in rows:
                if sys.stdout.isatty():
                    printing.say(line.decode().removesuffix("\n"))
                else:
                    sys.stdout.buffer.write(line)
    sys.stdout.flush()


@click.command()
@click.argument("source")
@click.argument("table", required=False)
@as_json
@spec_options()
def explain(source: str, as_json: bool, **options: Any) -> None:
    """Show the features, relevance, strata tree and SQL. Writes nothing."""
    found = dbsample.explain(source, **options)
    if as_json:
        printing.dump(found.to_json())
        return
    summary = found.summary
    task = f", for {summary['task']} of {summary['target']!r}" if summary["target"] else ""
    heading = f"{summary['method']} on {summary['rows_in']:,} rows{task}"
    printing.say("\n\n".join([heading, printing.columns(summary), "\n".join(found.tree), found.sql]))


@click.command()
def demo() -> None:
    """Sample a generated table in embedded DuckDB, and show what happened."""
    import duckdb

    with duckdb.connect() as shop:
        shop.execute((Path(dbsample.__file__).parent / "demo.sql").read_text())
        for purpose, options in (
            ("A training set", {"target": "churned", "size": 1000}),
            ("A miniature", {"size": 1000}),
            ("A cover", {"method": "leader", "size": 1000}),
        ):
            chosen = dbsample.sample(shop, "orders", exclude="user_id", **options)
            call = ", ".join(f"{name}={value!r}" for name, value in options.items())
            printing.say(f"{purpose}: dbsample.sample(shop, 'orders', exclude='user_id', {call})")
            printing.say(printing.outcome(chosen.summary()) + "\n")
            if "target" in options:
                printing.say(printing.columns(chosen.summary()) + "\n")
