"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Sequence
from typing import Any

from klump._views import CoClusterEstimator


class DRCC(CoClusterEstimator):
    """DRCC: co-clusters the rows and the columns of all views, keeping neighbours together in both
    (Gu and Zhou, 2009). It cannot label new rows.

    Parameters
    ----------
    n_clusters : default=8
        The number of clusters.
    views : default=None
        The columns of each view. Those in none are not used. By default, one view of all. A
        column is an index, or a name in a data frame.
    scale_views : default=True
        Standardise the columns, and give each view a total variance of one.
    view_priors : default=None
        The worth of each view before anything is learnt. By default in proportion to its
        columns, counting at most ten; equal if the views are not scaled.
    n_column_clusters : default=None
        The number of clusters of columns. By default as many as of rows, or one for each column
        if that is less.
    n_neighbors : default=10
        The nearest rows, or columns, that each is linked to.
    row_smoothing : default=0.5
        The price of parting linked rows, as a share of the total dispersion over the number of
        clusters.
    column_smoothing : default=0.5
        The same for linked columns.
    max_iter : default=50
        The number of iterations.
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
    view_weights_ : ndarray of shape (n_views,)
        How much each view counts. They sum to one; a view of constant columns has none.
    view_priors_ : ndarray of shape (n_views,)
        The same before anything was learnt.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by; zero for one that is not used.
    objective_ : float
        The objective at the end, on views scaled to a total variance of one.
    column_labels_ : ndarray of shape (n_features,)
        The cluster of each column, or -1 for one that is not used.
    """

    _method = "drcc"
    _takes_sparse = False
    _native_params = (
        "n_clusters",
        "views",
        "scale_views",
        "view_priors",
        "n_column_clusters",
        "n_neighbors",
        "row_smoothing",
        "column_smoothing",
        "max_iter",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        views: Sequence[Sequence[str]] | Sequence[Sequence[int]] | None = None,
        scale_views: bool = True,
        view_priors: Sequence[float] | None = None,
        n_column_clusters: int | None = None,
        n_neighbors: int = 10,
        row_smoothing: float = 0.5,
        column_smoothing: float = 0.5,
        max_iter: int = 50,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.views = views
        self.scale_views = scale_views
        self.view_priors = view_priors
        self.n_column_clusters = n_column_clusters
        self.n_neighbors = n_neighbors
        self.row_smoothing = row_smoothing
        self.column_smoothing = column_smoothing
        self.max_iter = max_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
