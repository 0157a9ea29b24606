"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._centers import CenterEstimator


class RPKM(CenterEstimator):
    """RPKM: k-means on the occupied cells of ever finer grids, for many rows of a few columns.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    max_depth : default=6
        The finest grid halves each column's range this many times.
    tol : default=0.0001
        Stop when a finer grid shifts the centres, in squares, by no more than this share of the
        variance within clusters.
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
    """

    _method = "rpkm"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "max_depth",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_depth: int = 6,
        tol: float = 0.0001,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_depth = max_depth
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
