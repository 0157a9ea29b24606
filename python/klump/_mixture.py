"""The behaviour of a Gaussian mixture, which is that of scikit-learn's."""

from __future__ import annotations

import json
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klump import _core
from klump._base import DensityMixin, Fit
from klump._input import native, weights_of
from klump._settings import seed_of, threads_of
from klump._soft import SoftEstimator

Self = TypeVar("Self", bound="MixtureEstimator")
_FROZEN = ("weights_", "covariances_")
_STARTS = ("weights_init", "means_init", "precisions_init")


class MixtureEstimator(SoftEstimator, DensityMixin):
    """A density as well as clusters.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The share of each component, largest first unless a start was given.
    means_ : ndarray of shape (n_components, n_features)
        The same as `cluster_centers_`.
    covariances_ : ndarray
        In the shape that scikit-learn gives them for the `covariance_type`.
    precisions_ : ndarray
        Their inverses.
    precisions_cholesky_ : ndarray
        The upper triangular factors of those.
    variance_floors_ : ndarray of shape (n_features,)
        What was added to the variances of each column.
    lower_bound_ : float
        The mean log-likelihood before the last update.
    lower_bounds_ : ndarray of shape (n_iter_,)
        The same before each update.
    bic_by_k_ : dict
        With n_components="auto", the BIC of each number that was tried, but for those that are
        lower than the chosen one only through components with too few rows.
    """

    _results = (*SoftEstimator._results, "bic_by_k_")

    n_components: Any
    covariance_type: Any
    weights_init: ArrayLike | None
    means_init: ArrayLike | None
    precisions_init: ArrayLike | None
    warm_start: bool
    weights_: NDArray[np.float64]
    covariances_: NDArray[np.float64]
    lower_bounds_: NDArray[np.float64]
    bic_by_k_: dict[int, float]

    def fit(self: Self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the mixture from the rows of X, which is never modified."""
        with self._draft() as new:
            start, bound = (self.weights_init, self.means_init, self.precisions_init), None
            if self.warm_start and self.__sklearn_is_fitted__():
                start, bound = (self.weights_, self.means_, self.precisions_), self.lower_bound_
            rows = new._first_rows(X)
            weights = weights_of(sample_weight, rows.shape[0])
            if not (isinstance(self.n_components, str) and self.n_components == "auto"):
                new._finish(new._fit_from(start, bound, rows, weights), rows)
            elif all(given is None for given in start):
                new._finish(new._fit_chosen(rows, weights), rows)
            else:
                raise ValueError('n_components="auto" cannot go on from a given or earlier start')
        return self

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density of the rows."""
        return self._likelihood(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on X; lower is better. Weights are relative."""
        return self._likelihood(X, sample_weight)[1]

    def aic(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on X; lower is better. Weights are relative."""
        return self._likelihood(X, sample_weight)[2]

    def sample(self, n_samples: int = 1) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Random rows from the mixture, and the component of each, in ascending order."""
        model = self._current_model()
        if not isinstance(n_samples, Integral) or n_samples < 1:
            raise ValueError(f"n_samples must be a positive integer, not {n_samples!r}")
        rows, components = _core.mixture_sample(model, n_samples, seed_of(self.random_state))
        return rows.reshape(n_samples, -1), components

    @property
    def means_(self) -> NDArray[np.float64]:
        """The mean of each component."""
        return _frozen(self._current_model().centers())

    @property
    def precisions_(self) -> NDArray[np.float64]:
        """The inverse covariances."""
        return self._precisions(factored=False)

    @property
    def precisions_cholesky_(self) -> NDArray[np.float64]:
        """The Cholesky factors of the precisions."""
        return self._precisions(factored=True)

    @property
    def lower_bound_(self) -> float:
        """The mean log-likelihood before the last update."""
        self._current_model()
        return float(self.lower_bounds_[-1]) if len(self.lower_bounds_) else -np.inf

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "density_estimator"
        return tags

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FROZEN:
            # The native model would go on using the old ones.
            if hasattr(self, name):
                raise AttributeError(
                    f"{name} cannot be replaced; to build a mixture, fit with max_iter=0 and "
                    "weights_init, means_init and precisions_init"
                )
            value = _frozen(value)
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name in state.keys() & _FROZEN:
            _frozen(state[name])

    def _fit_from(
        self, start: tuple[Any, ...], bound: float | None, rows: Any, weights: Any
    ) -> Fit:
        k, width = self.n_components, rows.shape[1]
        shapes = {"full": (k, width, width), "tied": (width, width), "diag": (k, width)}
        precisions = (shapes | {"spherical": (k,)}).get(str(self.covariance_type))
        for name, given, shape in zip(_STARTS, start, [(k,), (k, width), precisions], strict=True):
            # Rust refuses an unknown covariance type.
            if given is not None and shape and np.shape(given) != shape:
                cause = name if bound is None else f"for warm_start, the last fit's {name[:-4]}"
                raise ValueError(f"{cause} must have the shape {shape}, not {np.shape(given)}")
        flat = [None if given is None else np.ravel(given).astype(np.float64) for given in start]
        return _core.fit_mixture(self._task(rows, weights), (*flat, bound))

    def _fit_chosen(self, rows: Any, weights: Any) -> Fit:
        scores, fit = _core.choose_k(self._task(rows, weights), None)
        self.bic_by_k_ = {s["k"]: s["bic"] for s in json.loads(scores)["curve"] if "bic" in s}
        return fit

    def _likelihood(self, X: Any, sample_weight: ArrayLike | None) -> tuple[float, float, float]:
        model, rows = self._current_model(), self._new_rows(X)
        weights = weights_of(sample_weight, rows.shape[0])
        return _core.mixture_likelihood(model, native(rows), weights, threads_of(self.n_threads))

    def _precisions(self, factored: bool) -> NDArray[np.float64]:
        cells = _core.mixture_precisions(self._current_model(), factored)
        return _frozen(cells.reshape(self.covariances_.shape))


def _frozen(array: NDArray[np.float64]) -> NDArray[np.float64]:
    array.flags.writeable = False
    return array
