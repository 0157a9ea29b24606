"""The search under the name of `sklearn.neighbors`."""

from klump._nearest import NearestNeighbors

__all__ = ["NearestNeighbors"]
