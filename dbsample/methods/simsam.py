"""SimSam, from Reinartz, "Similarity-Driven Sampling for Data Mining" (1998): leaders under an adapting threshold."""

from dbsample.arrays import Array
from dbsample.methods.base import Stratum, StratumMethod
from dbsample.spec import Spec


def represent(stratum: Stratum, spec: Spec) -> Array:
    from dbsample.kernels.leader import STRATEGIES, simsam

    assert spec.strategy and spec.patience
    strategy = STRATEGIES.index(spec.strategy)
    return simsam(stratum.points, stratum.weights, stratum.pinned, stratum.sets, strategy, spec.patience)


SIMSAM = StratumMethod(
    name="simsam", represent=represent, options={"strategy": "max", "working_sets": 5, "patience": 2}
)
