"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from klump._exemplars import AffinityEstimator


class AffinityPropagation(AffinityEstimator):
    """Affinity propagation: rows pass messages until some emerge as exemplars, which finds the
    number of clusters. Time and memory grow with the square of the distinct rows.

    Parameters
    ----------
    n_clusters : default=None
        The number of clusters, for which all preferences are shifted alike. By default the
        preferences decide.
    damping : default=0.5
        The share of each message that is kept from the last iteration, from 0.5 to below 1. If
        the messages oscillate, they start again with more.
    max_iter : default=200
        The most iterations at one damping.
    convergence_iter : default=15
        Stop when the exemplars have been the same for this many iterations.
    preference : default=None
        The similarity of a row to itself as an exemplar: one number, or one for each row.
        Higher gives more clusters. By default the median similarity.
    affinity : default="euclidean"
        Where the similarities come from. "euclidean": Minus the squared distance between rows.
        "precomputed": The input is a square matrix of similarities. Minus infinity, or a cell
        that a sparse matrix leaves out, is no link.
    copy : default=True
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
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The row of each cluster's exemplar. They ascend, which numbers the clusters.
    affinity_matrix_ : ndarray of shape (n_samples, n_samples)
        The similarities. They are computed when asked for, and are not in a saved model.
    net_similarity_ : float
        The objective: the exemplars' preferences, plus the similarities of the other rows to them.
    preference_ : float
        The preference that was used, unless each row had its own.
    damping_ : float
        The damping at the end.
    """

    _method = "affinity"
    _takes_sparse = True
    _native_params = (
        "n_clusters",
        "damping",
        "max_iter",
        "convergence_iter",
        "preference",
        "affinity",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        damping: float = 0.5,
        max_iter: int = 200,
        convergence_iter: int = 15,
        preference: ArrayLike | float | Sequence[float] | None = None,
        affinity: Literal["euclidean", "precomputed"] = "euclidean",
        copy: bool = True,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.damping = damping
        self.max_iter = max_iter
        self.convergence_iter = convergence_iter
        self.preference = preference
        self.affinity = affinity
        self.copy = copy
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
