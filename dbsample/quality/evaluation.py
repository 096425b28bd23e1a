"""Compares methods with random rows, on rows that none of them saw."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from dbsample.api import request
from dbsample.errors import UsageError, unknown
from dbsample.methods import METHODS, resolve
from dbsample.quality import worth
from dbsample.quality.learners import LEARNERS, Panel
from dbsample.quality.trials import Trials
from dbsample.quality.verdicts import Comparison, Evaluation
from dbsample.sampling.run import repeatable
from dbsample.spec import Spec

_METHOD_OPTIONS = sorted({option for method in METHODS.values() for option in method.options})


def evaluate(
    source: Any,
    table: str | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    seeds: int = 3,
    holdout: int | float | str | None = None,
    learners: str | Sequence[str] | None = None,
    estimator: Any = None,
    scorer: str | Callable[..., float] | None = None,
    encode: bool = True,
    **options: Any,
) -> Evaluation:
    """How many random rows each method's rows are worth. `source` and `options` are those of `sample`.

    With a target, `learners` or your own scikit-learn `estimator` are fitted on each sample and scored on the
    `holdout` rows. Without one, the samples' distributions and coverage are compared.
    """
    if methods and options.get("method"):
        raise UsageError("Give method or methods, not both.")
    spec = Spec.parse({"table": table, **options})
    specs = _specs(spec, _listed(methods) or [spec.method])
    if not spec.target and (learners or estimator is not None or scorer):
        raise UsageError("learners, estimator and scorer need a target.")
    if not isinstance(seeds, numbers.Integral) or seeds < 2:
        raise UsageError(f"seeds must be a whole number of at least 2, not {seeds!r}: one seed has no spread.")
    panel = Panel(_listed(learners) or (LEARNERS if estimator is None else ()), estimator, scorer, encode)
    held_out = _held_out(holdout)
    opened, _ = request(source, table, specs[0].options())
    with opened.snapshot(spec) as snapshot, repeatable(snapshot):
        trials = Trials(snapshot, spec, panel, int(seeds), held_out)
        found = {each.method: _compared(trials, each) for each in specs}
    task = trials.whole.spec.task
    return Evaluation(spec.target, task, trials.baseline, trials.rows, trials.held_out, int(seeds), found)


def _compared(trials: Trials, spec: Spec) -> Comparison:
    rows, size, losses = trials.method(spec)
    curve = worth.learning_curve(trials.random, size, trials.random_sizes(size), losses)
    return worth.compare(spec.method, rows, size, losses, curve)


def _specs(spec: Spec, names: Sequence[str]) -> list[Spec]:
    """Each method gets the options that apply to it. One that applies to none is refused, as in `sample`."""
    for name in names:
        if name != "auto" and name not in METHODS:
            raise unknown("method", name, ["auto", *METHODS])
    bare = _without(spec, _METHOD_OPTIONS)
    methods = [resolve(replace(bare, method=name))[0] if name == "auto" else METHODS[name] for name in names]
    taken = {option for method in methods for option in method.options}
    finds_size = [m.size == "own" or ("threshold" in m.options and spec.threshold is not None) for m in methods]
    specs = {}
    for method, own in zip(methods, finds_size, strict=True):
        dropped = [*(taken - set(method.options)), *["size"] * (own and not all(finds_size))]
        specs[method.name] = resolve(replace(_without(spec, dropped), method=method.name))[1]
    return list(specs.values())


def _without(spec: Spec, options: Sequence[str]) -> Spec:
    return Spec.parse(spec.options() | dict.fromkeys(options))


def _held_out(holdout: int | float | str | None) -> int | float | None:
    try:
        return Spec.parse({"size": holdout}).size
    except UsageError as error:
        raise UsageError(str(error).replace("size", "holdout", 1)) from None


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))
