"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._exemplars import DensityEstimator


class FRSDE(DensityEstimator):
    """The fast reduced-set density estimate: a few weighted rows whose Gaussians approximate the
    kernel density of all. It condenses data, and each row joins its nearest reduced point.

    Parameters
    ----------
    n_clusters : default=None
        The most rows in the reduced set, by default 500. Those that end without weight are
        dropped.
    bandwidth : default=None
        The standard deviation of the Gaussians, in the units of the data. By default the 90th
        percentile of the distances to the nearest neighbour, among as many rows as may be kept.
    target : default="matched"
        The density to approximate. "matched": The kernel density at the same bandwidth, which
        works in any number of columns. "published": The rows themselves, as published. Beyond
        about ten columns it keeps very few rows.
    tol : default=1e-05
        Stop when no row is found outside the enclosing ball widened by this share.
    n_candidates : default=59
        The rows drawn in each round, of which the worst covered is added. The best of 59 is
        among the worst covered 5% with a probability of 95%.
    sample_size : default=None
        The rows that are drawn to stand for all. By default 4,096, or four times the reduced
        set.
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
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The rows of the reduced set, whose values are `cluster_centers_`.
    weights_ : ndarray of shape (n_clusters,)
        The weight of each one's Gaussian. They add up to one.
    bandwidth_ : float
        The standard deviation of the Gaussians.
    objective_ : float
        The value of the quadratic programme.
    """

    _method = "frsde"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "bandwidth",
        "target",
        "tol",
        "n_candidates",
        "sample_size",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        bandwidth: float | None = None,
        target: Literal["matched", "published"] = "matched",
        tol: float = 1e-05,
        n_candidates: int = 59,
        sample_size: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.bandwidth = bandwidth
        self.target = target
        self.tol = tol
        self.n_candidates = n_candidates
        self.sample_size = sample_size
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
