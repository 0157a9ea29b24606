"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._levels import BisectingEstimator


class BisectingKMeans(BisectingEstimator):
    """Bisecting k-means: splits one cluster in two until there are enough. The earlier stages of
    2, 4, 8, ... clusters are kept as levels.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    init : default="k-means++"
        How the first two centres of each split are chosen. "k-means++": Greedy k-means++, in
        two levels for many clusters. "k-means||": Five rounds of oversampling on all rows, then
        plain Lloyd, as on Spark. "random": Rows drawn by weight.
    n_init : default=1
        The starts of each split, of which the one with the lowest inertia is kept.
    max_iter : default=300
        The most passes in one split.
    tol : default=None
        A split stops when the squared shifts of its centres add up to this share of the
        variance within them. By default it stops when a pass gains little.
    algorithm : default="auto"
        How the last step skips distances. It never changes the result. "auto": Bounds for as
        many groups of centres as pay: none, one (Hamerly) or many (Yinyang). "lloyd": No
        bounds: every row meets every centre in every pass. "elkan": A bound for every eight
        centres, which are scored together.
    bisecting_strategy : default="biggest_inertia"
        Which cluster is split next. "biggest_inertia": The one with the greatest sum of squared
        distances. "largest_cluster": The one with the most weight, which gives more even sizes.
    copy_x : default=True
        Has no effect, since X is never modified.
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
    levels_ : ndarray of shape (n_samples, n_levels)
        The group of each row at every level, from the coarsest. One column is `labels_`.
    """

    _method = "bisecting"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "init",
        "n_init",
        "max_iter",
        "tol",
        "algorithm",
        "bisecting_strategy",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["k-means++", "k-means||", "random"] = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float | None = None,
        algorithm: Literal["auto", "lloyd", "elkan"] = "auto",
        bisecting_strategy: Literal["biggest_inertia", "largest_cluster"] = "biggest_inertia",
        copy_x: Any = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.copy_x = copy_x
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
