"""The peer of each method that has one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import cluster, metrics, mixture


class Faiss:
    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, X: np.ndarray) -> "Faiss":
        import faiss

        self.model = faiss.Kmeans(X.shape[1], self.k, spherical=True, min_points_per_centroid=1)
        rows = X.astype(np.float32)
        faiss.normalize_L2(rows)
        self.model.train(rows)
        self.labels_ = self.model.assign(rows)[1]
        return self

    def predict(self, X: np.ndarray) -> Any:
        return self.model.assign(X.astype(np.float32))[1]


class Call:
    """A peer that is a function, and does not predict."""

    def __init__(self, fit: Callable[[np.ndarray], Any]) -> None:
        self.fit = fit


def fuzzy(k: int, m: float = 1.3) -> Call:
    from skfuzzy import cmeans

    return Call(lambda X: cmeans(X.T, k, m, 1e-4 * len(X) ** 0.5, 30, seed=0))


def medoids(k: int) -> Call:
    from kmedoids import fasterpam

    return Call(lambda X: fasterpam(metrics.euclidean_distances(X), k, random_state=0))


def medians(k: int) -> Call:
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    def fit(X: np.ndarray) -> Any:
        start = cluster.kmeans_plusplus(X, k, random_state=0)[0].tolist()
        return kmedians(X.tolist(), start, metric=distance_metric(type_metric.MANHATTAN)).process()

    return Call(fit)


def center(k: int) -> Call:
    from fpsample import fps_sampling

    return Call(lambda X: metrics.pairwise_distances_argmin(X, X[fps_sampling(X, k)]))


def streaming(k: int) -> Call:
    def fit(X: np.ndarray) -> Any:
        model = cluster.MiniBatchKMeans(k, compute_labels=False, random_state=0)
        for first in range(0, len(X), 1024):
            model.partial_fit(X[first : first + 1024])
        return model.predict(X)

    return Call(fit)


PEERS: dict[str, Callable[[int], Any]] = {
    "kmeans": lambda k: cluster.KMeans(k, random_state=0),
    "spherical": Faiss,
    "minibatch": lambda k: cluster.MiniBatchKMeans(k, random_state=0),
    "global-minibatch": lambda k: cluster.KMeans(k, random_state=0),
    "medoids": medoids,
    "medians": medians,
    "kcenter": center,
    "affinity": lambda k: cluster.AffinityPropagation(random_state=0),
    "gmm": lambda k: mixture.GaussianMixture(k, random_state=0),
    "fuzzy": fuzzy,
    "streaming": streaming,
    "birch": lambda k: cluster.Birch(n_clusters=k, threshold=0.9),
}
# Where the peer's settings above are not its defaults, ours follow.
SETTINGS: dict[str, dict[str, Any]] = {
    "fuzzy": {"m": 1.3, "max_iter": 30},
    "birch": {"threshold": 0.9},
}
