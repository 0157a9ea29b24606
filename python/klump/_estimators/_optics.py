"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import OPTICSEstimator


class OPTICS(OPTICSEstimator):
    """OPTICS: an order of the rows in which clusters of any density show as valleys.

    Parameters
    ----------
    min_samples : default=5
        The neighbours whose reach measures the density at a row. It counts itself. Below 1, it
        is a share of the rows. Without it, the square root of the number of rows, from 5 to 30.
    max_eps : default=None
        Rows that are further apart are never neighbours.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    cluster_method : default="xi"
        How clusters are read from the order. "xi": The innermost valleys between steep slopes.
        "dbscan": The stretches below `eps`.
    eps : default=None
        For "dbscan", the distance at which the order is cut. Without it, `max_eps`.
    xi : default=0.05
        For "xi", the share by which reachability must rise or fall at the edge of a cluster.
    predecessor_correction : default=True
        For "xi", whether to trim rows from a cluster's end that were reached from outside it.
    min_cluster_size : default=None
        For "xi", the fewest rows of a cluster. Below 1, it is a share of the rows. Without it,
        `min_samples` or else the square root of the number of rows.
    p : default=None
        The power of the Minkowski metric, which must be 2.
    metric_params : default=None
        Must be empty, since no metric has any.
    algorithm : default="auto"
        Has no effect, since the shape of the data picks the search.
    leaf_size : default=30
        Has no effect, since the shape of the data picks the search.
    n_jobs : default=None
        Another name for `n_threads`.
    memory : default=None
        Has no effect, since nothing is cached.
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
    ordering_ : ndarray of shape (n_samples,)
        The rows in their order, which starts at the densest.
    reachability_, core_distances_, predecessor_ : ndarray of shape (n_samples,)
        By row: the distance at which it was reached, its core distance, and the row that it was
        reached from, or -1. A loaded model lacks them.
    cluster_hierarchy_ : ndarray of shape (n_valleys, 2)
        For "xi", the first and last place of each valley in the order, inner ones first.
    """

    _method = "optics"
    _takes_sparse = True
    _native_params = (
        "min_samples",
        "max_eps",
        "metric",
        "cluster_method",
        "eps",
        "xi",
        "predecessor_correction",
        "min_cluster_size",
    )

    def __init__(
        self,
        min_samples: float | None = 5,
        *,
        max_eps: float | None = None,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        cluster_method: Literal["xi", "dbscan"] = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        p: float | None = None,
        metric_params: Any = None,
        algorithm: Any = "auto",
        leaf_size: Any = 30,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
