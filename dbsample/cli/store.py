"""The commands init, define, refresh, status, drop and serve."""

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from dbsample.cli import printing
from dbsample.cli.options import as_json, spec_options
from dbsample.reading import Reading

if TYPE_CHECKING:
    from dbsample.store import Run, Status

database = click.argument("database")
wait = click.option("--wait", default=60.0, help="Seconds to wait for another process's lock. Default: 60.")


@click.command()
@database
@wait
@as_json
def init(database: str, wait: float, as_json: bool) -> None:
    """Set a database up for stored samples, or upgrade it."""
    from dbsample import store

    done = store.init(database, wait=wait)
    _report(
        done,
        f"The schema dbsample is {'now' if done['migrations'] else 'already'} at version {done['version']}.",
        as_json,
    )


@click.command()
@database
@click.argument("name")
@click.argument("source", required=False)
@click.option("--schedule", metavar="CRON", help="When serve refreshes it, in UTC: '0 3 * * *'.")
@click.option("--min-rows", default=1, help="Fail a refresh if the source has fewer rows. Default: 1.")
@wait
@as_json
@spec_options(*Reading.__dataclass_fields__)
def define(database: str, name: str, source: str | None, as_json: bool, **options: Any) -> None:
    """Add or replace the definition of a sample.

    The next refresh publishes a sample of the table or view SOURCE as the view NAME.
    """
    from dbsample import store

    _report(store.define(database, name, source, **options), f"Defined {name!r}. Refresh to publish it.", as_json)


@click.command()
@database
@click.argument("names", nargs=-1)
@click.option("--full", is_flag=True, help="Rebuild, keeping nothing.")
@wait
@as_json
def refresh(database: str, names: tuple[str, ...], full: bool, wait: float, as_json: bool) -> int:
    """Bring stored samples up to date.

    Without NAMES, all of them. Exits with 1 if any failed.
    """
    from dbsample import store

    try:
        done = store.refresh(database, *names, full=full, wait=wait, on_run=_say_run)
    except store.RefreshError as error:
        done = error.runs
    _report(list(map(_plain, done)), None if done else "No sample is defined.", as_json)
    return int(any(run.status == "failed" for run in done))


@click.command()
@database
@click.argument("names", nargs=-1)
@wait
@as_json
def status(database: str, names: tuple[str, ...], wait: float, as_json: bool) -> int:
    """Show how stored samples stand.

    Exits with 1 if the last run of any failed.
    """
    from dbsample import store

    found = store.status(database, *names, wait=wait)
    records = list(map(_plain, found))
    if as_json or not found:
        _report(records, "No sample is defined.", as_json)
    else:
        shown = (record | {"drift": record["drift"] and round(record["drift"], 3)} for record in records)
        printing.say(printing.table(list(records[0]), (list(record.values()) for record in shown)))
    return int(any(sample.state == "failed" for sample in found))


@click.command()
@database
@click.argument("name")
@wait
@as_json
def drop(database: str, name: str, wait: float, as_json: bool) -> None:
    """Remove a stored sample and its definition."""
    from dbsample import store

    store.drop(database, name, wait=wait)
    _report({"dropped": name}, f"Dropped {name!r}.", as_json)


@click.command()
@database
@click.option("--interval", default=10.0, help="Seconds between looks at the definitions. Default: 10.")
@as_json
def serve(database: str, interval: float, as_json: bool) -> None:
    """Refresh new, changed and due samples until stopped.

    With --json, each run is one line of standard output.
    """

    def say_json(run: "Run") -> None:
        click.echo(json.dumps(_plain(run)))

    with suppress(KeyboardInterrupt):
        from dbsample import store

        store.serve(database, interval=interval, on_run=say_json if as_json else _say_run)
    printing.say("Stopped.", err=True)


def _say_run(run: "Run") -> None:
    printing.say(str(run), err=True)


def _plain(record: "Run | Status") -> dict[str, Any]:
    values = asdict(record).items()
    return {name: v.isoformat(timespec="seconds") if isinstance(v, datetime) else v for name, v in values}


def _report(result: Any, message: str | None, as_json: bool) -> None:
    if as_json:
        printing.dump(result)
    elif message:
        printing.say(message, err=True)


COMMANDS: list[click.Command] = [init, define, refresh, status, drop, serve]
