"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._base import Estimator


class BiLayerKMeans(Estimator):
    """Bi-layer k-means: splits the wider clusters of k-means into subclusters, and gives each row
    the cluster of its nearest subcluster.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    n_subclusters : default=4
        The subclusters of each cluster whose radius is above the average.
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

    _method = "bilayer"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "n_subclusters",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_subclusters: int = 4,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_subclusters = n_subclusters
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
