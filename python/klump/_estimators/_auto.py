"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._auto import AutoEstimator


class AutoCluster(AutoEstimator):
    """Finds the groups without being told their kind: it weighs centres, mixtures, density and the
    neighbour graph, and keeps k-means unless another grouping is clearly better.

    Parameters
    ----------
    n_clusters : default=None
        The number of clusters. Without it, the number is found too.
    metric : default="euclidean"
        How rows are compared. "euclidean": By straight-line distance. "cosine": By angle: rows
        are scaled to unit length, so a squared distance is `2 − 2 cos`.
    level : default=None
        Where there are groups within groups, the level whose groups are the clusters. 1 is the
        coarsest, and by default it is the finest.
    min_size : default=None
        The fewest rows of a cluster. A smaller one joins the nearest.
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
    finding_ : str
        What was chosen: "centers", "mixture", "density", "graph", "graph_centers", "subgroups" or
        "no_clusters".
    reason_ : str
        One sentence that says what was chosen and why.
    """

    _method = "auto"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "metric",
        "level",
        "min_size",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        level: int | None = None,
        min_size: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.level = level
        self.min_size = min_size
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
