"""The behaviour of the estimator that chooses its own kind of clusters."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._base import Estimator, Fit
from klump._input import native


class AutoEstimator(Estimator):
    """Says what it chose, and labels rows at every level.

    Attributes
    ----------
    finding_ : str
        What was chosen: "centers", "mixture", "density", "graph", "graph_centers" or "no_clusters".
    reason_ : str
        One sentence that says what was chosen and why.
    levels_ : ndarray of shape (n_samples, n_levels)
        The group of each row at every level, from the coarsest. One column is `labels_`.
    """

    _results = (*Estimator._results, "reason_", "levels_")

    finding_: str
    reason_: str
    levels_: NDArray[np.int32]

    def predict_levels(self, X: Any) -> NDArray[np.int32]:
        """The group of each row at every level, from the coarsest."""
        model, rows = self._current_model(), native(self._new_rows(X))
        return self._levels(model, rows, model.predict(rows, self._threads()))

    def _levels(self, model: _core.Model, rows: Any, labels: Any) -> NDArray[np.int32]:
        return np.column_stack(model.levels_of(rows, labels, self._threads()))

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        super()._finish(fit, rows, stacklevel + 1)
        self.levels_ = self._levels(self._model, native(rows), self.labels_)
        if self.finding_ == "no_clusters":
            message = f"no clear clusters; the data was cut into {self.n_clusters_} parts anyway"
            warnings.warn(message, UserWarning, stacklevel=stacklevel)

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        if model.finding is not None:
            self.finding_, self.reason_ = model.finding
