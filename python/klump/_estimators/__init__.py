"""Written by tools/generate.py from the parameter structs; edit those instead."""

from klump._base import Estimator
from klump._estimators._kmeans import KMeans
from klump._estimators._spherical import SphericalKMeans

__all__ = [
    "KMeans",
    "SphericalKMeans",
]

ESTIMATORS: dict[str, type[Estimator]] = {
    "kmeans": KMeans,
    "spherical": SphericalKMeans,
}
