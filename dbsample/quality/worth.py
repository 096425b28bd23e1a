"""Reads a sample's losses off the learning curve of random rows: how many of those do as well?"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from dbsample.arrays import Array
from dbsample.quality.verdicts import Comparison, Score

Losses = Mapping[str, Array]  # For each measure, a loss for each seed.
_SMALLER = (0.25, 0.5)
_LARGER = (2, 4, 8, 16)
_CLEAR_FACTOR = 1.2
_NOISE = 2  # Standard errors.


def learning_curve(random: Callable[[int], Losses], size: int, sizes: range, rival: Losses) -> dict[int, Losses]:
    """Random rows' losses at multiples of `size`, within `sizes`, until they have overtaken the rival's."""
    curve = {n: random(n) for n in (round(size * multiple) for multiple in _SMALLER) if n in sizes}
    curve[size] = random(size)
    for larger in (min(size * multiple, sizes.stop - 1) for multiple in _LARGER):
        if larger > max(curve):
            curve[larger] = losses = random(larger)
            if all(losses[name].mean() <= rival[name].min() for name in rival):
                break
    return curve


def compare(method: str, rows: int, size: int, losses: Losses, curve: Mapping[int, Losses]) -> Comparison:
    scores, own, random = [], [], []
    for name, loss in losses.items():
        baseline, multiples = curve[size][name], _reader(curve, name, size)
        mean, worth = float(loss.mean()), None
        if _tells_apart(loss, [point[name] for point in curve.values()], baseline):
            worth = float(multiples(np.array(mean)))
        # A linear model soon stops learning, so its curve turns a small change of loss into a large one of worth.
        in_mean = not name.startswith("linear ") or all(other.startswith("linear ") for other in losses)
        scores.append(Score(name, mean, _spread(loss), float(baseline.mean()), _spread(baseline), worth, in_mean))
        if in_mean:
            own.append(np.log(multiples(loss)) * (worth is not None))
            random.append(np.log(multiples(baseline)) * (worth is not None))
    overall = math.exp(np.mean([math.log(score.worth or 1) for score in scores if score.in_mean]))
    verdict = _verdict(overall, np.mean(own, axis=0), np.mean(random, axis=0))
    return Comparison(method, rows, overall, verdict, tuple(scores), (min(curve) / size, max(curve) / size))


def _reader(curve: Mapping[int, Losses], name: str, size: int) -> Callable[[Array], Array]:
    """From a loss to the multiple of `size` at which the curve first reaches it, clipped to the curve's ends."""
    steps = np.log(np.array(list(curve)) / size)
    best = np.minimum.accumulate([losses[name].mean() for losses in curve.values()])
    falls = np.append(True, np.diff(best) < 0)

    def multiples(loss: Array) -> Array:
        return np.asarray(np.exp(np.interp(-loss, -best[falls], steps[falls], right=steps[-1])))

    return multiples


def _tells_apart(loss: Array, curve: list[Array], baseline: Array) -> bool:
    """On a curve that is flat within its noise, any worth would be chance, unless the loss lies clear of it."""
    noise = _NOISE * math.sqrt(np.mean([_spread(losses) ** 2 for losses in [*curve, loss]])) + 1e-12
    return bool(curve[0].mean() - curve[-1].mean() > noise or abs(loss.mean() - baseline.mean()) > 2 * noise)


def _verdict(worth: float, own: Array, random: Array) -> str:
    error = math.hypot(_spread(own), _spread(random)) / math.sqrt(len(own))
    if abs(math.log(worth)) < math.log(_CLEAR_FACTOR) or abs(own.mean() - random.mean()) <= _NOISE * error:
        return "same"
    return "better" if worth > 1 else "worse"


def _spread(values: Array) -> float:
    return float(values.std(ddof=1))
