"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._birch import BirchEstimator


class Birch(BirchEstimator):
    """BIRCH: gathers rows into small subclusters in one pass, and joins those by Ward's method. A
    row belongs to the cluster of its nearest subcluster.

    Parameters
    ----------
    n_clusters : default=3
        The number of clusters. With none, each subcluster is a cluster. Or a clusterer, to use
        in place of Ward's.
    threshold : default=0.5
        The largest radius of a subcluster: the root mean square distance of its rows from their
        mean, in the units of the data.
    branching_factor : default=50
        The most entries in one node of the tree.
    compute_labels : default=True
        Whether to label each batch.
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
    n_samples_seen_ : int
        The rows taken so far, but for those of no weight.
    subcluster_centers_ : ndarray of shape (n_subclusters, n_features)
        The mean of each subcluster.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        The cluster of each subcluster.
    """

    _method = "birch"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "threshold",
        "branching_factor",
    )

    def __init__(
        self,
        n_clusters: Any | int | None = 3,
        *,
        threshold: float = 0.5,
        branching_factor: int = 50,
        compute_labels: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.compute_labels = compute_labels
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
