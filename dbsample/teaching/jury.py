"""A nearest-neighbour student that is cheap enough to ask about every single candidate.

Witnesses are pool rows that remember their nearest sample rows. A candidate's gain is how much better the witnesses
that it would be a neighbour of would be predicted. It meets only those of its own cell, which bounds the cost.
"""

from typing import NamedTuple

import numpy as np

from dbsample.arrays import Array
from dbsample.kernels.compile import kernel
from dbsample.teaching.court import Court, reach, seat, tighten
from dbsample.teaching.features import Examples
from dbsample.teaching.space import Space

NEIGHBOURS = 5
PAIRS = 60_000_000  # Sample rows times the witnesses of a cell.
SMALLEST_CELL = 1_500
WINS = (0.0, 0.08, 0.3, 0.7, 0.92, 1.0)  # A smooth majority, by number of votes, so that every vote earns something.
NEAREST = 0.6  # Weight of the nearest neighbour's verdict alone, beside the majority's.
SHORTFALL = 1.4  # Weight of the other students' errors.
FADE = 0.6  # What is left of a witness's shortfall once it has a new nearest neighbour.


class Jury(NamedTuple):
    court: Court
    labels: Array
    truth: Array
    """(witnesses, classes or 1): what should be predicted."""
    votes: Array
    """(witnesses, NEIGHBOURS): those neighbours' labels."""


def swear_in(examples: Examples, space: Space, witnesses: Array, truth: Array, size: int) -> Jury:
    """`witnesses` must follow the order of the space."""
    depth = ((len(witnesses) - 1) // max(PAIRS // size, 2 * SMALLEST_CELL)).bit_length()
    # An empty place votes for the mean, or for an extra class that is never right.
    return Jury(
        court=seat(space, witnesses, depth, NEIGHBOURS),
        labels=examples.labels.astype(np.float64),
        truth=np.pad(truth, ((0, 0), (0, bool(examples.classes)))),
        votes=np.full((len(witnesses), NEIGHBOURS), float(examples.classes)),
    )


@kernel
def admit(jury: Jury, rows: Array, shortfall: Array) -> None:
    """Tell the witnesses that these rows are in the sample."""
    for row in rows:
        reached, distances = reach(jury.court, row)
        for at in range(len(reached)):
            witness, place = reached[at], NEIGHBOURS - 1
            while place and jury.court.distances[place - 1, witness] > distances[at]:
                jury.court.distances[place, witness] = jury.court.distances[place - 1, witness]
                jury.votes[witness, place] = jury.votes[witness, place - 1]
                place -= 1
            jury.court.distances[place, witness] = distances[at]
            jury.votes[witness, place] = jury.labels[row]
            if place == 0:
                for label in range(shortfall.shape[1]):
                    shortfall[witness, label] *= FADE
        tighten(jury.court, reached)


@kernel
def gains(jury: Jury, rows: Array, shortfall: Array) -> Array:
    """What each row would add alone. `shortfall` is how far the other students are from each witness's truth."""
    totals = np.zeros(len(rows))
    for number, row in enumerate(rows):
        reached, distances = reach(jury.court, row)
        if jury.truth.shape[1] == 1:
            totals[number] = _value_gain(jury, reached, jury.labels[row])
        else:
            totals[number] = _class_gain(jury, reached, distances, int(jury.labels[row]), shortfall)
    return totals


@kernel
def run_heats(jury: Jury, entrants: Array, bounds: Array, bonus: Array, shortfall: Array) -> Array:
    """Admit the best row of each heat in turn, so that each heat is judged knowing the earlier winners."""
    winners = np.empty(len(bounds) - 1, np.int64)
    for heat in range(len(winners)):
        first, end = bounds[heat], bounds[heat + 1]
        winners[heat] = entrants[first + np.argmax(gains(jury, entrants[first:end], shortfall) + bonus[first:end])]
        admit(jury, winners[heat : heat + 1], shortfall)
    return winners


@kernel
def _class_gain(jury: Jury, reached: Array, distances: Array, label: int, shortfall: Array) -> float:
    gain, truth, votes = 0.0, jury.truth, jury.votes
    for at, witness in enumerate(reached):
        ousted = int(votes[witness, -1])
        if ousted != label:
            ours, theirs = 0, 0
            for place in range(NEIGHBOURS):
                ours += votes[witness, place] == label
                theirs += votes[witness, place] == ousted
            gain += truth[witness, label] * (WINS[ours + 1] - WINS[ours])
            gain -= truth[witness, ousted] * (WINS[theirs] - WINS[theirs - 1])
        if distances[at] < jury.court.distances[0, witness]:
            gain += NEAREST * (truth[witness, label] - truth[witness, int(votes[witness, 0])])
            gain += SHORTFALL * shortfall[witness, label]
    return gain


@kernel
def _value_gain(jury: Jury, reached: Array, label: float) -> float:
    gain = 0.0
    for witness in reached:
        before = -jury.truth[witness, 0]
        for place in range(NEIGHBOURS):
            before += jury.votes[witness, place] / NEIGHBOURS
        after = before + (label - jury.votes[witness, -1]) / NEIGHBOURS
        gain += before * before - after * after
    return gain
