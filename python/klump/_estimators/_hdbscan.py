"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import HDBSCANEstimator


class HDBSCAN(HDBSCANEstimator):
    """HDBSCAN: clusters of any shape and of different densities, and noise elsewhere.

    Parameters
    ----------
    min_cluster_size : default=5
        The fewest rows, or the least weight, of a cluster. Without one, it is the square root
        of the number of rows.
    min_samples : default=None
        The neighbours, or their weight, whose reach measures the density at a row. It counts
        itself. More of them leave more noise. Without it, `min_cluster_size`, or else from 5 to
        15 by the number of rows.
    cluster_selection_epsilon : default=0.0
        Clusters that are nearer to each other than this are one.
    max_cluster_size : default=None
        The most rows, or the greatest weight, of a cluster that has smaller ones inside.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
    alpha : default=1.0
        Divides the distances between rows, but not their core distances.
    cluster_selection_method : default="eom"
        Which clusters of the hierarchy are taken. "eom": Those that last longest, by their
        excess of mass. "leaf": The smallest.
    allow_single_cluster : default=False
        Whether all rows together may be the only cluster.
    store_centers : default=None
        "centroid", "medoid" or "both".
    copy : default=True
        Has no effect, since X is never modified.
    metric_params : default=None
        Must be empty, since no metric has any.
    algorithm : default="auto"
        Has no effect, since the shape of the data picks the search.
    leaf_size : default=30
        Has no effect, since the shape of the data picks the search.
    n_jobs : default=None
        Another name for `n_threads`.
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
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 for noise to 1.
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The hierarchy under mutual reachability, as SciPy's linkage matrix.
    min_cluster_size_, min_samples_ : float
        The values that were used.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        What `store_centers` asks for, weighted by `probabilities_`.
    """

    _method = "hdbscan"
    _takes_sparse = True
    _native_params = (
        "min_cluster_size",
        "min_samples",
        "cluster_selection_epsilon",
        "max_cluster_size",
        "metric",
        "alpha",
        "cluster_selection_method",
        "allow_single_cluster",
    )

    def __init__(
        self,
        min_cluster_size: int | None = 5,
        *,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        alpha: float = 1.0,
        cluster_selection_method: Literal["eom", "leaf"] = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        metric_params: Any = None,
        algorithm: Any = "auto",
        leaf_size: Any = 30,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.alpha = alpha
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
