"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._global import PathEstimator


class GlobalKMeans(PathEstimator):
    """Global k-means: adds one centre at a time, so one run solves every k up to n_clusters. Its
    model keeps `path_inertia`, the inertia at each k, and `path_centers`, their centres one
    after another.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    variant : default="sampled-gain"
        Which rows are tried as the next centre. "sampled-gain": Of some rows drawn by squared
        distance, the one that lowers the error most at once. "k-means++": Each of some rows
        drawn by squared distance. "fast": Of all rows, the one that lowers the error most at
        once. Nothing is random. "exact": Every row, which suits a few thousand. Nothing is
        random.
    n_candidates : default=None
        The rows drawn for each centre: by default 50 for sampled-gain and 25 for k-means++.
    max_iter : default=300
        The most passes in one run of Lloyd's algorithm.
    tol : default=0.0001
        A run stops when the squared shifts of the centres add up to this share of the variance
        within clusters; 0 runs until no label changes.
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
    path_inertia_ : ndarray of shape (n_clusters,)
        The inertia with 1, 2, ... clusters.
    """

    _method = "global"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "variant",
        "n_candidates",
        "max_iter",
        "tol",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        variant: Literal["sampled-gain", "k-means++", "fast", "exact"] = "sampled-gain",
        n_candidates: int | None = None,
        max_iter: int = 300,
        tol: float = 0.0001,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.variant = variant
        self.n_candidates = n_candidates
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
