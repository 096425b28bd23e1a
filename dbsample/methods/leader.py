"""Leader sampling: LeaSam in Reinartz, "Similarity-Driven Sampling for Data Mining" (1998), after Hartigan (1975)."""

from dbsample.arrays import Array
from dbsample.methods.base import Stratum, StratumMethod
from dbsample.spec import Spec


def represent(stratum: Stratum, spec: Spec) -> Array:
    from dbsample.kernels.leader import leader

    assert spec.threshold is not None
    return leader(stratum.points, stratum.weights, stratum.pinned, spec.threshold)


LEADER = StratumMethod(name="leader", represent=represent, size="optional", options={"threshold": None})
