"""The methods, and which of them a spec asks for."""

from dataclasses import replace

from dbsample.errors import UsageError, unknown
from dbsample.methods import baselines, guided, leader, montecarlo, mst, simsam, simsam_mst, spread
from dbsample.methods.base import DrawMethod, Method
from dbsample.spec import Spec

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        guided.GUIDED,
        spread.SPREAD,
        simsam.SIMSAM,
        leader.LEADER,
        mst.MST,
        simsam_mst.SIMSAM_MST,
        montecarlo.MONTECARLO,
        *baselines.BASELINES,
    )
}


def resolve(spec: Spec) -> tuple[Method, Spec]:
    """The method, and the spec with that method's name and defaults filled in."""
    name = _automatic(spec) if spec.method == "auto" else spec.method
    if name not in METHODS:
        raise unknown("method", name, ["auto", *METHODS])
    method = METHODS[name]
    for option in sorted({option for other in METHODS.values() for option in other.options} - set(method.options)):
        if getattr(spec, option) is not None:
            takers = ", ".join(other.name for other in METHODS.values() if option in other.options)
            raise UsageError(f"{option} does not apply to the method {name}. It is an option of {takers}.")
    _check_needs(method, spec)
    defaults = {option: value for option, value in method.options.items() if getattr(spec, option) is None}
    return method, replace(spec, method=name, **defaults)


def _automatic(spec: Spec) -> str:
    if not spec.sized:
        return "spread" if spec.unit else "simsam"
    return "guided" if spec.target and not spec.unit else "spread"


def _check_needs(method: Method, spec: Spec) -> None:
    name = method.name
    if method.size == "given" and not spec.sized:
        raise UsageError(f"The method {name} needs a size, such as 5000 or 0.01.")
    if method.size == "own" and spec.sized:
        raise UsageError(f"size does not apply to the method {name}, which finds its own. Try leader or spread.")
    if (spec.allocation or spec.min_per_group) and not spec.sized:
        raise UsageError("allocation and min_per_group share out a size. Give one.")
    if method.target != "optional" and not spec.target and not (isinstance(method, DrawMethod) and spec.by):
        raise UsageError(f"The method {name} needs a target.")
    if "threshold" in method.options and spec.sized == (spec.threshold is not None):
        raise UsageError(f"The method {name} needs either a threshold or a size, and not both.")
    if spec.unit and not isinstance(method, DrawMethod):
        takers = ", ".join(other.name for other in METHODS.values() if isinstance(other, DrawMethod))
        raise UsageError(f"unit does not apply to the method {name}. It is an option of {takers}.")
