"""Grow a sample in rounds, toward the rows where students lag behind their teacher."""

from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from dbsample.arrays import Array
from dbsample.teaching.draws import draw, one_of_each_class
from dbsample.teaching.features import examples
from dbsample.teaching.jury import admit, gains, run_heats, swear_in
from dbsample.teaching.learners import boosted_student, fit_teacher, tree_student, trees_a_step
from dbsample.teaching.lesson import ClassLesson, ValueLesson, unit_mean
from dbsample.teaching.linear import Line
from dbsample.teaching.pool import Pool
from dbsample.teaching.space import embed

THREADS = 2
MOST_COLUMNS = 48
OPENING_SHARE = 0.3
MOST_ROUNDS = 16
ROUND_WORK = 90_000  # Rounds times sample rows.
WITNESSES = 20_000
ENTRANTS = 16  # Candidates for each place in the sample.
TREE_SHARE = 0.35  # The tree student's say, beside the boosted one's.
FLOOR = 0.15  # Share of the score that ignores the students, so that easy regions keep some rows.
BONUS = 0.35  # Worth of a unit of log score in a heat, in standard deviations of the jury's gain.
TILT = 0.02  # Factor on the score of a row that would bend the sample's line further.


def choose(pool: Pool, quotas: Array, seed: int) -> Array:
    """Sorted indices of `quotas[g]` distinct unpinned rows of each group `g`, chosen around the pinned rows."""
    quotas = np.asarray(quotas, np.int64)
    free = np.bincount(pool.groups[~pool.pinned], minlength=len(quotas))
    if len(free) > len(quotas) or np.any((quotas < 0) | (quotas > free)):
        raise ValueError("Each group needs a quota between 0 and its number of unpinned rows.")
    if np.all((quotas == 0) | (quotas == free)):
        return np.flatnonzero(~pool.pinned & (quotas[pool.groups] > 0))
    with ThreadPoolExecutor(THREADS) as threads:
        course = _Course(pool, quotas, np.random.default_rng(seed), threads)
        course.open()
        rounds = course.rounds()
        for done in range(rounds):
            course.teach(1 / (rounds - done))
    return np.flatnonzero(course.taken & ~pool.pinned)


class _Course:
    """A sample as it grows."""

    def __init__(self, pool: Pool, quotas: Array, rng: np.random.Generator, threads: Executor) -> None:
        self.pool, self.rng, self.threads = pool, rng, threads
        self.taken, self.wanted = pool.pinned.copy(), quotas.copy()
        self.size = int(quotas.sum() + pool.pinned.sum())
        self.weights = unit_mean(pool.weights)
        everything = examples(pool)
        teacher = fit_teacher(everything, rng, threads)
        kept = np.argsort(-teacher.importance, kind="stable")[:MOST_COLUMNS]
        self.examples = everything.columns(kept)
        space = embed(self.examples, teacher.importance[kept])
        self.lesson = (ClassLesson if pool.classify else ValueLesson)(everything.labels, teacher.beliefs, self.weights)
        keys = [pool.labels, pool.groups] if pool.classify else [pool.groups]
        self.order = space.order[np.lexsort([key[space.order] for key in keys])]
        count = np.array([min(max(len(self.order) // 2, WITNESSES), len(self.order))])
        self.witnesses = draw(space.order, np.zeros_like(pool.groups), self.weights, count, rng)
        self.jury = swear_in(self.examples, space, self.witnesses, self.lesson.truth[self.witnesses], self.size)
        self.line = None if pool.classify else Line(self.examples, self.witnesses)

    def open(self) -> None:
        """Give the students something to learn from: every class, then a spread of trusted rows."""
        if isinstance(self.lesson, ClassLesson):
            self._take(one_of_each_class(self.pool, self.wanted, self.lesson.merit))
        missing = max(OPENING_SHARE * self.size, 2) - self.taken.sum()
        if missing > 0:
            counts = self._counts(missing / max(self.wanted.sum(), missing))
            self._take(self._draw(self.lesson.opening, counts))
        admit(self.jury, np.flatnonzero(self.taken), np.zeros((len(self.witnesses), 0)))

    def rounds(self) -> int:
        affordable = np.clip(ROUND_WORK // (self.size * np.sqrt(trees_a_step(self.examples))), 5, MOST_ROUNDS)
        return int(min(np.ceil(affordable * self.wanted.sum() / self.size / (1 - OPENING_SHARE)), self.wanted.sum()))

    def teach(self, share: float) -> None:
        """Add that share of the rows still wanted."""
        scores, shortfall = self._examine()
        counts = self._counts(share)
        free = np.bincount(self.pool.groups[~self.taken], minlength=len(counts))
        entered = np.clip(free // 2, counts, ENTRANTS * counts)
        entrants, bounds = self._heats(self._draw(scores, entered), counts, entered)
        spread = gains(self.jury, entrants[:200], shortfall).std() or 1.0
        bonus = BONUS * spread * np.log(scores[entrants])
        self._take(run_heats(self.jury, entrants, bounds, bonus, shortfall))

    def _examine(self) -> tuple[Array, Array]:
        """A score for every row, and the students' shortfall at every witness."""
        sample = np.flatnonzero(self.taken)
        growing = self.threads.submit(tree_student, self.examples, sample, int(self.rng.integers(2**31)))
        boosted = boosted_student(self.examples, sample, self.threads)
        trees = growing.result()
        lag = (1 - TREE_SHARE) * self.lesson.lag(boosted) + TREE_SHARE * self.lesson.tree_lag(trees)
        if self.line:
            lag *= np.where(self.line.helped_by(sample), 1, TILT)
        beliefs = (1 - TREE_SHARE) * boosted[self.witnesses] + TREE_SHARE * trees[self.witnesses]
        return lag * self.weights + FLOOR * self.lesson.opening, self.lesson.shortfall(beliefs, self.witnesses)

    def _counts(self, share: float) -> Array:
        """That share of each group's remaining quota, rounded so that the total is right too."""
        reached = np.ceil(np.cumsum(self.wanted) * share - 1e-6)
        return np.asarray(np.diff(reached, prepend=0), np.int64)

    def _draw(self, scores: Array, counts: Array) -> Array:
        return draw(self.order[~self.taken[self.order]], self.pool.groups, scores, counts, self.rng)

    def _heats(self, entrants: Array, counts: Array, entered: Array) -> tuple[Array, Array]:
        """Deal each group's entrants into `counts[g]` heats, and shuffle the heats of all groups together."""
        entrants = self.rng.permutation(entrants)
        entrants = entrants[np.argsort(self.pool.groups[entrants], kind="stable")]
        heats = np.repeat(np.cumsum(counts) - counts, entered) + np.arange(len(entrants)) % np.repeat(counts, entered)
        heats = self.rng.permutation(counts.sum())[heats]
        return entrants[np.argsort(heats, kind="stable")], np.append(0, np.cumsum(np.bincount(heats)))

    def _take(self, rows: Array) -> None:
        self.taken[rows] = True
        self.wanted -= np.bincount(self.pool.groups[rows], minlength=len(self.wanted))
