"""The behaviour of estimators whose columns form several views."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._base import Estimator
from klump._soft import DescendingEstimator, EntropyEstimator, FuzzyEstimator

Self = TypeVar("Self", bound="CoClusterEstimator")


class ViewEstimator(Estimator):
    """Takes `views`, whose columns may be named.

    Attributes
    ----------
    view_weights_ : ndarray of shape (n_views,)
        How much each view counts. They sum to one; a view of constant columns has none.
    view_priors_ : ndarray of shape (n_views,)
        The same before anything was learnt.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by; zero for one that is not used.
    """

    views: Any
    view_weights_: NDArray[np.float64]
    view_priors_: NDArray[np.float64]
    column_scales_: NDArray[np.float64]

    def _params(self) -> dict[str, Any]:
        if self.views is None:
            return super()._params()
        views: list[Any] = list(self.views) if _is_list(self.views) else [None]
        if not all(map(_is_list, views)):
            raise ValueError(
                f"views must be a list of lists of column indices or names, not {self.views!r}"
            )
        places = {name: place for place, name in enumerate(self._column_names() or [])}

        def place_of(column: Any) -> Any:
            if isinstance(column, str) and column not in places:
                cause = "X has no such column" if places else "the columns of X have no names"
                raise ValueError(f"views: {column!r} is unknown, since {cause}")
            return places[column] if isinstance(column, str) else column

        return super()._params() | {"views": [list(map(place_of, view)) for view in views]}


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


class FuzzyViewEstimator(ViewEstimator, FuzzyEstimator):
    """The views' fuzzy memberships meet in their geometric mean."""


class EntropyViewEstimator(ViewEstimator, EntropyEstimator):
    """The views' maximum-entropy memberships meet in their geometric mean."""


class TwoLevelEstimator(ViewEstimator, DescendingEstimator):
    """Weighs columns as well as views.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features,)
        How much each column counts in its view. They sum to one in each.
    """

    feature_weights_: NDArray[np.float64]


class FactorEstimator(ViewEstimator):
    """Labels only the rows that it is fitted on, so it has no `predict`.

    Attributes
    ----------
    objective_ : float
        The objective at the end, on views scaled to a total variance of one.
    """

    objective_: float

    @property
    def predict(self) -> NoReturn:
        """Absent, as in scikit-learn's estimators that cannot label new rows."""
        raise AttributeError(
            f"{type(self).__name__} labels only the rows that it is fitted on; use labels_"
        )

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        self.labels_ = self.labels_.astype(np.int32)


class CoClusterEstimator(FactorEstimator):
    """Clusters the columns too, and takes no weights.

    Attributes
    ----------
    column_labels_ : ndarray of shape (n_features,)
        The cluster of each column, or -1 for one that is not used.
    """

    column_labels_: NDArray[np.int32]

    def fit(self: Self, X: Any, y: object = None) -> Self:  # type: ignore[override]
        """Cluster the rows and columns of X, which is never modified."""
        with self._draft() as new:
            rows = new._first_rows(X)
            new._finish(new._fit_rows(rows, None), rows)
        return self

    def fit_predict(self, X: Any, y: object = None) -> NDArray[np.int32]:  # type: ignore[override]
        """Cluster the rows and columns of X, and return the labels of the rows."""
        return self.fit(X).labels_

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        self.column_labels_ = self.column_labels_.astype(np.int32)
