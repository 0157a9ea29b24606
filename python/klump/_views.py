"""The behaviour of estimators whose columns form several views."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump._base import Estimator
from klump._soft import DescendingEstimator, EntropyEstimator, FuzzyEstimator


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
        views = list(self.views) if _is_list(self.views) else [None]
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
