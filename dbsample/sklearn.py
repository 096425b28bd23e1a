"""dbsample as a resampler for scikit-learn, for use in an imbalanced-learn Pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from dbsample.api import sample
from dbsample.arrays import Array
from dbsample.backends.duck.frames import FrameResult
from dbsample.errors import UsageError

_SET_HERE = ("table", "query", "target", "seed", "weight_column")


@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    """With the fields that imbalanced-learn reads, which need not be installed."""

    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


class Sampler(OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps some rows of X and y. The parameters are options of `dbsample.sample`, and `options` holds any others.

    `balance` gives each class the same number of rows, as far as it has them. After fitting, `sample_indices_` holds
    the positions of the kept rows, `weights_` how many rows each stands for, and `summary_` the sample's summary.
    """

    def __init__(
        self,
        size: int | float | None = None,
        *,
        method: str = "auto",
        task: str | None = None,
        balance: bool = False,
        threshold: float | None = None,
        features: Sequence[str | int] | None = None,
        exclude: Sequence[str | int] | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.size, self.method, self.task, self.balance, self.threshold = size, method, task, balance, threshold
        self.features, self.exclude, self.options, self.random_state = features, exclude, options, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = _frame(X)
        validate_data(self, X if hasattr(X, "columns") else frame, skip_check_array=True)
        target = None
        if y is not None:
            check_consistent_length(frame, y)
            target = "y"
            while target in map(str.lower, frame.columns.map(str)):
                target += "_"
            frame[target] = _labels(y)
        chosen = sample(frame, **self._options(target))
        assert isinstance(chosen.result, FrameResult)
        self.sample_indices_ = np.array(chosen.result.positions)
        self.weights_, self.summary_ = chosen.weights, chosen.summary()
        classes = (
            chosen.to_pandas()[target].value_counts(sort=False) if self.summary_["task"] == "classification" else {}
        )
        self.sampling_strategy_ = {label: int(rows) for label, rows in classes.items()}
        return self

    def fit_resample(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """The kept rows of X and y, in their order and of their types."""
        kept = self.fit(X, y).sample_indices_
        return _taken(X, kept), None if y is None else _taken(y, kept)

    def _options(self, target: str | None) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("size", "method", "task", "threshold", "features", "exclude")}
        if self.balance:
            if target is None:
                raise UsageError("balance needs y.")
            own |= {"by": target, "allocation": "equal"}
        for name in self.options or ():
            if name in own or name in _SET_HERE:
                raise UsageError(f"options cannot hold {name!r}, which the Sampler's parameters and arguments set.")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return {**own, **(self.options or {}), "target": target, "seed": seed}

    def __sklearn_tags__(self) -> Tags:
        inherited = super().__sklearn_tags__()
        tags = _Tags(**{tag.name: getattr(inherited, tag.name) for tag in fields(inherited)})
        tags.estimator_type, tags.input_tags = "sampler", _InputTags(sparse=True, string=True, allow_nan=True)
        return tags


def _frame(X: Any) -> pd.DataFrame:
    """A frame of our own, to which the labels can be added."""
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X.copy(deep=False)
    values = X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=object if isinstance(X, list) else None)
    if values.ndim != 2:
        raise UsageError(f"X must have rows and columns, but its shape is {values.shape}. Try X.reshape(-1, 1).")
    return pd.DataFrame(values).infer_objects()


def _labels(y: Any) -> Any:
    if isinstance(y, pd.Series):
        return y.array
    labels = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if labels.ndim == 1 or labels.shape[1:] == (1,):
        return labels.ravel()
    if type_of_target(labels) != "multilabel-indicator" or np.any(labels.sum(axis=1) != 1):
        raise UsageError("Multilabel and multioutput targets are not supported. Give y one column, or one-hot rows.")
    return labels.argmax(axis=1)


def _taken(rows: Any, positions: Array) -> Any:
    if isinstance(rows, list | tuple):
        return [rows[position] for position in positions]
    if sparse.issparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)
    if isinstance(rows, pd.DataFrame | pd.Series | pa.Table | pa.Array | pa.ChunkedArray):
        return rows.take(positions)
    return (rows if hasattr(rows, "__getitem__") else np.asarray(rows))[positions]
