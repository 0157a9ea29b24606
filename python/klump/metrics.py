"""Scores of a clustering, under scikit-learn's names and signatures where it has them."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klump import _core
from klump._input import checked, native
from klump._settings import seed_of, threads_of

__all__ = [
    "SilhouetteInterval",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "completeness_score",
    "davies_bouldin_score",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "matching_accuracy_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_precision_score",
    "pair_recall_score",
    "purity_score",
    "rand_score",
    "silhouette_interval",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
]

Average = Literal["min", "geometric", "arithmetic", "max"]
_METRICS = {"euclidean": "euclidean", "l2": "euclidean", "cosine": "cosine"}


class SilhouetteInterval(NamedTuple):
    """An estimate of the mean silhouette, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float


def silhouette_samples(
    X: Any, labels: ArrayLike, *, metric: Any = "euclidean", n_jobs: int | None = None, **kwds: Any
) -> NDArray[np.float64]:
    """The silhouette of each row. Metrics other than Euclidean and cosine go to scikit-learn."""
    if metric not in _METRICS or kwds:
        from sklearn.metrics import silhouette_samples as general

        return np.asarray(general(X, labels, metric=metric, n_jobs=n_jobs, **kwds))
    rows = native(checked(X))
    return _core.silhouettes(rows, _codes(labels), _METRICS[metric], threads_of(n_jobs, "n_jobs"))


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """The mean silhouette, from -1 to 1. With `sample_size`, see `silhouette_interval`."""
    if sample_size is None:
        return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **kwds).mean())
    sampling: dict[str, Any] = {"sample_size": sample_size, "random_state": random_state}
    if metric not in _METRICS or kwds:
        from sklearn.metrics import silhouette_score as general

        return float(general(X, labels, metric=metric, n_jobs=n_jobs, **sampling, **kwds))
    return silhouette_interval(X, labels, metric=metric, n_jobs=n_jobs, **sampling).mean


def silhouette_interval(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Literal["euclidean", "l2", "cosine"] = "euclidean",
    sample_size: int = 2000,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> SilhouetteInterval:
    """The mean silhouette from about `sample_size` rows, and at least 20 of every cluster."""
    if not isinstance(sample_size, Integral) or sample_size < 1:
        raise ValueError(f"sample_size must be a positive integer, not {sample_size!r}")
    found = _core.sampled_silhouette(
        native(checked(X)),
        _codes(labels),
        _METRICS.get(metric, metric),
        sample_size,
        seed_of(random_state),
        threads_of(n_jobs, "n_jobs"),
    )
    return SilhouetteInterval(*found)


def calinski_harabasz_score(X: Any, labels: ArrayLike, *, n_jobs: int | None = None) -> float:
    """The variance between clusters over that within them. Higher is better."""
    return _core.calinski_harabasz(native(checked(X)), _codes(labels), threads_of(n_jobs, "n_jobs"))


def davies_bouldin_score(X: Any, labels: ArrayLike, *, n_jobs: int | None = None) -> float:
    """How like its most similar neighbour the average cluster is. Lower is better."""
    return _core.davies_bouldin(native(checked(X)), _codes(labels), threads_of(n_jobs, "n_jobs"))


def normalized_mutual_info_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, average_method: Average = "arithmetic"
) -> float:
    """Mutual information over the average of the two entropies, from 0 to 1."""
    return _agreement("nmi", labels_true, labels_pred, average_method)


def adjusted_mutual_info_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, average_method: Average = "arithmetic"
) -> float:
    """Mutual information adjusted for chance: about 0 for unrelated labels, 1 for equal ones."""
    return _agreement("ami", labels_true, labels_pred, average_method)


def mutual_info_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The information that the two labellings share, in nats."""
    return _agreement("mutual_information", labels_true, labels_pred)


def homogeneity_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """How far each cluster holds a single class, from 0 to 1."""
    return _agreement("homogeneity", labels_true, labels_pred)


def completeness_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """How far each class lies in a single cluster, from 0 to 1."""
    return _agreement("completeness", labels_true, labels_pred)


def v_measure_score(labels_true: ArrayLike, labels_pred: ArrayLike, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness, which counts `beta` times."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def homogeneity_completeness_v_measure(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Those three scores at once."""
    if not 0 <= beta < np.inf:
        raise ValueError(f"beta must be finite, and 0 or more, not {beta!r}")
    pure, whole = _agreements(["homogeneity", "completeness"], labels_true, labels_pred)
    mean = (1 + beta) * pure * whole / (beta * pure + whole) if pure and whole else 0.0
    return pure, whole, mean


def rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of pairs of rows that both labellings join, or both part."""
    return _agreement("rand", labels_true, labels_pred)


def adjusted_rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The Rand index adjusted for chance: about 0 for unrelated labels, 1 for equal ones."""
    return _agreement("ari", labels_true, labels_pred)


def pair_precision_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Of the pairs that share a cluster, the share that share a class; 1 if there are none."""
    return _agreement("pair_precision", labels_true, labels_pred)


def pair_recall_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Of the pairs that share a class, the share that share a cluster; 1 if there are none."""
    return _agreement("pair_recall", labels_true, labels_pred)


def fowlkes_mallows_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The geometric mean of pair precision and recall."""
    return _agreement("fowlkes_mallows", labels_true, labels_pred)


def purity_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of rows that are of their cluster's commonest class."""
    return _agreement("purity", labels_true, labels_pred)


def matching_accuracy_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of rows right under the best one-to-one matching of clusters to classes."""
    return _agreement("accuracy", labels_true, labels_pred)


def _agreement(
    score: str, truth: ArrayLike, predicted: ArrayLike, average: Average = "arithmetic"
) -> float:
    return _agreements([score], truth, predicted, average)[0]


def _agreements(
    scores: list[str], truth: ArrayLike, predicted: ArrayLike, average: Average = "arithmetic"
) -> list[float]:
    codes = _codes(truth, "labels_true"), _codes(predicted, "labels_pred")
    return _core.agreement(scores, *codes, average)


def _codes(labels: ArrayLike, name: str = "labels") -> NDArray[np.uint32]:
    """Labels of any kind as numbers. Integers need no sorting."""
    array = np.asarray(labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not shape {array.shape}")
    missing = np.ma.getmask(labels)
    if array.dtype.kind in "fmM":
        missing = missing | np.isnan(array)
    elif array.dtype.kind == "O":
        missing = missing | np.fromiter(map(_is_missing, array), bool, len(array))
    if np.any(missing):
        row = np.flatnonzero(missing)[0]
        raise ValueError(f"{name} has no value in row {row}; drop the row or give it a label")
    if array.dtype.kind == "f" and np.isinf(array).any():
        row = np.flatnonzero(np.isinf(array))[0]
        raise ValueError(f"{name} contains infinity in row {row}; drop the row or give it a label")
    if array.dtype.kind in "iub" and array.size:
        lowest = int(array.min())
        if int(array.max()) - lowest < 2**32:
            # Both steps wrap, and the difference that they leave is the true one.
            return array.astype(np.uint32) - np.uint32(lowest % 2**32)
    if array.dtype.kind in "OUST":
        seen: dict[Any, int] = {}
        codes = (seen.setdefault(label, len(seen)) for label in array.tolist())
        return np.fromiter(codes, np.uint32, len(array))
    return np.unique(array, return_inverse=True)[1].astype(np.uint32)


def _is_missing(label: Any) -> bool:
    """None, or a value such as NaN or pandas' NA that is not plainly equal to itself."""
    return label is None or ((same := label == label) is not True and same is not np.True_)
