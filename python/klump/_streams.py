"""The behaviour of estimators that learn from one batch after another."""

from __future__ import annotations

import copy
import warnings
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from klump import _core
from klump._arrays import contiguous
from klump._centers import CenterEstimator
from klump._input import checked, is_borrowable, native, seed_of, threads_of, weights_of

if TYPE_CHECKING:
    from klump._estimators import KMeans

Self = TypeVar("Self", bound="StreamEstimator")
Streaming = TypeVar("Streaming", bound="StreamingEstimator")
Tree = TypeVar("Tree", bound="BirchEstimator")

# What `fit` knows of its rows, and the next batch makes untrue.
_OF_ONE_FIT = ("_model", "labels_", "inertia_", "n_iter_", "converged_")


class StreamEstimator(CenterEstimator):
    """The model is worked out when it is read, and kept until more rows come.

    Attributes
    ----------
    n_samples_seen_ : int
        The rows taken so far, but for those of no weight.
    """

    feature_names_in_: NDArray[np.object_]

    _stream: _core.Stream | None = None
    # Whether the stream has the present parameters; and whether plain arrays can go straight to it.
    _is_configured = False
    _is_open = False

    def fit(
        self: Self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Self:
        """Start a new stream with the rows of X, and label them."""
        rows, stream = self._start(X)
        fit = stream.fit(*_batch(rows, sample_weight, times))
        stream.remember(fit[0])
        self._stream = stream
        self._finish(fit, rows)
        return self

    def partial_fit(
        self: Self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Self:
        """Take any number of rows. A faulty batch is refused whole, and changes nothing.

        `times` has one number for each row, or one for all; dates count in seconds.
        """
        stream = self._stream
        if self._is_open and stream:
            if type(X) is list:
                with suppress(TypeError, ValueError):
                    X = np.array(X, np.float64) if X else X
            if stream.push(X, sample_weight, times):
                return self
        if stream is None and self.__sklearn_is_fitted__():
            raise ValueError("this model was saved without its stream, so it cannot take more rows")
        if isinstance(X, list | tuple) and not X:
            return self
        if stream is None:
            rows, stream = self._start(X)
        elif self._is_open and is_borrowable(X) and X.shape[1] == self.n_features_in_:
            rows = X
        else:
            rows, stream = checked(X, self, min_rows=0), self._live()
            validate_data(self, X, reset=False, skip_check_array=True)
        stream.insert(*_batch(rows, sample_weight, times))
        self._stream = stream
        self._went_on(rows)
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole state. `klump.load` resumes it, and `klump predict` labels with it."""
        if self._stream is None:
            super().save(path)
        else:
            self._live().save(path)

    @property  # type: ignore[misc]
    def cluster_centers_(self) -> NDArray[np.floating[Any]]:
        """The centres of all rows so far, one to a row."""
        centers = self._current_model().centers()
        centers.setflags(write=False)
        return centers

    @property
    def n_clusters_(self) -> int:  # type: ignore[override]
        return self._current_model().shape[0]

    @property
    def n_samples_seen_(self) -> int:
        return self._live().shape[0]

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_is_fitted__(self) -> bool:
        return self._stream is not None or hasattr(self, "_model")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._native_params or name == "n_threads":
            self.__dict__.update(_is_configured=False, _is_open=False)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        # A copy gets its own stream, which has yet to be told the number of threads.
        own = {"_stream": copy.copy(self._stream), "_is_configured": False, "_is_open": False}
        return {**super().__getstate__(), **own}

    def _start(self, X: Any) -> tuple[Any, _core.Stream]:
        self._stream, self._is_open = None, False
        rows = self._first_rows(X)
        params, seed = self._params_json(), seed_of(self.random_state)
        stream = _core.Stream.start(self._method, params, rows.shape[1], self._column_names(), seed)
        stream.configure(params, threads_of(self.n_threads))
        self.n_features_in_, self._is_configured = rows.shape[1], True
        return rows, stream

    def _live(self) -> _core.Stream:
        if self._stream is None:
            super()._current_model()
            raise AttributeError("this model was saved without its stream")
        if not self._is_configured:
            self._stream.configure(self._params_json(), threads_of(self.n_threads))
            self._is_configured = True
        return self._stream

    def _went_on(self, rows: Any) -> None:
        for name in _OF_ONE_FIT:
            self.__dict__.pop(name, None)
        self._is_open = not hasattr(self, "feature_names_in_")

    def _adopt(self, model: Any, dtype: Any) -> None:
        self.n_features_in_, self._centers = model.shape[1], None
        if isinstance(model, _core.Stream):
            self._stream = model
            return
        if self._stream is None:
            self._model = model
        if model.training is not None:
            self.inertia_, self.n_iter_ = model.training

    def _current_model(self) -> _core.Model:
        if self._stream is None:
            return super()._current_model()
        model, doubt = self._live().model()
        if doubt:
            warnings.warn(doubt, ConvergenceWarning, stacklevel=3)
        return model

    def _detail(self, name: str) -> Any:
        return dict(self._current_model().details())[name]


class StreamingEstimator(StreamEstimator):
    """Adds merging, and the bound.

    Attributes
    ----------
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of each cluster's rows, faded by any half-life.
    inertia_bound_ : float
        The inertia of all rows so far is no more than this.
    """

    def merge(self: Streaming, other: StreamingEstimator) -> Streaming:
        """Add all that another stream has seen, which is left as it is."""
        if not isinstance(other, StreamingEstimator):
            raise TypeError(f"only a StreamingKMeans can be merged, not {type(other).__name__}")
        if not other.__sklearn_is_fitted__():
            return self
        if not self.__sklearn_is_fitted__():
            stream = _core.Stream.start(
                self._method,
                self._params_json(),
                other.n_features_in_,
                other._column_names(),
                seed_of(self.random_state),
            )
            stream.merge(other._live())
            self._adopt(stream, np.float64)
            if hasattr(other, "feature_names_in_"):
                self.feature_names_in_ = other.feature_names_in_
        else:
            self._live().merge(other._live())
        self._live()
        self._went_on(None)
        return self

    def refresh(self: Streaming) -> Streaming:
        """Solve afresh and at length on the whole summary, as for a final answer."""
        self._live().refresh()
        self._went_on(None)
        return self

    @property
    def cluster_weights_(self) -> NDArray[np.float64]:
        return np.asarray(self._detail("cluster_weights"))

    @property
    def inertia_bound_(self) -> float:
        return float(self._detail("inertia_bound"))


class CluStreamEstimator(StreamEstimator):
    """Adds queries over a horizon.

    Attributes
    ----------
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of each cluster's rows.
    """

    def within(self, horizon: float) -> KMeans:
        """A fitted `KMeans`, with `cluster_weights_`, for the rows of the last `horizon`.

        That is in the units of the times that were given, or else in rows.
        """
        from klump._estimators import KMeans

        model = self._live().model_within(horizon)
        kmeans = KMeans(model.shape[0], n_threads=self.n_threads)
        kmeans._adopt(model, np.float64)
        if hasattr(self, "feature_names_in_"):
            kmeans.feature_names_in_ = self.feature_names_in_
        return kmeans

    @property
    def cluster_weights_(self) -> NDArray[np.float64]:
        return np.asarray(self._detail("cluster_weights"))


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
        self: Tree, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Tree:
        """Build a new tree from the rows of X."""
        self._unlabelled = None
        if self.compute_labels and not self._has_clusterer():
            return super().fit(X, sample_weight=sample_weight)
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
        self: Tree, X: Any = None, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Tree:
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

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole tree. `klump.load` resumes it, and `klump predict` labels with it."""
        if self._has_clusterer():
            raise ValueError("a file holds no code, so not the clusterer in n_clusters; pickle it")
        super().save(path)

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
        if name == "labels_" and self._unlabelled is not None:
            return self._labels_of(self._current_model(), self._unlabelled)
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the labels of the last batch, and not its rows.
        labels = {} if self._unlabelled is None else {"labels_": self.labels_, "_unlabelled": None}
        return super().__getstate__() | labels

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


def _batch(
    rows: Any, sample_weight: ArrayLike | None, times: ArrayLike | None
) -> tuple[Any, NDArray[np.float64] | None, NDArray[np.float64] | None]:
    return native(rows), weights_of(sample_weight, rows.shape[0]), _times_of(times, rows.shape[0])


def _times_of(times: Any, n_rows: int) -> NDArray[np.float64] | None:
    """One number for each row; dates become seconds since 1970."""
    if times is None:
        return None
    stamps = np.asarray(times)
    if stamps.dtype.kind == "M":
        stamps = (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif stamps.dtype.kind == "m":
        stamps = stamps / np.timedelta64(1, "s")
    elif stamps.dtype == object and all(hasattr(stamp, "timestamp") for stamp in stamps.flat):
        stamps = np.vectorize(lambda stamp: stamp.timestamp(), [float])(stamps)
    if stamps.ndim > 1:
        raise ValueError(f"times must have one dimension, not shape {stamps.shape}")
    return contiguous(np.full(n_rows, stamps) if stamps.ndim == 0 else stamps, np.float64)
