"""The behaviour of the estimator that chooses its own kind of clusters."""

from __future__ import annotations

import warnings
from typing import Any

from klump import _core
from klump._base import Fit
from klump._levels import LevelsEstimator


class AutoEstimator(LevelsEstimator):
    """Says what it chose.

    Attributes
    ----------
    finding_ : str
        What was chosen: "centers", "mixture", "density", "graph", "graph_centers", "subgroups" or
        "no_clusters".
    reason_ : str
        One sentence that says what was chosen and why.
    """

    _results = (*LevelsEstimator._results, "reason_")

    finding_: str
    reason_: str

    def _finish(self, fit: Fit, rows: Any, stacklevel: int = 3) -> None:
        super()._finish(fit, rows, stacklevel + 1)
        if self.finding_ == "no_clusters":
            message = f"no clear clusters; the data was cut into {self.n_clusters_} parts anyway"
            warnings.warn(message, UserWarning, stacklevel=stacklevel)

    def _adopt(self, model: _core.Model, dtype: Any) -> None:
        super()._adopt(model, dtype)
        if model.finding is not None:
            self.finding_, self.reason_ = model.finding
