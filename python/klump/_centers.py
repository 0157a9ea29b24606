"""The behaviour of estimators whose model is a set of centres and nothing more."""

from __future__ import annotations

import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from klump import _core
from klump._base import Estimator, Fit
from klump._input import checked, native, weights_of
from klump._select import Scores, scores_from
from klump._settings import threads_of

Self = TypeVar("Self", bound="KMeansEstimator")
_ONE_START = ("auto", None, 1)


class CenterEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Each row joins its nearest centre."""

    _results = (*Estimator._results, "_centers_seen")

    # What `_centers` held when it was handed out.
    _centers_seen: NDArray[np.floating[Any]] | None = None

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Cluster the rows of X and return their distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        return self._distances(self._current_model(), X)

    def _distances(self, model: _core.Model, X: Any) -> Any:
        rows = self._new_rows(X)
        dtype = np.float32 if rows.dtype == np.float32 else np.float64
        distances = np.empty((rows.shape[0], model.shape[0]), dtype)
        model.transform(native(rows), distances, threads_of(self.n_threads))
        return distances

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        model, rows = self._current_model(), self._new_rows(X)
        weights = weights_of(sample_weight, rows.shape[0])
        return -model.inertia(native(rows), weights, threads_of(self.n_threads))

    @property
    def cluster_centers_(self) -> NDArray[np.floating[Any]]:
        """The centres, one to a row. Editing or replacing them changes what is predicted."""
        check_is_fitted(self)
        model, centers = self._model, self._centers
        if centers is None:
            seen = model.centers().astype(self._dtype, copy=False)
            centers = seen.copy()
            # Another thread may have taken a step meanwhile.
            if self._model is model:
                self._centers, self._centers_seen = centers, seen
        return centers

    @cluster_centers_.setter
    def cluster_centers_(self, centers: ArrayLike) -> None:
        array = check_array(centers, dtype=[np.float64, np.float32], input_name="cluster_centers_")
        self._adopt(self._model_of(np.ascontiguousarray(array, dtype=np.float64)), array.dtype)
        self._centers, self._centers_seen = array, array.copy()

    def _model_of(self, centers: NDArray[np.float64]) -> _core.Model:
        params = self._params_json(n_clusters=len(centers))
        return _core.Model.from_centers(self._method, params, centers, self._column_names())

    @property
    def _n_features_out(self) -> int:
        return self._model.shape[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the copy of the centres, where damage would pass for an edit."""
        state = super().__getstate__()
        if "_centers_seen" in state and np.array_equal(state["_centers_seen"], state["_centers"]):
            state["_centers"] = None
            del state["_centers_seen"]
        return state

    def _current_model(self) -> _core.Model:
        """The native model, rebuilt if the centres were edited in place."""
        model = super()._current_model()
        centers, seen = self._centers, self._centers_seen
        if centers is None or seen is None or np.array_equal(centers, seen):
            return model
        self.cluster_centers_ = centers
        return self._model


class KMeansEstimator(CenterEstimator):
    """Adds `n_clusters="auto"`, and starts from given centres.

    Attributes
    ----------
    choice_ : Scores
        With n_clusters="auto", the scores of the search, whose `best_k` is None if there are no
        clear clusters.
    """

    _results = (*CenterEstimator._results, "choice_")

    choice_: Scores

    def fit(self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which is never modified."""
        with self._draft() as new:
            rows = new._first_rows(X)
            new._finish(new._fit_rows(rows, weights_of(sample_weight, rows.shape[0])), rows)
        if not (isinstance(self.init, str) or callable(self.init) or self.n_init in _ONE_START):
            message = f"init gives the centres, so there was one start and not n_init={self.n_init}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        if hasattr(self, "choice_") and self.choice_.best_k is None:
            message = f"no clear clusters; the data was cut into {self.n_clusters_} parts anyway"
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        if isinstance(self.n_clusters, str) and self.n_clusters == "auto":
            return self._fit_chosen(rows, weights, None)
        fits = (_core.fit(self._task(rows, weights), centers) for centers in self._starts(rows))
        return min(fits, key=lambda fit: fit[0].training or ())

    def _fit_chosen(self, rows: Any, weights: Any, ks: list[int] | None) -> Fit:
        if not isinstance(getattr(self, "init", ""), str):
            raise ValueError('n_clusters="auto" cannot start from given centres; drop init')
        scores, fit = _core.choose_k(self._task(rows, weights), ks)
        self.choice_ = scores_from(scores)
        return fit

    def _params(self) -> dict[str, Any]:
        params = super()._params()
        if not isinstance(params.get("init", ""), str):
            del params["init"]
        if params.get("n_init") == "auto":
            params["n_init"] = None
        return params

    def _starts(self, rows: Any) -> list[NDArray[np.float64] | None]:
        """The given centres of each start; None where Rust chooses them."""
        if isinstance(getattr(self, "init", ""), str):
            return [None]
        starts = [self.init]
        if callable(self.init):
            random = check_random_state(self.random_state)
            n_starts = 10 if self.n_init in ("auto", None) else max(self.n_init, 1)
            starts = [
                self.init(rows, self.n_clusters, random_state=random) for _ in range(n_starts)
            ]
        starts = [start.toarray() if sparse.issparse(start) else start for start in starts]
        starts = [checked(start).astype(np.float64, copy=False) for start in starts]
        for start in starts:
            if start.shape != (self.n_clusters, rows.shape[1]):
                raise ValueError(
                    f"The shape of the initial centers {start.shape} does not match the number of "
                    f"clusters {self.n_clusters} and of features {rows.shape[1]}."
                )
        return starts
