"""The behaviour that every estimator shares."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from klump import _core
from klump._input import checked, is_borrowable, native, weights_of
from klump._settings import encoded, seed_of, threads_of

if TYPE_CHECKING:
    from klump._estimators import KMeans

Self = TypeVar("Self", bound="NativeEstimator")
# The model, the labels, whether it converged, the warnings, and any other values of the rows.
Fit: TypeAlias = "_core.Fitted"

if sys.platform != "win32":
    os.register_at_fork(
        before=_core.before_fork,
        after_in_parent=_core.after_fork_in_parent,
        after_in_child=_core.after_fork_in_child,
    )


class NativeEstimator(BaseEstimator):
    """Subclasses are generated from the catalogue, and add only their parameters.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, largest cluster first unless they were given.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise if the method has any.
    inertia_ : float
        The weighted sum of squared distances from all rows to their clusters.
    n_iter_ : int
        The iterations that were run.
    converged_ : bool
        Whether more iterations would change little or nothing.
    n_clusters_ : int
        The number of clusters.
    """

    _method: ClassVar[str]
    _native_params: ClassVar[tuple[str, ...]]
    _takes_sparse: ClassVar[bool]
    # Whether None is a choice for any parameter, and not only for `n_clusters`.
    _keeps_none: ClassVar[bool] = False

    # What a fit sets, beside the model's details and the values of the rows.
    _results: ClassVar[tuple[str, ...]] = (
        *("labels_", "inertia_", "n_iter_", "converged_", "n_clusters_"),
        *("n_features_in_", "feature_names_in_", "_model", "_dtype", "_centers"),
    )

    _centers: NDArray[np.floating[Any]] | None
    _row_values: tuple[str, ...] = ()

    labels_: NDArray[np.int32]
    inertia_: float
    n_iter_: int
    converged_: bool
    n_clusters_: int
    n_features_in_: int

    def fit(self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which is never modified."""
        with self._draft() as new:
            rows = new._first_rows(X)
            new._finish(new._fit_rows(rows, weights_of(sample_weight, rows.shape[0])), rows)
        return self

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Cluster the rows of X and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The cluster of each row, the lowest on a tie."""
        return self._current_model().predict(native(self._new_rows(X)), self._threads())

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, which `klump.load` and the command line can open."""
        self._current_model().save(path)

    def to_sql(self, dialect: str, table: str, *, column: str = "cluster") -> str:
        """A query that gives the labels of `predict`, after a fit on named columns.

        See `Pipeline.to_sql`. It needs a method that labels a row by its nearest centre.
        """
        return _core.Pipeline.of(self._current_model()).to_sql(dialect, table, False, column)

    @property
    def cluster_centers_(self) -> NDArray[np.floating[Any]]:
        """The centres, one to a row."""
        check_is_fitted(self)
        if not self._model.has_centers:
            raise AttributeError(f"this {type(self).__name__} has no cluster_centers_")
        if self._centers is None:
            self._centers = self._model.centers().astype(self._dtype, copy=False)
        # Each time, since a copy or a pickle loses the flag.
        self._centers.flags.writeable = False
        return self._centers

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_locks", None)
        return state

    @contextmanager
    def _draft(self: Self) -> Iterator[Self]:
        """A shallow copy to work on, whose changes are taken over if the block succeeds.

        Threads take turns. Until the end, those that only read see the estimator as it was.
        """
        state = self.__dict__
        # By process, since a forked child inherits a lock but not the thread that holds it.
        with state.setdefault("_locks", {}).setdefault(os.getpid(), threading.RLock()):
            before, draft = state.copy(), object.__new__(type(self))
            after = draft.__dict__
            after.update(before)
            yield draft
            # Results go together, since a reader may have cached one of the last fit meanwhile.
            kept = {name for name in before.keys() & after.keys() if before[name] is after[name]}
            kept.difference_update(self._results)
            state.update({name: value for name, value in after.items() if name not in kept})
            for name in before.keys() - after.keys():
                state.pop(name, None)

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _first_rows(self, X: Any) -> Any:
        """Forgets any earlier fit, but nothing that a subclass set, and notes the columns of X."""
        # Rust refuses too few rows, and names both numbers.
        rows = checked(X, self, min_rows=0)
        details = [name for name, _ in self._model.details()] if hasattr(self, "_model") else []
        self._forget([*self._results, *(f"{name}_" for name in (*details, *self._row_values))])
        if rows is not X:
            validate_data(self, X, skip_check_array=True)
        return rows

    def _fit_rows(self, rows: Any, weights: Any) -> Fit:
        return _core.fit(self._task(rows, weights), None)

    def _task(self, rows: Any, weights: Any, **overrides: Any) -> _core.Task:
        return {
            "method": self._method,
            "params": self._params_json(**overrides),
            "matrix": native(rows),
            "weights": weights,
            "columns": self._column_names(),
            "seed": seed_of(self.random_state),
            "threads": self._threads(),
            "verbose": bool(self.verbose),
        }

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        model, self.labels_, self.converged_, messages, row_values = fit
        for name, values in row_values:
            setattr(self, f"{name}_", values)
        self._row_values = tuple(name for name, _ in row_values)
        self._adopt(model, np.float32 if rows.dtype == np.float32 else np.float64)
        for message in messages:
            warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        """Takes over a fitted or loaded model. Each of its details becomes an attribute."""
        self._model, self._dtype = model, dtype
        self._centers = None
        self.n_clusters_, self.n_features_in_ = model.shape
        self._adopt_training(model)
        for name, array in model.details():
            setattr(self, f"{name}_", array if array.ndim else array.item())

    def _adopt_training(self, model: _core.Model) -> None:
        if model.training is not None:
            inertia, self.n_iter_ = model.training
            if inertia is not None:
                self.inertia_ = inertia

    def _current_model(self) -> _core.Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model

    def _new_rows(self, X: Any, min_rows: int = 1) -> Any:
        unnamed = not hasattr(self, "feature_names_in_")
        if unnamed and is_borrowable(X) and X.shape[1] == self.n_features_in_:
            return X
        rows = checked(X, self, min_rows)
        validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _threads(self) -> int | None:
        return threads_of(self.n_threads)

    def _column_names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _params(self) -> dict[str, Any]:
        """The parameters as Rust takes them."""
        return {name: getattr(self, name) for name in self._native_params}

    def _params_json(self, **overrides: Any) -> str:
        return encoded(self._params() | overrides)

    def _as_kmeans(self, model: _core.Model, dtype: Any) -> KMeans:
        """A fitted KMeans of this model, on the same columns and threads."""
        from klump._estimators import KMeans

        kmeans = KMeans(model.shape[0], n_threads=self.n_threads)
        kmeans._adopt(model, dtype)
        if hasattr(self, "feature_names_in_"):
            kmeans.feature_names_in_ = self.feature_names_in_
        return kmeans


class Estimator(NativeEstimator, ClusterMixin, BaseEstimator):
    """A clusterer in scikit-learn's sense, which a mixture is not."""


class DensityMixin(NativeEstimator):
    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """The log density at each row. The lowest mark outliers."""
        model, rows = self._current_model(), self._new_rows(X)
        densities = np.empty(rows.shape[0])
        model.log_densities(native(rows), densities, threads_of(self.n_threads))
        return densities
