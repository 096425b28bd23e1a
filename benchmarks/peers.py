"""Other samplers from PyPI. Each takes standardised points, labels and a size, and returns row numbers."""

import numpy as np
from jobs import FEATURES, frame


def twinning(points, labels, size):
    from twinning import twin

    return twin(np.column_stack([points, labels]).astype(float), r=len(points) // size, u1=0).astype(int)


def fpsample(points, labels, size):
    import fpsample

    return fpsample.fps_sampling(points.astype(np.float32), size, start_idx=0).astype(int)


def condensed_nearest_neighbour(points, labels, size):
    """It finds its own size."""
    from imblearn.under_sampling import CondensedNearestNeighbour

    sampler = CondensedNearestNeighbour(sampling_strategy="all", random_state=0)
    return sampler.fit_resample(points, labels) and sampler.sample_indices_


def cluster_centroids(points, labels, size):
    """With hard voting, which gives the real row nearest to each centroid."""
    from imblearn.under_sampling import ClusterCentroids
    from sklearn.neighbors import NearestNeighbors

    quotas = {c: max(1, n * size // len(labels)) for c, n in zip(*np.unique(labels, return_counts=True), strict=True)}
    chosen, _ = ClusterCentroids(sampling_strategy=quotas, voting="hard", random_state=0).fit_resample(points, labels)
    return NearestNeighbors(n_neighbors=1).fit(points).kneighbors(chosen)[1][:, 0]


def apricot(points, labels, size):
    """Facility location on a sparse neighbour graph, as a dense one does not fit in memory."""
    from apricot import FacilityLocationSelection
    from scipy.sparse import csr_matrix
    from sklearn.neighbors import kneighbors_graph

    graph = kneighbors_graph(points, 20, mode="distance", include_self=True).T.tocsr()
    # Its own graph has 64-bit indices, which its kernels refuse.
    parts = (graph.data.max() ** 2 - graph.data**2, graph.indices.astype(np.int32), graph.indptr.astype(np.int32))
    return FacilityLocationSelection(size, metric="precomputed", optimizer="lazy").fit(csr_matrix(parts)).ranking


def quitefastmst(points, labels, size):
    """One exact tree over all rows. Returns a row of each homogeneous subset."""
    import quitefastmst
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = quitefastmst.mst_euclid(points)[1]
    inner = edges[labels[edges[:, 0]] == labels[edges[:, 1]]]
    subsets = connected_components(coo_array((np.ones(len(inner)), inner.T), (len(points),) * 2), directed=False)[1]
    return np.unique(subsets, return_index=True)[1]


PEERS = [twinning, fpsample, condensed_nearest_neighbour, cluster_centroids, apricot, quitefastmst]


MEASURES = ("mean distance", "largest distance", "1-NN error, %")


def standardised(source):
    rows = frame(source)
    points = rows[FEATURES].to_numpy()
    return np.ascontiguousarray((points - points.mean(0)) / points.std(0)), rows["label"].to_numpy()


def run(peer, source, size):
    return np.asarray(peer(*standardised(source), size))


def ours(source, **options):
    import dbsample

    return dbsample.sample(source, "t", **options).to_arrow()["id"].to_numpy()


def judged(source, chosen):
    """The rows chosen, then MEASURES of 5,000 other rows against the nearest of them."""
    from sklearn.neighbors import NearestNeighbors

    points, labels = standardised(source)
    others = np.random.default_rng(0).permutation(np.delete(np.arange(len(labels)), chosen))[:5000]
    distances, nearest = (
        NearestNeighbors(n_neighbors=1, algorithm="brute").fit(points[chosen]).kneighbors(points[others])
    )
    wrong = labels[chosen][nearest[:, 0]] != labels[others]
    return f"{len(chosen):,}", distances.mean(), distances.max(), 100 * wrong.mean()
