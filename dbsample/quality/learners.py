"""Judges a sample by the models that it trains: their losses on the held-out rows."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import base, dummy, ensemble, linear_model, metrics, neighbors, tree
from threadpoolctl import ThreadpoolController

from dbsample.arrays import Array
from dbsample.errors import UsageError, unknown
from dbsample.quality.cases import Cases
from dbsample.quality.encoding import encoder

LEARNERS = ("boosting", "forest", "tree", "neighbours", "linear")
_LEAST_PROBABILITY = 1e-4
_MOST_TREES = 1200


@dataclass(frozen=True)
class Panel:
    """The learners and the scorer that were asked for."""

    learners: Sequence[str]
    estimator: Any
    scorer: str | Callable[..., float] | None
    encode: bool

    def __post_init__(self) -> None:
        for name in self.learners:
            if name not in LEARNERS:
                raise unknown("learner", name, LEARNERS)
        if self.estimator is not None and not (
            hasattr(self.estimator, "fit") and hasattr(self.estimator, "get_params")
        ):
            raise UsageError("estimator must be a scikit-learn estimator, such as LogisticRegression().")
        if not (self.scorer is None or callable(self.scorer) or self.scorer in metrics.get_scorer_names()):
            raise unknown("scorer", self.scorer, metrics.get_scorer_names())
        if not self.encode and self.estimator is None:
            raise UsageError("encode=False applies only to your own estimator.")


class Examiner:
    """Columns are scaled and encoded as `reference` suggests, which holds none of the held-out rows."""

    def __init__(self, panel: Panel, reference: Cases, held: Cases, target: str, classify: bool) -> None:
        self._panel, self._target, self._classify = panel, target, classify
        self._encoders = {name: encoder(values) for name, values in reference.values.items() if name != target}
        self._held, self._truth = self._matrix(held), self._labels(held)
        self._held_frame = None if panel.encode else self._frame(held)
        self._threads = ThreadpoolController()

    def losses(self, sample: Cases) -> dict[str, float]:
        inputs, labels = self._matrix(sample), self._labels(sample)
        found: dict[str, float] = {}
        # On one thread, sums and ties have the same order on every machine.
        with self._threads.limit(limits=1), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for name in self._panel.learners:
                found.update(self._judged(name, _learner(name, labels, self._classify), inputs, labels, self._held))
        if (own := self._panel.estimator) is not None:
            given, held = (inputs, self._held) if self._panel.encode else (self._frame(sample), self._held_frame)
            found.update(self._judged(type(own).__name__, base.clone(own), given, labels, held))
        return found

    def _judged(self, name: str, model: Any, inputs: Any, labels: Array, held: Any) -> Iterator[tuple[str, float]]:
        try:
            model.fit(inputs, labels)
            for measure, loss in self._measured(model, held, with_log_loss=name == "boosting"):
                if not np.isfinite(loss):
                    raise ValueError(f"its {measure} is {loss}")
                yield f"{name} {measure}", float(loss)
        except (ValueError, TypeError, AttributeError) as error:
            raise UsageError(f"Cannot fit and score {name} on {len(labels):,} rows: {error}") from error

    def _measured(self, model: Any, held: Any, with_log_loss: bool) -> Iterator[tuple[str, float]]:
        if (scorer := self._panel.scorer) is not None:
            name = scorer if isinstance(scorer, str) else "score"
            score = metrics.get_scorer(scorer)(model, held, self._truth)
            yield name.removeprefix("neg_") if name.startswith("neg_") else f"negated {name}", -score
        elif not self._classify:
            yield "RMSE", metrics.root_mean_squared_error(self._truth, model.predict(held))
        elif with_log_loss:
            beliefs = model.predict_proba(held)[:, : len(model.classes_)]
            own = (beliefs * (self._truth[:, None] == model.classes_)).sum(axis=1)
            yield "error", np.mean(model.classes_[beliefs.argmax(axis=1)] != self._truth)
            yield "log loss", -np.log(own.clip(_LEAST_PROBABILITY)).mean()
        else:
            yield "error", np.mean(model.predict(held) != self._truth)

    def _matrix(self, cases: Cases) -> Array:
        return np.hstack([encode(cases.values[name]) for name, encode in self._encoders.items()])

    def _frame(self, cases: Cases) -> pd.DataFrame:
        columns = {name: cases.values[name] for name in self._encoders}
        return pd.DataFrame({name: list(values) if values.ndim == 2 else values for name, values in columns.items()})

    def _labels(self, cases: Cases) -> Array:
        labels = cases.values[self._target]
        if not self._classify:
            return labels
        whole = labels.dtype != object and np.all((labels == np.floor(labels)) & (np.abs(labels) < 2**62))
        return labels.astype(np.int64 if whole else str)


def _learner(name: str, labels: Array, classify: bool) -> Any:
    classes = len(np.unique(labels))
    if classes == 1:
        return dummy.DummyClassifier() if classify else dummy.DummyRegressor()
    if name == "boosting":
        import lightgbm

        steps = int(np.clip(_MOST_TREES // classes, 10, 50)) if classify else 50
        boost = lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor
        return boost(n_estimators=steps, min_child_samples=5, reg_lambda=1, n_jobs=1, force_col_wise=True, verbose=-1)
    if name == "forest":
        forest = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
        return forest(30, max_features="sqrt" if classify else 0.5, random_state=0)
    if name == "tree":
        grow = tree.DecisionTreeClassifier if classify else tree.DecisionTreeRegressor
        return grow(min_samples_leaf=5, random_state=0)
    if name == "neighbours":
        return (neighbors.KNeighborsClassifier if classify else neighbors.KNeighborsRegressor)(min(5, len(labels)))
    return linear_model.LogisticRegression() if classify else linear_model.Ridge()
