"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._subspace import SubspaceEstimator


class SubspaceKMeans(SubspaceEstimator):
    """Soft-subspace k-means: learns how much each column separates groups, and clusters on the
    weighted columns. The columns are standardised first. Those that are unrelated to the
    groups, or repeat another, get no weight. If no columns show groups, all count.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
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
    feature_weights_ : ndarray of shape (n_features,)
        How much each standardised column counts. They sum to one, and one that is set aside has 0.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by before distances are measured.
    """

    _method = "subspace"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
