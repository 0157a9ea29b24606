"""Written by tools/generate.py from the parameter structs; edit those instead."""

from klump._base import Estimator
from klump._estimators._global import GlobalKMeans
from klump._estimators._global_minibatch import GlobalMiniBatchKMeans
from klump._estimators._kmeans import KMeans
from klump._estimators._minibatch import MiniBatchKMeans
from klump._estimators._spherical import SphericalKMeans

__all__ = [
    "KMeans",
    "SphericalKMeans",
    "MiniBatchKMeans",
    "GlobalKMeans",
    "GlobalMiniBatchKMeans",
]

ESTIMATORS: dict[str, type[Estimator]] = {
    "kmeans": KMeans,
    "spherical": SphericalKMeans,
    "minibatch": MiniBatchKMeans,
    "global": GlobalKMeans,
    "global-minibatch": GlobalMiniBatchKMeans,
}
