"""Minimum spanning trees, their homogeneous subsets, and the Monte Carlo search for prototypes."""

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.kernels.similarity import distances, least

_PANEL = 256


@kernel
def spanning_tree(points: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Prim's algorithm. Returns the points in the order they join, each one's parent, and its edge's squared length."""
    total = points.shape[1]
    joined, parents, lengths = np.zeros(total, np.int64), np.zeros(total, np.int64), np.zeros(total)
    # The points outside the tree stay packed at the front of these arrays.
    outside, packed = np.arange(total), points.copy()
    gaps, closest, scratch = np.full(total, np.inf), np.zeros(total, np.int64), np.empty(total)
    place = 0
    for turn in range(total):
        newest, left = outside[place], total - turn - 1
        joined[turn], parents[newest], lengths[newest] = newest, closest[place], gaps[place] if turn else 0.0
        outside[place], gaps[place], closest[place] = outside[left], gaps[left], closest[left]
        for feature in range(len(points)):
            packed[feature, place] = packed[feature, left]
        distances(points, newest, packed, 0, left, weights, scratch)
        for other in range(left):
            if scratch[other] < gaps[other]:
                closest[other], gaps[other] = newest, scratch[other]
        place = least(gaps, left)
    return joined, parents, lengths


@kernel
def homogeneous_subsets(points: Array, weights: Array, labels: Array) -> Array:
    """Numbers the pieces that remain of the tree without its edges between classes."""
    joined, parents, _ = spanning_tree(points, weights)
    subsets, count = np.zeros(len(labels), np.int64), 1
    for point in joined[1:]:
        if labels[point] == labels[parents[point]]:
            subsets[point] = subsets[parents[point]]
        else:
            subsets[point] = count
            count += 1
    return subsets


@kernel
def trial_scores(points: Array, weights: Array, labels: Array, trials: Array, judges: Array, votes: Array) -> Array:
    """For each row of `trials`: the votes of the judges that its points, as 1-NN prototypes, classify rightly."""
    # Trials share many points. Each point's distances to a panel of judges are found once.
    slots, used = np.full(len(labels), -1), np.empty(len(labels), np.int64)
    count = 0
    for point in trials.ravel():
        if slots[point] < 0:
            slots[point], used[count] = count, point
            count += 1
    scratch, gaps, closest = np.empty(_PANEL), np.empty((count, _PANEL), np.int32), np.empty(_PANEL, np.int32)
    narrow, scores = np.empty(_PANEL, np.float32), np.zeros(len(trials))
    for start in range(0, len(judges), _PANEL):
        seated = judges[start : start + _PANEL]
        panel, truth = np.ascontiguousarray(points[:, seated]), labels[seated]
        for slot in range(count):
            distances(points, used[slot], panel, 0, len(seated), weights, scratch)
            for judge in range(len(seated)):
                narrow[judge] = scratch[judge]
            # The last bit is set for a wrong label, so the least entry tells how the nearest prototype votes.
            label, row, bits = labels[used[slot]], gaps[slot], narrow.view(np.int32)
            for judge in range(len(seated)):
                row[judge] = (bits[judge] & ~1) | (truth[judge] != label)
        for trial in range(len(trials)):
            closest[:] = np.iinfo(np.int32).max
            for point in trials[trial]:
                row = gaps[slots[point]]
                for judge in range(_PANEL):
                    closest[judge] = min(closest[judge], row[judge])
            for judge in range(len(seated)):
                scores[trial] += (1 - (closest[judge] & 1)) * votes[start + judge]
    return scores
