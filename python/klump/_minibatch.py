"""The behaviour of MiniBatchKMeans."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from klump import _core
from klump._centers import KMeansEstimator
from klump._input import checked, weights_of

Self = TypeVar("Self", bound="MiniBatchEstimator")


class MiniBatchEstimator(KMeansEstimator):
    """Adds `partial_fit`.

    Attributes
    ----------
    counts_ : ndarray of shape (n_clusters,)
        The weight behind each centre.
    n_steps_ : int
        The batches taken so far.
    """

    _results = (*KMeansEstimator._results, "counts_", "n_steps_", "_held")

    n_steps_: int
    # The first rows and their weights, while they are too few to start from.
    _held: tuple[Any, Any] | None = None

    def partial_fit(
        self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Move the centres by one batch, which `labels_` and `inertia_` then describe.

        Until there are `n_clusters` rows to start from, batches are held back; the first step takes
        them all, and its `inertia_` includes them. An empty or refused batch changes nothing.
        """
        if isinstance(X, list | tuple) and not X:
            return self
        with self._draft() as new:
            new._step(X, sample_weight)
        return self

    def _step(self, X: Any, sample_weight: ArrayLike | None) -> None:
        before = self._current_model() if self.__sklearn_is_fitted__() else None
        is_first = before is None and self._held is None
        rows = self._first_rows(X) if is_first else self._new_rows(X, min_rows=0)
        n_rows, n_clusters = rows.shape[0], self._batch_clusters(before)
        weights = weights_of(sample_weight, n_rows)
        if n_rows == 0:
            return
        if before is not None:
            dtype, task = self._dtype, self._task(rows, weights, n_clusters=n_clusters)
            self._finish(_core.partial_fit(task, before, None), rows, stacklevel=4)
            self._dtype = dtype
            return
        if self._held is not None or self._must_wait(rows):
            rows, weights = self._joined(rows, weights)
        if self._must_wait(rows):
            self._held, self.n_features_in_ = (rows, weights), rows.shape[1]
            return
        fit = _core.partial_fit(self._task(rows, weights), None, self._starts(rows)[0])
        self._finish(fit, rows, stacklevel=4)
        self._held, self.labels_ = None, self.labels_[-n_rows:]

    def _must_wait(self, rows: Any) -> bool:
        is_drawn = isinstance(self.init, str) and isinstance(self.n_clusters, Integral)
        return is_drawn and bool(rows.shape[0] < self.n_clusters)

    def _joined(self, rows: Any, weights: Any) -> tuple[Any, Any]:
        """A copy of the held rows and these, and their weights."""
        # A fit with one cluster refuses a faulty batch now, and by its own row numbers.
        _core.partial_fit(self._task(rows, weights, n_clusters=1), None, None)
        batch = rows, np.ones(rows.shape[0]) if weights is None else weights
        parts, weights = zip(*filter(None, [self._held, batch]), strict=True)
        if any(map(sparse.issparse, parts)):
            return checked(sparse.vstack(list(map(sparse.csr_array, parts)))), np.hstack(weights)
        return np.vstack(parts), np.hstack(weights)

    def _model_of(self, centers: NDArray[np.float64]) -> _core.Model:
        """Edited centres keep the weight behind them, unless their number has changed."""
        model = super()._model_of(centers)
        if self.__sklearn_is_fitted__() and self._model.shape == model.shape:
            return model.with_progress_of(self._model)
        self._forget(["counts_", "n_steps_"])
        return model

    def _batch_clusters(self, before: _core.Model | None) -> Any:
        if not isinstance(self.n_clusters, str):
            return self.n_clusters
        if before is None:
            raise ValueError("partial_fit needs a number for n_clusters, or a fit to go on from")
        return before.shape[0]

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        self.n_steps_ = int(getattr(self, "n_steps_", 0))
