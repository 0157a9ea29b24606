"""The estimator under the name of `sklearn.mixture`."""

from klump._estimators import GaussianMixture

__all__ = ["GaussianMixture"]
