"""The search for neighbours, as scikit-learn's `NearestNeighbors` offers it."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from klump import _core
from klump._input import checked, is_borrowable, native
from klump._neighbors import check_metric
from klump._settings import threads_of

Mode = Literal["connectivity", "distance"]


class NearestNeighbors(BaseEstimator):
    """Finds the nearest rows, or those within a radius.

    Rows and distances are those of a naive loop in float64, and of two equally near rows the
    lower comes first. A query without X asks for each fitted row, which is not its own neighbour.

    Parameters
    ----------
    n_neighbors : default=5
        The rows that `kneighbors` finds.
    metric : default="euclidean"
        Or "cosine", "haversine" for latitudes and longitudes in radians, or "precomputed".
    exact : default=True
        Otherwise up to one of the nearest in 100 is missed, where that saves time.
    radius : default=1.0
        The distance within which `radius_neighbors` finds rows.
    algorithm, leaf_size : default="auto", 30
        Have no effect, since the shape of the data picks the search.
    p, metric_params : default=2, None
        Other values are refused.
    n_threads, n_jobs : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of fitted rows. They are not copied, so do not change them.
    effective_metric_ : str
        The metric of the fit.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        metric: str = "euclidean",
        exact: bool = True,
        *,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.exact = exact
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric_params = metric_params
        self.n_threads = n_threads
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> NearestNeighbors:
        """Index the rows of X."""
        check_metric(self)
        rows = checked(X, self)
        index = _core.Index(native(rows), self.metric, self._threads())
        validate_data(self, X, skip_check_array=True)
        self._rows, self._index = rows, index
        self.n_samples_fit_: int = rows.shape[0]
        self.effective_metric_ = {"minkowski": "euclidean"}.get(self.metric, self.metric)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and numbers of each query's nearest rows, nearest first."""
        count = self._count(n_neighbors)
        question = self._question(X)
        _, rows, distances = self._index.nearest(question, count)
        rows = rows.reshape(-1, count)
        return (distances.reshape(rows.shape), rows) if return_distance else rows

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The same for the rows within the radius, as arrays of arrays. They are always sorted."""
        offsets, rows, distances = self._within(X, radius)

        def split(values: NDArray[Any]) -> NDArray[np.object_]:
            return np.fromiter(np.split(values, offsets[1:-1]), object, len(offsets) - 1)

        return (split(distances), split(rows)) if return_distance else split(rows)

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> Any:
        """The nearest rows as a sparse matrix, of ones or of their distances."""
        question = self._question(X)
        return self._graph(self._index.nearest(question, self._count(n_neighbors)), mode)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: Mode = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The rows within the radius as such a matrix."""
        return self._graph(self._within(X, radius), mode)

    def outlier_factors(self, X: Any = None, n_neighbors: int = 20) -> NDArray[np.float64]:
        """The local outlier factor of each query: about 1 inside a group, and more outside."""
        question = self._question(X)
        return self._index.outlier_factors(question, self._count(n_neighbors))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_rows" in state:
            self._index = _core.Index(native(self._rows), self.effective_metric_, self._threads())

    def _threads(self) -> int | None:
        return threads_of(self.n_threads) or threads_of(self.n_jobs, "n_jobs")

    def _count(self, n_neighbors: Any) -> int:
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(count, Integral) or int(count) < 1:
            raise ValueError(f"n_neighbors must be a positive integer, not {count!r}")
        return int(count)

    def _question(self, X: Any) -> _core.Question:
        if not hasattr(self, "_index"):
            check_is_fitted(self)
        queries = None if X is None else native(checked(X, self))
        if X is not None and (not is_borrowable(X) or hasattr(self, "feature_names_in_")):
            validate_data(self, X, reset=False, skip_check_array=True)
        return native(self._rows), queries, bool(self.exact), self._threads()

    def _within(self, X: Any, radius: float | None) -> _core.Found:
        question = self._question(X)
        return self._index.within(question, self.radius if radius is None else radius)

    def _graph(self, found: _core.Found, mode: Mode) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'mode must be "connectivity" or "distance", not {mode!r}')
        offsets, rows, distances = found
        values = distances if mode == "distance" else np.ones(len(rows))
        return sparse.csr_matrix((values, rows, offsets), (len(offsets) - 1, self.n_samples_fit_))
