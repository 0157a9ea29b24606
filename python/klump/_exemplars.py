"""The behaviour of estimators whose clusters gather around rows, and of their relatives.

The classes differ mostly in their attributes, which are the details of the native model.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from klump._base import DensityMixin, Estimator, Fit
from klump._centers import CenterEstimator


class PairwiseEstimator(Estimator):
    """Takes points or, if a parameter says so, a matrix that relates each row to each other."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        measure = getattr(self, "metric", None) or getattr(self, "affinity", None)
        tags.input_tags.pairwise = measure == "precomputed"
        return tags


class AffinityEstimator(PairwiseEstimator):
    """Adds scikit-learn's `affinity_matrix_`.

    Attributes
    ----------
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The row of each cluster's exemplar. They ascend, which numbers the clusters.
    affinity_matrix_ : ndarray of shape (n_samples, n_samples)
        The similarities. They are computed when asked for, and are not in a saved model.
    net_similarity_ : float
        The objective: the exemplars' preferences, plus the similarities of the other rows to them.
    preference_ : float
        The preference that was used, unless each row had its own.
    damping_ : float
        The damping at the end.
    """

    _training_rows: Any
    # Those of the fit, if each row had its own.
    _preferences: Any = None

    @property
    def affinity_matrix_(self) -> Any:
        """The similarities, with the preferences on the diagonal unless they are sparse."""
        check_is_fitted(self)
        if not hasattr(self, "_training_rows"):
            raise AttributeError("a loaded model has no affinity_matrix_")
        rows = self._training_rows
        if not self._model.is_precomputed:
            matrix = -euclidean_distances(rows, squared=True)
        elif isinstance(rows, np.ndarray):
            matrix = rows.astype(np.float64)
        else:
            return rows
        given = self.preference if self._preferences is None else self._preferences
        np.fill_diagonal(matrix, getattr(self, "preference_", given))
        return matrix

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        fit = super()._fit_rows(rows, weights)
        self._training_rows = rows if fit[0].is_precomputed else rows.copy()
        self._preferences = np.array(self.preference) if np.ndim(self.preference) else None
        return fit

    def _params(self) -> dict[str, Any]:
        params = super()._params()
        if np.ndim(params["preference"]) > 0:
            params["preference"] = np.ravel(params["preference"])
        return params


class HierarchyEstimator(Estimator):
    """Clusters of several exemplars.

    Attributes
    ----------
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The row of each cluster's super-exemplar, which is its centre.
    exemplar_indices_, exemplar_labels_ : ndarray of shape (n_exemplars,)
        The row of each exemplar, and its cluster.
    prototypes_, prototype_labels_ : ndarray
        The points whose clusters rows join, and those clusters: MEAP's exemplars, or FRSMEAP's
        reduced set. MEAP's inertia is measured to them, and FRSMEAP's to the centres.
    net_similarity_ : float
        MEAP's objective.
    reduced_indices_ : ndarray
        The rows of FRSMEAP's reduced set.
    bandwidth_ : float
        FRSMEAP's bandwidth, if the rows had to be condensed.
    """


class DensityEstimator(DensityMixin, Estimator):
    """A reduced set, as a condenser and as a density.

    Attributes
    ----------
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The rows of the reduced set, whose values are `cluster_centers_`.
    weights_ : ndarray of shape (n_clusters,)
        The weight of each one's Gaussian. They add up to one.
    bandwidth_ : float
        The standard deviation of the Gaussians.
    objective_ : float
        The value of the quadratic programme.
    """

    def score(self, X: Any, y: object = None) -> float:
        """The summed log density of the rows, as in scikit-learn's `KernelDensity`."""
        return float(self.score_samples(X).sum())


class FixedCenterEstimator(PairwiseEstimator, CenterEstimator):
    """Transforms and scores, but its centres cannot be edited, since its details describe them."""

    cluster_centers_ = Estimator.cluster_centers_  # type: ignore[override]
    _current_model = Estimator._current_model


class MedoidsEstimator(FixedCenterEstimator):
    """k-medoids.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The row of each cluster's medoid.
    cost_ : float
        The objective: the weighted sum of distances from all rows to their medoids.
    """

    def _params(self) -> dict[str, Any]:
        if not isinstance(self.init, str):
            raise ValueError('init must be "k-medoids++" or "random"; given medoids are not taken')
        return super()._params()


class MediansEstimator(FixedCenterEstimator):
    """k-medians.

    Attributes
    ----------
    cost_ : float
        The objective: the weighted sum of Manhattan distances from all rows to their centres.
    """


class RadiusEstimator(FixedCenterEstimator):
    """k-center.

    Attributes
    ----------
    cluster_centers_indices_ : ndarray of shape (n_clusters,)
        The row at the centre of each cluster.
    radius_ : float
        The objective: the largest distance from a row to its centre.
    """
