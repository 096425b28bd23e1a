"""What an evaluation found."""

from dataclasses import asdict, dataclass
from typing import Any

HEADER = ("measure", "loss", "random's loss", "worth")


@dataclass(frozen=True)
class Score:
    measure: str
    loss: float  # The mean over the seeds. Lower is better.
    spread: float  # Their standard deviation.
    random_loss: float
    random_spread: float
    worth: float | None  # None where more random rows do not change the loss.
    in_mean: bool


@dataclass(frozen=True)
class Comparison:
    """One method against random rows of the same number."""

    method: str
    rows: int
    worth: float  # Random rows for each of its rows: the geometric mean over the scores.
    verdict: str  # better, same or worse.
    scores: tuple[Score, ...]
    worth_range: tuple[float, float]  # The ends of the learning curve, to which each worth is clipped.

    def sentence(self) -> str:
        if self.verdict == "same":
            return f"{self.method}: random is as good here. The difference at {self.rows:,} rows is small, or noise."
        rounded = float(f"{self.rows * self.worth:.2g}")
        worth = f"its {self.rows:,} rows are worth about {rounded:,.0f} random rows"
        return f"{self.method}: {'random is better; ' * (self.verdict == 'worse')}{worth} ({self.worth:.2g} each)."

    def cells(self) -> list[tuple[str, ...]]:
        """The scores as text, under HEADER."""
        return [
            (
                s.measure,
                f"{s.loss:.4g} ± {s.spread:.2g}",
                f"{s.random_loss:.4g} ± {s.random_spread:.2g}",
                self._worth(s),
            )
            for s in self.scores
        ]

    def _worth(self, score: Score) -> str:
        if score.worth is None:
            return "flat curve"
        low, high = self.worth_range
        bound = "≥ " if score.worth > high * 0.999 else "≤ " if score.worth < low * 1.001 else ""
        return f"{bound}{score.worth:.2g}" + " (not in the mean)" * (not score.in_mean)


@dataclass(frozen=True, repr=False)
class Evaluation:
    target: str | None
    task: str | None
    baseline: str  # The method that draws the random rows.
    rows: int  # That the methods chose from.
    held_out: int
    seeds: int
    comparisons: dict[str, Comparison]

    def __getitem__(self, method: str) -> Comparison:
        return self.comparisons[method]

    def __repr__(self) -> str:
        return "\n".join([self.heading(), *(comparison.sentence() for comparison in self.comparisons.values())])

    def heading(self) -> str:
        aim = f"{self.task} of {self.target!r}" if self.target else "distributions and coverage"
        return (
            f"Samples of {self.rows:,} rows against {'stratified ' * (self.baseline == 'stratified')}random, "
            f"for {aim}, judged on {self.held_out:,} held-out rows over {self.seeds} seeds."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
