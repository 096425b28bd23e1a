"""A sample as HTML: a self-contained page, and a short view for notebooks."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from dbsample.backends import output
from dbsample.errors import UsageError
from dbsample.quality import picture, profiles, surveys, verdicts

if TYPE_CHECKING:
    from dbsample.samples import Sample

_CARD_ROWS, _CARD_COLUMNS = 5, 20


def check_path(path: str, keep: Sequence[Path]) -> None:
    if not path.lower().endswith((".html", ".htm")):
        raise UsageError(f"A report is an HTML page. End its name in .html, unlike {path!r}.")
    output.check_destination(Path(path), keep)


def write(sample: "Sample", path: str, evaluation: verdicts.Evaluation | None) -> None:
    check_path(path, sample.source.files)
    page = _template("report.html").render(
        summary=sample.summary(),
        spec=sample.spec,
        tree=sample.plan.outline() if sample.plan else [],
        evaluation=evaluation,
        **_compared(sample),
    )
    with output.replacing(Path(path), sample.source.files) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def card(sample: "Sample") -> str:
    """Reads nothing from the source."""
    head = sample.result.arrow().slice(0, _CARD_ROWS)
    shown = zip(head.column_names[:_CARD_COLUMNS], head.columns, strict=False)
    cells = {name: [_cell(value) for value in column] for name, column in shown}
    return _template("card.html").render(summary=sample.summary(), evaluation=sample.evaluation, cells=cells)


def _cell(value: Any) -> str:
    try:
        return "" if value.as_py() is None else str(value.as_py())
    except (OverflowError, ValueError):  # Python has no year 10000.
        return "…"


def _compared(sample: "Sample") -> dict[str, Any]:
    if not len(sample):
        return {}
    summary, (source, kept) = sample.summary(), surveys.survey(sample)
    if not len(source.seen):
        return {}
    found = {name: shown for name in kept.columns if (shown := profiles.profile(name, source, kept))}
    classes = summary["target"] if summary["task"] == "classification" else None
    return {
        "source": source,
        "kept": kept,
        "profiles": list(found.values()),
        "classes": found.get(classes or ""),
        "picture": picture.picture(source, kept, summary["relevance"], classes),
        "not_shown": [column.name for column in sample.result.columns if column.name not in found],
    }


def _percent(share: float) -> str:
    return "0%" if not share else "<0.01%" if share < 1e-4 else f"{share:.2%}" if share < 0.01 else f"{share:.1%}"


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dbsample.quality"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": _percent, "number": "{:,}".format}
    environment.globals |= {
        "HEADER": verdicts.HEADER,
        "WIDTH": picture.WIDTH,
        "HEIGHT": picture.HEIGHT,
        "MOST_CATEGORIES": surveys.MOST_CATEGORIES,
    }
    return environment.get_template(name)
