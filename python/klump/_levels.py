"""The behaviour of estimators whose clusters are one of several nested levels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._base import Estimator, Fit
from klump._centers import CenterEstimator
from klump._input import native


class LevelsEstimator(Estimator):
    """Labels rows at every level.

    Attributes
    ----------
    levels_ : ndarray of shape (n_samples, n_levels)
        The group of each row at every level, from the coarsest. One column is `labels_`.
    """

    _results = (*Estimator._results, "levels_")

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


class BisectingEstimator(CenterEstimator, LevelsEstimator):
    """Each row joins its nearest centre, whose place in the tree gives its levels."""

    _results = (*CenterEstimator._results, "levels_")
