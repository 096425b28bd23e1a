"""`leader` with a size. Each stratum offers leaders, and those merge across strata, farthest first."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from dbsample.arrays import Array, columns_of, to_table
from dbsample.methods.base import Stratum
from dbsample.planning import quotas
from dbsample.sampling import streaming
from dbsample.sampling.blocks import Representing, points_of
from dbsample.sampling.job import Job, Picks

_SURPLUS = 3
_ALL_ROWS = 65_536  # Up to here every row is offered, and the similarity is exact.
_FEWEST_OFFERS = 16_384
_PILOT_SHARE = 8


def pick(job: Job) -> Picks:
    parts, shares = quotas.parts(job.groups), job.shares()
    digests = [-1 - part[0].digest if part[0].pinned else part[0].digest for part in parts]
    whole = job.total <= _ALL_ROWS and not job.plan.has_vectors
    surplus = max(_SURPLUS, (_ALL_ROWS if whole else _FEWEST_OFFERS) / shares.sum())
    rates = {
        d: surplus * share / sum(g.members for g in part) for d, part, share in zip(digests, parts, shares, strict=True)
    }
    enough = _pilot_gap(job, int(shares.sum())) if min(rates.values()) < 1 else 0.0
    task = Representing(job.plan, streaming.layout(job), partial(_offer, rates=rates, enough=enough), detailed=True)
    with job.progress.stage("strata", job.total):
        offered = columns_of(pa.Table.from_batches(job.snapshot.map_strata(streaming.query(job), task, job.progress)))
    with job.progress.stage("choose"):
        order = np.argsort(offered["part"], kind="stable")
        starts, stops = (np.searchsorted(offered["part"][order], digests, side) for side in ("left", "right"))
        merged = [_merge(job, offered, order[a:b], int(n)) for a, b, n in zip(starts, stops, shares, strict=True) if n]
    locators, weights, radii = zip(*merged, strict=True)
    picks = to_table({"loc": np.concatenate(locators), "weight": np.concatenate(weights)})
    similarity = math.floor(max(0.0, 1 - max(radii)) * 1e9) / 1e9
    return Picks(
        job.snapshot.upload(picks), len(picks), {"strata": int(offered["opens"].sum()), "similarity": similarity}
    )


def _pilot_gap(job: Job, size: int) -> float:
    """About the squared distance that the final leaders will leave. A sparse stratum offers leaders down to it."""
    from dbsample.kernels.farthest import farthest_first
    from dbsample.kernels.similarity import scaled

    points = scaled(job.pilot, job.plan.spans())
    count = min(size, points.shape[1] // _PILOT_SHARE)
    return float(
        farthest_first(points, job.plan.weights(), np.zeros(points.shape[1], bool), max(1, count), 1.5)[1].max()
    )


def _offer(stratum: Stratum, rates: Mapping[int, float], enough: float) -> Array:
    from dbsample.kernels.farthest import farthest_first

    rows = len(stratum.counts)
    count = max(1, math.ceil(rows * rates[stratum.part])) + int(stratum.pinned.sum())
    if count >= rows:
        return np.arange(rows)
    return farthest_first(stratum.points, stratum.weights, stratum.pinned, count, enough)[0]


def _merge(job: Job, offered: dict[str, Array], members: Array, size: int) -> tuple[Array, Array, float]:
    """The final leaders, their weights, and a distance that no row exceeds, by the triangle inequality."""
    from dbsample.kernels.farthest import farthest_first

    points = points_of({name: values[members] for name, values in offered.items()}, job.plan)
    pinned = offered["pinned"][members] > 0
    owners, gaps = farthest_first(points, job.plan.weights(), pinned, size, 1.5)
    weights = np.bincount(owners, offered["weight"][members], len(members))
    power = 2 if job.plan.has_vectors else 1  # 1 - cosine breaks the inequality. Its root does not.
    radius = float((np.sqrt(gaps) ** (1 / power) + offered["reach"][members] ** (1 / power)).max() ** power)
    return offered["loc"][members][weights > 0], weights[weights > 0], radius
