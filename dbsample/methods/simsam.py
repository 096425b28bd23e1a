"""SimSam, from Reinartz, "Similarity-Driven Sampling for Data Mining" (1998): leaders under an adapting threshold."""

from dbsample.arrays import Array
from dbsample.methods.base import Stratum, StratumMethod
from dbsample.spec import Spec


def represent(stratum: Stratum, spec: Spec) -> Array:
    from dbsample.kernels.leader import STRATEGIES, simsam

    assert spec.strategy and spec.patience and spec.working_sets
    rows = (stratum.pinned, stratum.counts.astype(int), stratum.working_sets)
    settings = (spec.working_sets, STRATEGIES.index(spec.strategy), spec.patience)
    return simsam(stratum.points, stratum.weights, *rows, *settings)


SIMSAM = StratumMethod(
    name="simsam", represent=represent, options={"strategy": "max", "working_sets": 5, "patience": 2}
)
