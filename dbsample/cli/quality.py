"""The commands evaluate and coverage."""

from typing import TYPE_CHECKING, Any

import click

from dbsample.cli import printing
from dbsample.cli.options import as_json, listed, spec_options

if TYPE_CHECKING:
    from dbsample.quality import Evaluation


@click.command()
@click.argument("source")
@click.argument("table", required=False)
@click.option("--methods", multiple=True, metavar="A,B", callback=listed, help="Methods to compare. Default: auto.")
@click.option("--seeds", type=int, default=3, help="Samples to draw by each method. Default: 3.")
@click.option("--holdout", metavar="SIZE", help="Rows or a fraction to judge on. Default: 20%, at most 10000 rows.")
@click.option(
    "--learners", multiple=True, metavar="A,B", callback=listed, help="boosting, forest, tree, neighbours, linear."
)
@click.option("--scorer", metavar="NAME", help="A scikit-learn scorer, such as roc_auc.")
@as_json
@spec_options("weight_column")
def evaluate(source: str, as_json: bool, **options: Any) -> None:
    """Compare methods with random rows, on rows that are held out first."""
    from dbsample import quality

    found = quality.evaluate(source, **options)
    if as_json:
        printing.dump(found.to_json())
    else:
        printing.say(described(found))


def described(found: "Evaluation") -> str:
    from dbsample.quality.verdicts import HEADER

    parts = [f"{each.sentence()}\n{printing.table(HEADER, each.cells())}" for each in found.comparisons.values()]
    return "\n\n".join([found.heading(), *parts])


@click.command()
@click.argument("source")
@click.argument("table", required=False)
@click.option("--output", "-o", metavar="FILE", help="Write a Parquet or CSV file.")
@click.option("--into", metavar="TABLE", help="Save a table in the source's database.")
@click.option("--overwrite", is_flag=True, help="Let --into replace a table that dbsample did not save.")
@click.option("--exact", is_flag=True, help="Search a large sample until each nearest row is certain. Slower.")
@as_json
@spec_options("weight_column")
def coverage(source: str, as_json: bool, **options: Any) -> None:
    """Map every row to its representative in the sample, with their similarity.

    The sample is the one that `dbsample sample` gives with the same options.
    """
    from dbsample import quality

    found = quality.coverage(source, **options)
    if as_json:
        printing.dump(found.to_json())
    else:
        printing.say(found.sentence(), err=bool(options["output"] or options["into"]))


COMMANDS: list[click.Command] = [evaluate, coverage]
