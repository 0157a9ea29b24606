"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._centers import CenterEstimator


class GlobalMiniBatchKMeans(CenterEstimator):
    """Global mini-batch k-means: global k-means on a few samples, whose centres are clustered
    again.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    n_batches : default=4
        The number of samples.
    batch_size : default=None
        The rows in a sample: by default 20 for each cluster, and at least 1,024.
    max_iter : default=10
        The most passes that refine the centres on all rows.
    preset : default="robust"
        The method as published, or with safeguards. "robust": Samples favour rare distant rows,
        centres count by their rows, and all rows refine them. "paper": Even samples, unweighted
        centres and no refinement.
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

    _method = "global-minibatch"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "n_batches",
        "batch_size",
        "max_iter",
        "preset",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_batches: int = 4,
        batch_size: int | None = None,
        max_iter: int = 10,
        preset: Literal["robust", "paper"] = "robust",
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_batches = n_batches
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.preset = preset
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
