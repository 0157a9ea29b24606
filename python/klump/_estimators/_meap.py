"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any

from klump._exemplars import HierarchyEstimator


class MEAP(HierarchyEstimator):
    """Multi-exemplar affinity propagation: rows choose exemplars, and exemplars choose super-
    exemplars, one to a cluster. Time and memory grow with the square of the distinct rows.

    Parameters
    ----------
    n_clusters : default=None
        The number of clusters. By default it is found as by FRSMEAP, unless `super_preference`
        is given or `safeguard` is off, and then the preferences decide.
    preference : default=None
        The similarity of a row to itself as an exemplar. Higher gives more exemplars. By
        default the median similarity, which is minus the median squared distance.
    super_preference : default=None
        The linkage of an exemplar to itself as a super-exemplar. Higher gives more clusters. By
        default the median linkage.
    linkage : default=None
        The linkage between two exemplars is their similarity times this. By default one over
        the number of rows.
    damping : default=0.9
        The share of each message that is kept from the last iteration, from 0.5 to below 1.
    max_iter : default=1000
        The most iterations.
    convergence_iter : default=100
        Stop when exemplars and super-exemplars have been the same for this many iterations.
    safeguard : default=True
        Also solve the two levels one after the other, and keep the better result. The joint
        messages alone often oscillate.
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
        The row of each cluster's super-exemplar, which is its centre.
    exemplar_indices_, exemplar_labels_ : ndarray of shape (n_exemplars,)
        The row of each exemplar, and its cluster.
    prototypes_, prototype_labels_ : ndarray
        The points whose clusters rows join, and those clusters: MEAP's exemplars, or FRSMEAP's
        reduced set. MEAP's inertia is measured to them, and FRSMEAP's to the centres.
    net_similarity_ : float
        MEAP's objective.
    reduced_indices_ : ndarray
        The rows of FRSMEAP's reduced set.
    bandwidth_ : float
        FRSMEAP's bandwidth, if the rows had to be condensed.
    """

    _method = "meap"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "preference",
        "super_preference",
        "linkage",
        "damping",
        "max_iter",
        "convergence_iter",
        "safeguard",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        preference: float | None = None,
        super_preference: float | None = None,
        linkage: float | None = None,
        damping: float = 0.9,
        max_iter: int = 1000,
        convergence_iter: int = 100,
        safeguard: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preference = preference
        self.super_preference = super_preference
        self.linkage = linkage
        self.damping = damping
        self.max_iter = max_iter
        self.convergence_iter = convergence_iter
        self.safeguard = safeguard
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
