"""Turn a table that is too big to work with into a small set of its own rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dbsample.errors import DbsampleError, OutputError, SourceError, UsageError

if TYPE_CHECKING:
    from dbsample.api import explain, sample
    from dbsample.samples import Sample

__all__ = ["DbsampleError", "OutputError", "Sample", "SourceError", "UsageError", "explain", "sample"]

# Imported on first use, so that `dbsample --help` loads no engine.
_HOMES = {"sample": "api", "explain": "api", "Sample": "samples"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dbsample' has no attribute {name!r}")
    return getattr(import_module(f"dbsample.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
