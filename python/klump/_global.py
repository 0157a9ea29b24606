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
        from klump._estimators import KMeans

        model = self._current_model().global_solution(n_clusters)
        kmeans = KMeans(n_clusters, n_threads=self.n_threads)
        kmeans._adopt(model, self._dtype)
        kmeans.inertia_ = float(self.path_inertia_[n_clusters - 1])
        if hasattr(self, "feature_names_in_"):
            kmeans.feature_names_in_ = self.feature_names_in_
        return kmeans
