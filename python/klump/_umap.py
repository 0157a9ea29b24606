"""Maps, with the interface of umap-learn's `UMAP`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from klump import _core
from klump._input import checked, native
from klump._neighbors import check_metric
from klump._settings import encoded, seed_of, threads_of

_NATIVE = (
    *("n_neighbors", "n_components", "metric", "min_dist", "spread", "n_epochs"),
    *("learning_rate", "negative_sample_rate", "repulsion_strength", "a", "b"),
)


class UMAP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Gives each row a few coordinates, in which neighbours stay neighbours.

    One seed gives the same map on any number of threads. Equal rows count once, and share a place.

    Parameters
    ----------
    n_neighbors : default=15
        The rows in each neighbourhood, its own among them. More keep more of the large structure.
    n_components : default=2
        The coordinates of each row, at most 256.
    metric : default="euclidean"
        Or "cosine", "haversine" for latitudes and longitudes in radians, or "precomputed".
    min_dist : default=0.1
        How close neighbours may come in the map, from 0 to `spread`.
    spread : default=1.0
        The distance in the map over which similarity fades.
    n_epochs : default=None
        The passes over the graph; by default 500 up to 100,000 distinct rows, and then 200.
    learning_rate : default=1.0
        The length of the first steps.
    negative_sample_rate : default=5
        The random rows that repel a row, for each link that attracts it.
    repulsion_strength : default=1.0
        The weight of each of those.
    init : default="spectral"
        Or "pca", "random", or an array with a place for each row.
    a, b : default=None
        The similarity 1 / (1 + a d^(2b)) at distance d, in place of `min_dist` and `spread`.
    random_state : default=None
        An integer makes the map repeatable.
    low_memory, verbose : default=True, False
        Have no effect.
    n_threads, n_jobs : default=None
        By default OMP_NUM_THREADS, or one per core.

    Attributes
    ----------
    embedding_ : ndarray of float32, of shape (n_samples, n_components)
        The place of each fitted row. The estimator also keeps a copy of the rows, for `transform`.
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: str = "euclidean",
        *,
        min_dist: float = 0.1,
        spread: float = 1.0,
        n_epochs: int | None = None,
        learning_rate: float = 1.0,
        negative_sample_rate: int = 5,
        repulsion_strength: float = 1.0,
        init: str | ArrayLike = "spectral",
        a: float | None = None,
        b: float | None = None,
        random_state: Any = None,
        low_memory: bool = True,
        verbose: bool = False,
        n_threads: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.metric = metric
        self.min_dist = min_dist
        self.spread = spread
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.negative_sample_rate = negative_sample_rate
        self.repulsion_strength = repulsion_strength
        self.init = init
        self.a = a
        self.b = b
        self.random_state = random_state
        self.low_memory = low_memory
        self.verbose = verbose
        self.n_threads = n_threads
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> UMAP:
        """Lay out the rows of X. Any `y` is ignored."""
        check_metric(self)
        rows, threads = checked(X, self).copy(), self._threads()
        params, start = {name: getattr(self, name) for name in _NATIVE}, None
        if isinstance(self.init, str):
            params["init"] = self.init
        else:
            start, shape = (
                np.ascontiguousarray(self.init, float),
                (rows.shape[0], self.n_components),
            )
            if start.shape != shape:
                raise ValueError(f"init must be a name, or have shape {shape}, not {start.shape}")
        index = _core.Index(native(rows), self.metric, threads)
        question = native(rows), None, False, threads
        places = index.lay_out(question, encoded(params), start, seed_of(self.random_state))
        validate_data(self, X, skip_check_array=True)
        self._rows, self._index, self._params, self._metric = rows, index, params, self.metric
        self.embedding_: NDArray[np.float32] = places.reshape(rows.shape[0], -1)
        self._n_features_out = self.embedding_.shape[1]
        return self

    def fit_transform(self, X: Any, y: object = None) -> NDArray[np.float32]:
        """Lay out the rows of X, and return their places."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Place each row among its nearest fitted rows. A fitted row gets its own place."""
        check_is_fitted(self)
        rows = checked(X, self)
        validate_data(self, X, reset=False, skip_check_array=True)
        question = native(self._rows), native(rows), True, self._threads()
        embedding = np.ascontiguousarray(self.embedding_, np.float32)
        places = self._index.place(question, encoded(self._params), embedding)
        return places.reshape(rows.shape[0], -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_rows" in state:
            self._index = _core.Index(native(self._rows), self._metric, self._threads())

    def _threads(self) -> int | None:
        return threads_of(self.n_threads) or threads_of(self.n_jobs, "n_jobs")
