"""The command sql."""

import sys
from typing import Any

import click

import dbsample
from dbsample.cli import printing
from dbsample.cli.options import spec_options


@click.command()
@click.argument("source")
@click.argument("table", required=False)
@spec_options()
def sql(source: str, **options: Any) -> None:
    """Print one SELECT that samples without Python, for a view or a dbt model. The default method is spread."""
    (printing.say if sys.stdout.isatty() else click.echo)(dbsample.to_sql(source, **options))
