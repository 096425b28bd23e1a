"""What the commands print. Users' names and values cannot steer the terminal."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click


def say(text: str, err: bool = False) -> None:
    click.echo("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text), err=err)


def dump(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(header), *(["" if cell is None else str(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def outcome(summary: Mapping[str, Any]) -> str:
    seconds = sum(summary["seconds"].values())
    lines = [
        f"Sampled {summary['rows_out']:,} of {summary['rows_in']:,} rows by {summary['method']} in {seconds:.1f} s."
    ]
    if "similarity" in summary:
        lines.append(f"Every row is at least {summary['similarity']:g} similar to a kept row.")
    if summary.get("rows_without_target"):
        lines.append(f"Left out {summary['rows_without_target']:,} rows that have no {summary['target']!r}.")
    return "\n".join(lines)


def columns(summary: Mapping[str, Any]) -> str:
    used = [(name, f"{weight:.3f}") for name, weight in summary["relevance"].items()]
    return table(
        ["column", "relevance"], used + [(name, f"ignored: {why}") for name, why in summary["ignored"].items()]
    )
