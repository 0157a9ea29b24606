"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import NeighborEstimator


class SpanningTreeCut(NeighborEstimator):
    """Clusters of any shape, from cutting the longest edges of the spanning tree. No cut may leave
    a small part, so outliers do not become clusters as they do under single linkage.

    Parameters
    ----------
    n_clusters : default=None
        The number of clusters. Without it, as many as HDBSCAN finds.
    min_share : default=0.25
        The least size of a cluster, as a share of the mean size. It is lowered where it must
        be.
    min_samples : default=5
        The neighbours, or their weight, below whose reach no edge of a row counts. It counts
        itself, and is at most half the mean size of a cluster.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    verbose : default=0
        Print the progress of the fit.
    random_state : default=None
        The seed: an integer, or a NumPy generator.
    n_threads : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    """

    _method = "mst"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "min_share",
        "min_samples",
        "metric",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        min_share: float = 0.25,
        min_samples: int = 5,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_share = min_share
        self.min_samples = min_samples
        self.metric = metric
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
