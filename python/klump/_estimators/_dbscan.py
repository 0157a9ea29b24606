"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._neighbors import DBSCANEstimator


class DBSCAN(DBSCANEstimator):
    """DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.

    Parameters
    ----------
    eps : default=0.5
        The distance within which two rows are neighbours. Without one, it is the distance that
        best keeps the clusters of HDBSCAN whole and apart.
    min_samples : default=5
        The neighbours, or their weight, that make a row a core row. It counts itself.
    metric : default="euclidean"
        The distance between two rows. "euclidean": The straight line. "cosine": One minus the
        cosine. "haversine": The angle along a great circle. A row is a latitude and a longitude
        in radians. "precomputed": The input is a square matrix of distances. If it is sparse,
        other pairs are not neighbours.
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
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The core rows.
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of them, which a loaded model lacks.
    eps_ : float
        The `eps` that was used.
    """

    _method = "dbscan"
    _takes_sparse = True
    _native_params = (
        "eps",
        "min_samples",
        "metric",
    )

    def __init__(
        self,
        eps: float | None = 0.5,
        *,
        min_samples: int = 5,
        metric: Literal["euclidean", "cosine", "haversine", "precomputed"] = "euclidean",
        p: float | None = None,
        metric_params: Any = None,
        algorithm: Any = "auto",
        leaf_size: Any = 30,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
