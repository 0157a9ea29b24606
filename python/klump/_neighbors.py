"""The behaviour of the estimators that are built on neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from klump import _core
from klump._arrays import contiguous
from klump._base import Estimator, Fit
from klump._settings import encoded, threads_of


def check_metric(estimator: Any) -> None:
    """Refuses scikit-learn's ways to ask for a metric that klump lacks, other than by name."""
    metric = getattr(estimator, "metric", "euclidean")
    if not isinstance(metric, str):
        raise ValueError(f'metric must be a name, not {metric!r}; or pass "precomputed" distances')
    extra = dict(getattr(estimator, "metric_params", None) or {})
    power = extra.pop("p", getattr(estimator, "p", None))
    if extra or power not in (None, 2) and metric in ("minkowski", "euclidean"):
        given = f"metric_params={extra!r}" if extra else f"the Minkowski metric with p={power!r}"
        raise ValueError(f'{given} is not supported; pass "precomputed" distances instead')


class NeighborEstimator(Estimator):
    """Its model holds the distinct rows, and gives a new row the cluster of the nearest."""

    _keeps_none = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        measures = getattr(self, "metric", None), getattr(self, "affinity", None)
        is_given = any(str(measure).startswith("precomputed") for measure in measures)
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_given
        return tags

    def _threads(self) -> int | None:
        return super()._threads() or threads_of(getattr(self, "n_jobs", None), "n_jobs")

    def _params(self) -> dict[str, Any]:
        check_metric(self)
        return super()._params()


class UnweightedEstimator(NeighborEstimator):
    """Takes no row weights."""

    def fit(self, X: Any, y: object = None) -> UnweightedEstimator:  # type: ignore[override]
        """Cluster the rows of X, which is never modified."""
        return super().fit(X)

    def fit_predict(self, X: Any, y: object = None) -> NDArray[np.int32]:  # type: ignore[override]
        """Cluster the rows of X and return their labels."""
        return self.fit(X).labels_


class DBSCANEstimator(NeighborEstimator):
    """Adds the core rows.

    Attributes
    ----------
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The core rows.
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of them, which a loaded model lacks.
    eps_ : float
        The `eps` that was used.
    """

    core_sample_indices_: NDArray[np.int64]

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        super()._finish(fit, rows, stacklevel + 1)
        cores = self.core_sample_indices_
        self.components_ = rows.take(cores, axis=0) if isinstance(rows, np.ndarray) else rows[cores]


class HDBSCANEstimator(NeighborEstimator):
    """Adds other cuts of the hierarchy.

    Attributes
    ----------
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 for noise to 1.
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The hierarchy under mutual reachability, as SciPy's linkage matrix.
    min_cluster_size_, min_samples_ : float
        The values that were used.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        What `store_centers` asks for, weighted by `probabilities_`.
    """

    _results = (*Estimator._results, "centroids_", "medoids_")

    probabilities_: NDArray[np.float64]

    def cut(self, min_cluster_size: int | None = None, **params: Any) -> NDArray[np.int32]:
        """The labels under another least size or other `cluster_selection_*`, without a new fit."""
        if fixed := params.keys() & {"min_samples", "metric", "alpha"}:
            raise ValueError(f"another {fixed.pop()} needs a new fit")
        size = {} if min_cluster_size is None else {"min_cluster_size": min_cluster_size}
        return self._current_model().cut_by_density(encoded(self._params() | size | params))

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Any:
        """The core rows' labels under DBSCAN with this `eps`. Smaller clusters are noise."""
        labels = self._current_model().cut(None, cut_distance)
        return np.where(np.bincount(labels)[labels] >= min_cluster_size, labels, -1)

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        if self.store_centers not in (None, "centroid", "medoid", "both"):
            raise ValueError(
                f'store_centers must be "centroid", "medoid" or "both", not {self.store_centers!r}'
            )
        if self.store_centers and (
            self.metric == "precomputed" or not isinstance(rows, np.ndarray)
        ):
            raise ValueError("store_centers needs dense rows, and not precomputed distances")
        fit = super()._fit_rows(rows, weights)
        if self.store_centers:
            shares = dict(fit[4])["probabilities"] * (1 if weights is None else weights)
            members = [np.flatnonzero(fit[1] == label) for label in range(fit[0].shape[0])]
            for name, center in ("centroid", self._centroid), ("medoid", self._medoid):
                if self.store_centers in (name, "both"):
                    centers = [center(rows[own], shares[own]) for own in members]
                    setattr(self, f"{name}s_", np.reshape(centers, (-1, rows.shape[1])))
        return fit

    def _centroid(self, rows: NDArray[Any], shares: NDArray[np.float64]) -> Any:
        return np.average(rows.astype(np.float64), axis=0, weights=shares)

    def _medoid(self, rows: NDArray[Any], shares: NDArray[np.float64]) -> Any:
        from sklearn.metrics import pairwise_distances_chunked

        costs = pairwise_distances_chunked(
            rows, reduce_func=lambda part, _: part @ shares, metric=self.metric, working_memory=64
        )
        return rows[np.argmin(np.concatenate(list(costs)))]


class OPTICSEstimator(UnweightedEstimator):
    """Adds the order.

    Attributes
    ----------
    ordering_ : ndarray of shape (n_samples,)
        The rows in their order, which starts at the densest.
    reachability_, core_distances_, predecessor_ : ndarray of shape (n_samples,)
        By row: the distance at which it was reached, its core distance, and the row that it was
        reached from, or -1. A loaded model lacks them.
    cluster_hierarchy_ : ndarray of shape (n_valleys, 2)
        For "xi", the first and last place of each valley in the order, inner ones first.
    """

    predecessor_: NDArray[Any]

    def _params(self) -> dict[str, Any]:
        params = super()._params()
        return params | {name: None for name in ("max_eps", "eps") if params[name] == np.inf}

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        super()._finish(fit, rows, stacklevel + 1)
        self.predecessor_ = self.predecessor_.astype(np.int64)


class MeanShiftEstimator(NeighborEstimator):
    """Starts from given seeds.

    Attributes
    ----------
    bandwidth_ : float
        The bandwidth that was used.
    """

    seeds: ArrayLike | None

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        seeds = None if self.seeds is None else contiguous(np.asarray(self.seeds), np.float64)
        if seeds is not None and seeds.shape[1:] != rows.shape[1:]:
            raise ValueError(f"seeds must have {rows.shape[1]} columns, not shape {seeds.shape}")
        return _core.fit(self._task(rows, weights), seeds)


class AgglomerativeEstimator(NeighborEstimator):
    """Adds other cuts of the hierarchy.

    Attributes
    ----------
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The hierarchy as SciPy's linkage matrix, which its `dendrogram` draws.
    children_ : ndarray of shape (n_samples - 1, 2)
        The nodes of each merge. Rows come first, and merge i makes node n_samples + i.
    distances_ : ndarray of shape (n_samples - 1,)
        The height of each merge.
    n_leaves_, n_connected_components_ : int
        The number of rows, and one.
    """

    _results = (
        *Estimator._results,
        "children_",
        "distances_",
        "n_leaves_",
        "n_connected_components_",
    )

    linkage_: NDArray[np.float64]

    def cut(
        self, n_clusters: int | None = None, *, distance_threshold: float | None = None
    ) -> NDArray[np.int32]:
        """The labels for another number of clusters or threshold, without a new fit."""
        return self._current_model().cut(n_clusters, distance_threshold)

    def _params(self) -> dict[str, Any]:
        if self.connectivity is not None:
            raise ValueError("connectivity is not supported; leave it out, or see SpanningTreeCut")
        return super()._params()

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        self.children_, self.distances_ = self.linkage_[:, :2].astype(np.intp), self.linkage_[:, 2]
        self.n_leaves_, self.n_connected_components_ = len(self.linkage_) + 1, 1


class SpectralEstimator(UnweightedEstimator):
    """Adds scikit-learn's `affinity_matrix_`.

    Attributes
    ----------
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
        The weights of the links. They are computed when asked for, and are not in a saved model.
    """

    _results = (*Estimator._results, "_training_rows")

    @property
    def affinity_matrix_(self) -> Any:
        """The weights of the links."""
        from sklearn.metrics import pairwise_distances

        from klump._nearest import NearestNeighbors

        check_is_fitted(self)
        if not hasattr(self, "_training_rows"):
            raise AttributeError("a loaded model has no affinity_matrix_")
        rows = self._training_rows
        if self.affinity == "precomputed":
            return rows
        if self.affinity == "rbf":
            return np.exp(-self.gamma * pairwise_distances(rows, metric=self.metric) ** 2)
        metric = "precomputed" if self._model.is_precomputed else self.metric
        count = min(self.n_neighbors, rows.shape[0])
        links = NearestNeighbors(count, metric).fit(rows).kneighbors_graph(rows)
        return (links + links.T) / 2

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        super()._finish(fit, rows, stacklevel + 1)
        self._training_rows = rows
