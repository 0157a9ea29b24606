"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._exemplars import MedoidsEstimator


class KMedoids(MedoidsEstimator):
    """k-medoids: the rows that minimise the sum of distances from all rows to the nearest of them.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "sqeuclidean": Its
        square, as in k-means and affinity propagation. "manhattan": The sum of absolute
        differences. "cosine": One minus the cosine. "precomputed": The input is a square matrix
        of distances, from each row to each column.
    algorithm : default="swap"
        How medoids are improved. "swap": Swap a medoid for another row while that gains, as
        FasterPAM does. "alternate": Move each medoid within its cluster and assign again
        ("K-centers"). A weaker baseline.
    init : default="k-medoids++"
        How the first medoids are chosen. "k-medoids++": Rows drawn by their distance from those
        drawn before. "random": Rows drawn by weight.
    n_init : default=1
        The number of independent starts, of which the cheapest is kept.
    max_iter : default=300
        The most passes over all candidates in one start.
    sample_size : default=None
        With more rows than this, the medoids are those of a sample of this size. By default
        10,000, or four for each cluster, and down to 1,000 if memory is short. A precomputed
        matrix is never sampled.
    verbose : default=0
        Print the progress of the fit.
    random_state : default=None
        The seed: an integer, or a NumPy generator.
    n_threads : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, largest cluster first unless they were given.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    inertia_ : float
        The weighted sum of squared distances from all rows to their clusters.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The row of each cluster's medoid.
    cost_ : float
        The objective: the weighted sum of distances from all rows to their medoids.
    """

    _method = "medoids"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "metric",
        "algorithm",
        "init",
        "n_init",
        "max_iter",
        "sample_size",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Literal["euclidean", "sqeuclidean", "manhattan", "cosine", "precomputed"] = "euclidean",
        algorithm: Literal["swap", "alternate"] = "swap",
        init: Literal["k-medoids++", "random"] = "k-medoids++",
        n_init: int = 1,
        max_iter: int = 300,
        sample_size: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.algorithm = algorithm
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.sample_size = sample_size
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
