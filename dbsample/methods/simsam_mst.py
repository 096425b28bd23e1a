"""Both papers in turn: Sebban's prototypes among each stratum's SimSam leaders."""

import numpy as np

from dbsample.arrays import Array
from dbsample.methods import mst, simsam
from dbsample.methods.base import Stratum, StratumMethod
from dbsample.spec import Spec


def represent(stratum: Stratum, spec: Spec) -> Array:
    leaders, followed = np.unique(simsam.represent(stratum, spec), return_inverse=True)
    prototypes = mst.represent(stratum.subset(leaders, np.bincount(followed, stratum.counts)), spec)
    return np.asarray(leaders[prototypes][followed])


SIMSAM_MST = StratumMethod(
    name="simsam+mst", represent=represent, options={**simsam.SIMSAM.options, **mst.MST.options}, target="classes"
)
