"""How good a sample is: evaluation against random rows, coverage, and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbsample.quality.evaluation import evaluate
    from dbsample.quality.representatives import Coverage, coverage
    from dbsample.quality.verdicts import Evaluation

__all__ = ["Coverage", "Evaluation", "coverage", "evaluate"]

_HOMES = {
    "evaluate": "evaluation",
    "Evaluation": "verdicts",
    "coverage": "representatives",
    "Coverage": "representatives",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dbsample.quality' has no attribute {name!r}")
    return getattr(import_module(f"dbsample.quality.{_HOMES[name]}"), name)
