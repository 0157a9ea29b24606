"""The behaviour of estimators that give degrees of membership."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klump import _core
from klump._base import Estimator, Fit, NativeEstimator
from klump._input import checked, native
from klump._settings import threads_of


class SoftEstimator(NativeEstimator):
    """Each row belongs to every cluster to some degree."""

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """How far each row belongs to each cluster. A row's memberships sum to one."""
        model, rows = self._current_model(), self._new_rows(X)
        memberships = np.empty((rows.shape[0], model.shape[0]))
        model.memberships(native(rows), memberships, threads_of(self.n_threads))
        return memberships


class DescendingEstimator(Estimator):
    """Lowers an objective, from k-means or from given centres.

    Attributes
    ----------
    objective_ : float
        The objective at the end. It compares only between fits of equal parameters.
    """

    init: ArrayLike | None
    objective_: float

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        if self.init is None:
            return super()._fit_rows(rows, weights)
        if np.shape(self.init) != (self.n_clusters, rows.shape[1]):
            raise ValueError(
                f"init must hold {self.n_clusters} centres of {rows.shape[1]} features, "
                f"not shape {np.shape(self.init)}"
            )
        centers = checked(self.init).astype(np.float64, copy=False)
        return _core.fit(self._task(rows, weights), centers)


class FuzzyEstimator(SoftEstimator, DescendingEstimator):
    """Memberships fall as a power of the distance.

    Attributes
    ----------
    m_ : float
        The fuzzifier that was used.
    """

    m_: float


class EntropyEstimator(SoftEstimator, DescendingEstimator):
    """Memberships fall exponentially with the squared distance.

    Attributes
    ----------
    gamma_ : float
        The temperature that was used.
    """

    gamma_: float
