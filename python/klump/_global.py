"""The behaviour of GlobalKMeans."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from klump._centers import CenterEstimator

if TYPE_CHECKING:
    from klump._estimators import KMeans


class PathEstimator(CenterEstimator):
    """Keeps the solution for every smaller number of clusters.

    Attributes
    ----------
    path_inertia_ : ndarray of shape (n_clusters,)
        The inertia with 1, 2, ... clusters.
    """

    path_inertia_: NDArray[np.float64]

    def solution(self, n_clusters: int) -> KMeans:
        """The centres that the run had for this many clusters, as a fitted KMeans."""
        kmeans = self._as_kmeans(self._current_model().global_solution(n_clusters), self._dtype)
        kmeans.inertia_ = float(self.path_inertia_[n_clusters - 1])
        return kmeans
