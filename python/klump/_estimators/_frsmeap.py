"""Written by tools/generate.py from the parameter structs; edit those instead."""

from typing import Any, Literal

from klump._exemplars import HierarchyEstimator


class FRSMEAP(HierarchyEstimator):
    """Exemplar clustering for any number of rows: condense them with FRSDE, find exemplars and
    super-exemplars among the condensed rows, and give the others their neighbours' labels.

    Parameters
    ----------
    n_clusters : default=None
        The number of clusters. By default it is found, up to 64.
    preset : default="default"
        Which pipeline to run. "default": Condense a sample, weight the reduced rows, and solve
        the two levels in stages. "paper": As published: condense all rows and run MEAP's
        messages. It needs tuning.
    bandwidth : default=None
        The bandwidth of the density estimate, in the units of the data. By default it follows
        the spacing of the rows.
    max_reduced : default=None
        The most rows in the reduced set. By default 500, or 1,000 for the paper's pipeline, and
        at least ten for each cluster.
    preference_scale : default=1.0
        The preference of exemplars, as a multiple of the median similarity. Lower gives more.
    super_preference_scale : default=None
        The preference of super-exemplars, as a multiple of the median linkage. Lower gives more
        clusters. If it is given, it alone decides their number. By default 0.5, or 1 for the
        paper's pipeline.
    n_neighbors : default=1
        The nearest reduced rows that vote on a row's cluster. More than one smooths the
        borders. Those over three times as far as the nearest have no vote.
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

    _method = "frsmeap"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "preset",
        "bandwidth",
        "max_reduced",
        "preference_scale",
        "super_preference_scale",
        "n_neighbors",
    )

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        preset: Literal["default", "paper"] = "default",
        bandwidth: float | None = None,
        max_reduced: int | None = None,
        preference_scale: float = 1.0,
        super_preference_scale: float | None = None,
        n_neighbors: int = 1,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.bandwidth = bandwidth
        self.max_reduced = max_reduced
        self.preference_scale = preference_scale
        self.super_preference_scale = super_preference_scale
        self.n_neighbors = n_neighbors
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
