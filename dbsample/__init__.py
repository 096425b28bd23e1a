"""Turn a table that is too big to work with into a small set of its own rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dbsample.errors import DbsampleError, OutputError, SourceError, UsageError

if TYPE_CHECKING:
    from dbsample.api import explain, sample, to_sql
    from dbsample.quality import coverage, evaluate
    from dbsample.samples import Sample
    from dbsample.store import define, drop, init, refresh, serve, status

__all__ = [
    "DbsampleError",
    "OutputError",
    "Sample",
    "SourceError",
    "UsageError",
    "coverage",
    "define",
    "drop",
    "evaluate",
    "explain",
    "init",
    "refresh",
    "sample",
    "serve",
    "status",
    "to_sql",
]

# Imported on first use, so that `dbsample --help` loads no engine.
_HOMES = {
    "api": ("sample", "explain", "to_sql"),
    "samples": ("Sample",),
    "quality": ("evaluate", "coverage"),
    "store": ("init", "define", "refresh", "status", "drop", "serve"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"dbsample.{home}"), name)
    raise AttributeError(f"module 'dbsample' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
