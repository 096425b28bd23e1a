"""The teacher, which sees the pool, and the students, which see only the sample.

Each returns beliefs: a row of class probabilities, or a row holding one predicted value, for every pool row.
"""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dbsample.arrays import Array
from dbsample.teaching.features import Examples

# One thread a fit: sums then have one order on every machine. Separate fits run side by side instead.
BOOSTING = {
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
    "max_bin": 63,
    "lambda_l2": 1,
    "cat_l2": 1,
    "cat_smooth": 5,
    "min_data_in_leaf": 5,
    "min_data_per_group": 5,
}
TEACHER_WORK = 6_000_000  # Rows times trees.
FOLD_WORK = 200_000  # Folds times rows times the trees of a step.
SMALL_POOL = 4_000
STUDENT_STEPS = 12
STUDENT_RATE = 0.45
TREE_WORK = 10_000  # Rows times trees.
MOST_TREES = 8
PART_ROWS = 10_000


@dataclass(frozen=True)
class Teacher:
    beliefs: Array
    """Out of fold, so that a wrong label does not vouch for itself."""
    importance: Array
    """Of each column, with a mean of about 1."""


def fit_teacher(examples: Examples, rng: np.random.Generator, threads: Executor) -> Teacher:
    rows = len(examples.labels)
    count = 4 if 4 * rows * trees_a_step(examples) <= FOLD_WORK else 2
    steps = int(np.clip(TEACHER_WORK // (rows * trees_a_step(examples)), 15, 60))
    options = {
        "learning_rate": min(14 / steps, 0.5) if rows >= SMALL_POOL else 6 / steps,
        "num_leaves": int(np.clip(rows // 100, 8, 31)),
        "min_data_in_leaf": int(np.clip(rows // 500, 5, 20)),
    }
    # Dealing each class out in turn puts a rare class in every fold.
    dealt = np.lexsort((rng.random(rows), examples.labels * bool(examples.classes)))
    folds = [np.sort(dealt[fold::count]) for fold in range(min(count, rows))]

    def fit(held: Array) -> tuple[Array, Array]:
        model = _boost(examples, np.delete(np.arange(rows), held), steps, options)
        return _beliefs(model, examples, held), model.feature_importance("gain")

    beliefs, gains = np.empty((rows, max(examples.classes, 1))), np.zeros(len(examples.symbolic))
    for held, (part, gain) in zip(folds, threads.map(fit, folds), strict=True):
        beliefs[held] = part
        gains += gain
    return Teacher(beliefs, gains / (gains.mean() or 1.0) + 1e-3)


def boosted_student(examples: Examples, sample: Array, threads: Executor) -> Array:
    model = _boost(examples, sample, STUDENT_STEPS, {"learning_rate": STUDENT_RATE})
    parts = [slice(first, first + PART_ROWS) for first in range(0, len(examples.labels), PART_ROWS)]
    return np.concatenate(list(threads.map(lambda part: _beliefs(model, examples, part), parts)))


def tree_student(examples: Examples, sample: Array, seed: int) -> Array:
    """The mean of a few unlike trees. Teaching one exact tree would not carry over to the user's."""
    values = np.nan_to_num(examples.values)
    count = int(np.clip(TREE_WORK // len(sample), 1, MOST_TREES))
    beliefs = np.zeros((len(values), max(examples.classes, 1)))
    for number in range(count):
        options = {"min_samples_leaf": 2, "max_features": 0.4, "random_state": seed + number}
        tree = (
            DecisionTreeClassifier(criterion="entropy", **options)
            if examples.classes
            else DecisionTreeRegressor(**options)
        )
        tree.fit(values[sample], examples.labels[sample])
        leaves = np.zeros((tree.tree_.node_count, beliefs.shape[1]))
        leaves[:, tree.classes_ if examples.classes else [0]] = tree.tree_.value[:, 0] / count
        beliefs += leaves[tree.apply(values, check_input=False)]
    return beliefs


def trees_a_step(examples: Examples) -> int:
    return examples.classes if examples.classes > 2 else 1


def _boost(examples: Examples, rows: Array, steps: int, extra: dict[str, Any]) -> lightgbm.Booster:
    options: dict[str, Any] = BOOSTING | extra
    if examples.classes == 2:
        options |= {"objective": "binary"}
    elif examples.classes:
        options |= {"objective": "multiclass", "num_class": examples.classes, "max_delta_step": 3}
    symbols = np.flatnonzero(examples.symbolic).tolist()
    data = lightgbm.Dataset(examples.values[rows], examples.labels[rows], categorical_feature=symbols, params=options)
    return lightgbm.train(options, data, steps, keep_training_booster=True)


def _beliefs(model: lightgbm.Booster, examples: Examples, rows: Array | slice) -> Array:
    predicted = np.asarray(model.predict(examples.values[rows], num_threads=1))
    if examples.classes == 2:
        return np.column_stack([1 - predicted, predicted])
    return predicted.reshape(len(predicted), -1)
