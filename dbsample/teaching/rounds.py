"""Grow a sample in rounds, toward the rows where a student lags behind its teacher."""

import lightgbm
import numpy as np

from dbsample.arrays import Array
from dbsample.teaching.pool import Pool


def choose(pool: Pool, quotas: Array, seed: int) -> Array:
    """Indices of `quotas[g]` distinct unpinned rows of each group `g`, chosen around the pinned rows."""
    rng = np.random.default_rng(seed)
    taken = pool.pinned.copy()
    teacher = _belief(pool, np.arange(len(taken)))
    score = np.ones(len(taken))
    for step in range(4):
        if step and taken.any():
            score = np.maximum(teacher - _belief(pool, np.flatnonzero(taken)), 0) + 0.01
        keys = rng.exponential(size=len(taken)) / (score * pool.weights)
        if pool.classify:
            keys[np.unique(pool.labels, return_index=True)[1]] = 0
        for group, quota in enumerate(quotas):
            free = np.flatnonzero((pool.groups == group) & ~taken)
            taken[free[np.argsort(keys[free], kind="stable")[: quota * (step + 1) // 4 - quota * step // 4]]] = True
    return np.flatnonzero(taken & ~pool.pinned)


def _belief(pool: Pool, rows: Array) -> Array:
    if len(rows) < 20 or not pool.values.shape[1] or (pool.classify and pool.labels.max() > 30):
        return np.zeros(len(pool.labels))
    options = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True, "learning_rate": 0.3}
    if pool.classify:
        options |= {"objective": "multiclass", "num_class": int(pool.labels.max()) + 2, "lambda_l2": 1}
    model = lightgbm.train(options, lightgbm.Dataset(pool.values[rows], pool.labels[rows]), 15)
    guess = np.asarray(model.predict(pool.values, num_threads=1))
    belief: Array = guess[np.arange(len(guess)), pool.labels] if pool.classify else -np.abs(guess - pool.labels)
    return belief
