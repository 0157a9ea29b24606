"""The behaviour of Birch, which is that of scikit-learn's."""

from __future__ import annotations

import copy
import json
from contextlib import suppress
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from klump import _core
from klump._input import native
from klump._settings import threads_of
from klump._streams import StreamEstimator

Self = TypeVar("Self", bound="BirchEstimator")


class BirchEstimator(StreamEstimator):
    """Adds what scikit-learn's Birch has.

    Attributes
    ----------
    subcluster_centers_ : ndarray of shape (n_subclusters, n_features)
        The mean of each subcluster.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        The cluster of each subcluster.
    """

    _results = (*StreamEstimator._results, "_unlabelled", "_relabelled")

    # The last batch, until its labels are asked for.
    _unlabelled: Any = None
    # The clusterer that `n_clusters` was when rows last came, and its labels for one model.
    _clusterer: Any = None
    _relabelled: tuple[_core.Model, NDArray[np.int32]] | None = None

    def fit(  # type: ignore[override]
        self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Build a new tree from the rows of X."""
        with self._draft() as new:
            new._fit_stream(X, sample_weight, None)
            new._note_clusterer()
            new.labels_ = new._joined(new._current_model(), new.labels_)
            if not self.compute_labels:
                del new.labels_
        return self

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Cluster the rows of X and return their labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def partial_fit(  # type: ignore[override]
        self: Self, X: Any = None, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows to the tree. Without any, only join the subclusters, as after `set_params`."""
        if X is not None:
            return super().partial_fit(X, sample_weight=sample_weight)
        with self._draft() as new:
            if new._stream is not None:
                new._configured()
                new._note_clusterer()
            new._subcluster_labels(new._current_model())
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The cluster of the nearest subcluster."""
        return self._labels_of(self._current_model(), self._new_rows(X))

    def transform(self, X: Any) -> Any:
        """The distance from each row to each subcluster."""
        model = _core.Model.from_centers("kmeans", "{}", self.subcluster_centers_, None)
        return self._distances(model, X)

    def save(self, path: str | PathLike[str], *, resumable: bool = True) -> None:
        """Write the whole tree. `klump.load` resumes it, and `klump predict` labels with it.

        With `resumable=False` the file has only the centres and subclusters. In either file, a
        subcluster of one row is that row as it came.
        """
        if self._clusterer is not None:
            raise ValueError("a file holds no code, so not the clusterer in n_clusters; pickle it")
        super().save(path, resumable=resumable)

    @property
    def subcluster_centers_(self) -> NDArray[np.float64]:
        return _subclusters(self._current_model())

    @property
    def subcluster_labels_(self) -> NDArray[Any]:
        return self._subcluster_labels(self._current_model())

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def __getattr__(self, name: str) -> Any:
        # Joining the subclusters after every batch would cost far more than taking its rows.
        if name == "labels_" and self._can_label():
            return self._labels_of(self._current_model(), self._unlabelled)
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        labels = {}
        # A clusterer refuses too few subclusters, and the tree must be pickled all the same.
        with suppress(ValueError):
            if self._clusterer is not None:
                # It may be unseeded, so the copy must not run it for itself.
                self._subcluster_labels(self._current_model())
            # A pickle holds the labels of the last batch, and not its rows.
            labels = {"labels_": self.labels_} if self._can_label() else {}
        return super().__getstate__() | labels | {"_unlabelled": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Earlier releases kept the clusterer only in `n_clusters`.
        if "_clusterer" not in state and self._stream is not None and self._has_clusterer():
            self._clusterer = self.n_clusters

    def _can_label(self) -> bool:
        if self._unlabelled is None:
            return False
        n_clusters = json.loads(self._live().header())["params"]["n_clusters"]
        return bool(self.n_samples_seen_ >= (n_clusters or 1))

    def _labels_of(self, model: _core.Model, rows: Any) -> NDArray[np.int32]:
        return self._joined(model, model.predict(native(rows), threads_of(self.n_threads)))

    def _joined(self, model: _core.Model, labels: NDArray[np.int32]) -> NDArray[np.int32]:
        """Under a clusterer, the model's own labels are subclusters."""
        return labels if self._clusterer is None else self._subcluster_labels(model)[labels]

    def _subcluster_labels(self, model: _core.Model) -> NDArray[Any]:
        if self._clusterer is None:
            return dict(model.details())["prototype_labels"]
        known = self._relabelled
        if known is not None and known[0] is model:
            return known[1]
        centers = _subclusters(model)
        # A copy has an equal model of its own.
        if known is not None and np.array_equal(_subclusters(known[0]), centers):
            labels = known[1]
        else:
            labels = np.asarray(clone(self._clusterer).fit_predict(centers), np.int32)
        self._relabelled = model, labels
        return labels

    def _configured(self) -> _core.Stream:
        if not self._is_configured:
            # New parameters change the clusters, which a refused batch must not.
            self._stream, self._has_threads = copy.copy(self._stream), False
        return super()._configured()

    def _went_on(self, rows: Any) -> None:
        super()._went_on(rows)
        if rows.shape[0] or self._clusterer is None or not self._has_clusterer():
            self._note_clusterer()
        self._unlabelled = rows.copy() if self.compute_labels and rows.shape[0] else None
        if self.compute_labels or self._clusterer is not None:
            self._is_open = False

    def _note_clusterer(self) -> None:
        self._clusterer = clone(self.n_clusters) if self._has_clusterer() else None
        self._relabelled = None

    def _has_clusterer(self) -> bool:
        return hasattr(self.n_clusters, "fit_predict")

    def _params(self) -> dict[str, Any]:
        return super()._params() | ({"n_clusters": None} if self._has_clusterer() else {})


def _subclusters(model: _core.Model) -> NDArray[np.float64]:
    return dict(model.details())["prototypes"]
