"""The options of `Spec` as command line options."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import click

from dbsample.errors import UsageError
from dbsample.reading import Reading
from dbsample.spec import Spec

Command = TypeVar("Command", bound=Callable[..., Any])
_FIELDS = {option.name: option.metadata for option in (*fields(Spec), *fields(Reading)) if option.metadata}

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def spec_options(*without: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name, about in reversed(_FIELDS.items()):
            if name not in ("table", *without):
                command = _option(name, about)(command)
        return command

    return decorate


def _option(name: str, about: Mapping[str, Any]) -> Callable[[Command], Command]:
    flag, kind = name.replace("_", "-"), about["type"]
    if kind is bool:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=about["help"])
    if kind is list:
        return click.option(f"--{flag}", multiple=True, metavar="A,B", callback=listed, help=about["help"])
    if kind is dict:
        return click.option(f"--{flag}", callback=_mapping, help=about["help"])
    return click.option(f"--{flag}", type=kind, help=about["help"])


def listed(_context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str] | None:
    """Commas separate. A JSON list holds names that have commas in them."""
    items = [_json(option, text) if text.startswith('["') else text.split(",") for text in texts]
    return [item for given in items for item in given] or None


def _mapping(_context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None or not (text.startswith("{") or "=" in text):
        return text
    if text.startswith("{"):
        return _json(option, text)
    pairs = (pair.rpartition("=") for pair in text.split(","))
    return {name: _json(option, value) for name, _, value in pairs}


def _json(option: click.Parameter, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise UsageError(f"Cannot read {text!r} in {option.opts[0]}. Write NAME=1,OTHER=2, or JSON.") from None
