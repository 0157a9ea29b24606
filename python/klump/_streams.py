"""The behaviour of estimators that learn from one batch after another."""

from __future__ import annotations

import copy
import warnings
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from klump import _core
from klump._centers import CenterEstimator
from klump._input import native, times_of, weights_of
from klump._settings import seed_of, threads_of

if TYPE_CHECKING:
    from klump._estimators import KMeans

Self = TypeVar("Self", bound="StreamEstimator")
Streaming = TypeVar("Streaming", bound="StreamingEstimator")

# What `fit` knows of its rows, and the next batch makes untrue.
_OF_ONE_FIT = ("_model", "labels_", "inertia_", "n_iter_", "converged_")


class StreamEstimator(CenterEstimator):
    """The model is worked out when it is read, and kept until more rows come.

    Attributes
    ----------
    n_samples_seen_ : int
        The rows taken so far, but for those of no weight.
    """

    _results = (*CenterEstimator._results, "_stream", "_is_open")

    feature_names_in_: NDArray[np.object_]

    _stream: _core.Stream | None = None
    # Whether the stream has the present parameters, which it is told only when it takes rows.
    _is_configured = False
    _has_threads = False
    # Whether plain arrays can go straight to the stream.
    _is_open = False

    def fit(
        self: Self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Self:
        """Start a new stream with the rows of X, and label them."""
        with self._draft() as new:
            new._fit_stream(X, sample_weight, times)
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
        if isinstance(X, list | tuple) and not X:
            return self
        with self._draft() as new:
            rows = new._next_rows(X)
            new._configured().insert(*_batch(rows, sample_weight, times))
            new._went_on(rows)
        return self

    def save(self, path: str | PathLike[str], *, resumable: bool = True) -> None:
        """Write the whole state. `klump.load` resumes it, and `klump predict` labels with it.

        The state holds training rows as they came. With `resumable=False` the file has only what
        labelling needs: the centres, and for `Birch` the subclusters, which may be single rows.
        """
        if self._stream is None or not resumable:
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
        if name in self._native_params:
            self.__dict__.update(_is_configured=False, _is_open=False)
        elif name in ("n_threads", "compute_labels"):
            self.__dict__.update(_has_threads=False, _is_open=False)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        # A copy gets its own stream, which has yet to be told the number of threads.
        own = {"_stream": copy.copy(self._stream), "_has_threads": False, "_is_open": False}
        return super().__getstate__() | own

    def _fit_stream(self, X: Any, sample_weight: ArrayLike | None, times: ArrayLike | None) -> None:
        rows, stream = self._start(X), self._live()
        fit = stream.fit(*_batch(rows, sample_weight, times))
        stream.remember(fit[0])
        self._finish(fit, rows, stacklevel=4)

    def _start(self, X: Any) -> Any:
        rows = self._first_rows(X)
        self._open_stream(rows.shape[1], self._column_names())
        return rows

    def _open_stream(self, n_features: int, columns: list[str] | None) -> None:
        params, seed = self._params_json(), seed_of(self.random_state)
        self._stream = _core.Stream.start(self._method, params, n_features, columns, seed)
        self.n_features_in_, self._is_configured, self._has_threads = n_features, True, False

    def _next_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            return self._start(X)
        if self._stream is None:
            raise ValueError("this model was saved without its stream, so it cannot take more rows")
        return self._new_rows(X, min_rows=0)

    def _live(self) -> _core.Stream:
        """The stream as it is, to read from."""
        if self._stream is None:
            super()._current_model()
            raise AttributeError("this model was saved without its stream")
        if not self._has_threads:
            self._stream.set_threads(threads_of(self.n_threads))
            self._has_threads = True
        return self._stream

    def _configured(self) -> _core.Stream:
        """The stream under the present parameters, to add to."""
        stream = self._live()
        if not self._is_configured:
            stream.configure(self._params_json())
            self._is_configured = True
        return stream

    def _went_on(self, rows: Any) -> None:
        self._forget(_OF_ONE_FIT)
        self._is_open = not hasattr(self, "feature_names_in_")

    def _adopt(self, model: Any, dtype: Any) -> None:
        self.n_features_in_, self._centers = model.shape[1], None
        if isinstance(model, _core.Stream):
            self._stream = model
            return
        if self._stream is None:
            self._model = model
        self._adopt_training(model)

    def _current_model(self) -> _core.Model:
        if self._stream is None:
            return super()._current_model()
        model, message = self._live().model()
        if message:
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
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
        with self._draft() as new:
            if not new.__sklearn_is_fitted__():
                new._open_stream(other.n_features_in_, other._column_names())
                if hasattr(other, "feature_names_in_"):
                    new.feature_names_in_ = other.feature_names_in_
            new._configured().merge(other._live())
            new._went_on(None)
        return self

    def refresh(self: Streaming) -> Streaming:
        """Solve afresh and at length on the whole summary, as for a final answer."""
        with self._draft() as new:
            new._configured().refresh()
            new._went_on(None)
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
        return self._as_kmeans(self._live().model_within(horizon), np.float64)

    @property
    def cluster_weights_(self) -> NDArray[np.float64]:
        return np.asarray(self._detail("cluster_weights"))


def _batch(
    rows: Any, sample_weight: ArrayLike | None, times: ArrayLike | None
) -> tuple[Any, NDArray[np.float64] | None, NDArray[np.float64] | None]:
    return native(rows), weights_of(sample_weight, rows.shape[0]), times_of(times, rows.shape[0])
