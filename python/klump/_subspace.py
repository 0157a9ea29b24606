"""The behaviour of estimators that learn a weight for each column."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from klump._base import Estimator


class SubspaceEstimator(Estimator):
    """Measures distances on the weighted columns.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features,)
        How much each standardised column counts. They sum to one, and one that is set aside has 0.
    column_scales_ : ndarray of shape (n_features,)
        What each column is multiplied by before distances are measured.
    """

    feature_weights_: NDArray[np.float64]
    column_scales_: NDArray[np.float64]
