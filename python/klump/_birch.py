"""The behaviour of Birch, which is that of scikit-learn's."""

from __future__ import annotations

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

    # The last batch, until its labels are asked for; and a given clusterer's labels for one model.
    _unlabelled: Any = None
    _relabelled: tuple[_core.Model, NDArray[Any]] | None = None

    def fit(  # type: ignore[override]
        self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Build a new tree from the rows of X."""
        self._unlabelled = None
        if not self._has_clusterer():
            super().fit(X, sample_weight=sample_weight)
            if not self.compute_labels:
                del self.labels_
            return self
        self._stream = None
        self.__dict__.pop("_model", None)
        self.partial_fit(X, sample_weight=sample_weight)._current_model()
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
        if X is None:
            self._current_model()
            return self
        return super().partial_fit(X, sample_weight=sample_weight)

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
        if self._has_clusterer():
            raise ValueError("a file holds no code, so not the clusterer in n_clusters; pickle it")
        super().save(path, resumable=resumable)

    @property
    def subcluster_centers_(self) -> NDArray[np.float64]:
        return np.asarray(self._detail("prototypes"))

    @property
    def subcluster_labels_(self) -> NDArray[Any]:
        if not self._has_clusterer():
            return np.asarray(self._detail("prototype_labels"))
        model = self._current_model()
        if self._relabelled is None or self._relabelled[0] is not model:
            self._relabelled = model, clone(self.n_clusters).fit_predict(self.subcluster_centers_)
        return self._relabelled[1]

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def __getattr__(self, name: str) -> Any:
        # Joining the subclusters after every batch would cost far more than taking its rows.
        if name == "labels_" and self._can_label():
            return self._labels_of(self._current_model(), self._unlabelled)
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the labels of the last batch, and not its rows.
        labels = {"labels_": self.labels_} if self._can_label() else {}
        return super().__getstate__() | labels | {"_unlabelled": None}

    def _can_label(self) -> bool:
        if self._unlabelled is None:
            return False
        return bool(self.n_samples_seen_ >= (self._params()["n_clusters"] or 1))

    def _labels_of(self, model: _core.Model, rows: Any) -> NDArray[Any]:
        labels = model.predict(native(rows), threads_of(self.n_threads))
        return self.subcluster_labels_[labels] if self._has_clusterer() else labels

    def _went_on(self, rows: Any) -> None:
        super()._went_on(rows)
        if self.compute_labels:
            self._unlabelled, self._is_open = rows.copy() if rows.shape[0] else None, False

    def _has_clusterer(self) -> bool:
        return hasattr(self.n_clusters, "fit_predict")

    def _params(self) -> dict[str, Any]:
        return super()._params() | ({"n_clusters": None} if self._has_clusterer() else {})
