"""One prototype for each homogeneous subset of the minimum spanning tree.

From Sebban, "Prototype Selection from Homogeneous Subsets by a Monte Carlo Sampling" (1998).
"""

import numpy as np

from dbsample.arrays import Array
from dbsample.methods.base import Stratum, StratumMethod
from dbsample.spec import Spec


def represent(stratum: Stratum, spec: Spec) -> Array:
    from dbsample.kernels.mst import homogeneous_subsets, trial_scores

    subsets = homogeneous_subsets(stratum.points, stratum.weights, stratum.labels)
    everyone, sizes = np.arange(len(subsets)), np.bincount(subsets)
    draws = np.random.default_rng([spec.seed, *stratum.identity]).random((spec.trials or 1, len(sizes)))
    trials = np.argsort(subsets, kind="stable")[np.cumsum(sizes) - sizes + (draws * sizes).astype(np.int64)]
    trials[:, subsets[stratum.pinned]] = everyone[stratum.pinned]
    scores = trial_scores(stratum.points, stratum.weights, stratum.labels, trials, everyone, stratum.counts)
    return np.where(stratum.pinned, everyone, trials[np.argmax(scores)][subsets])


MST = StratumMethod(name="mst", represent=represent, options={"trials": 20}, target="classes", labels_apart=True)
