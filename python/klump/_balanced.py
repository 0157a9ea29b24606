"""The behaviour of BalancedKMeans."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klump import _core
from klump._base import Estimator, Fit
from klump._input import checked, native, weights_of


class BalancedEstimator(Estimator):
    """Labels new rows one by one, or together within the limits.

    Attributes
    ----------
    prices_ : ndarray of shape (n_clusters,)
        What `predict` adds to a row's squared distance from each centre.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The total weight of each cluster, if the rows had weights.
    """

    prices_: NDArray[np.float64]
    cluster_weights_: NDArray[np.float64]

    def predict(
        self, X: Any, *, keep_limits: bool = False, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """The cluster of each row, by its squared distance plus the price.

        With `keep_limits`, the cheapest labels for all of X that meet the present `size_min` and
        `size_max`, which then apply to `sample_weight` if that is given.
        """
        if not keep_limits:
            return super().predict(X)
        model, rows = self._current_model(), self._new_rows(X)
        weights = weights_of(sample_weight, rows.shape[0])
        return model.predict_within(self._params_json(), native(rows), weights, self._threads())

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        start = None if self.init is None else checked(self.init).astype(np.float64, copy=False)
        return _core.fit(self._task(rows, weights), start)
