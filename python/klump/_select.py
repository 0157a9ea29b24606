"""Choosing the number of clusters."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klump._input import weights_of

if TYPE_CHECKING:
    from klump._centers import CenterEstimator

# More than Rust accepts, so that it refuses a range without end at once.
_MOST_KS = 100_000


@dataclass(frozen=True, eq=False)
class Scores:
    """The outcome of a search for K. Each array has one value for each of `ks`, or NaN.

    Attributes
    ----------
    best_k
        The best number of clusters, or None if there are no clear clusters.
    runner_up
        The next best.
    stability
        The mean adjusted Rand index between the clusters and fresh fits to reweighted rows.
    ks
        The numbers that were scored, ascending.
    inertia
        The sum of squared distances from all rows to their centres.
    silhouette
        The silhouette of up to 1,000 rows, the same for every K.
    calinski_harabasz
        The variance between clusters over that within them.
    elbow
        How many times faster the inertia falls just before K than just after it.
    """

    best_k: int | None
    runner_up: int | None
    stability: float | None
    ks: NDArray[np.int64]
    inertia: NDArray[np.float64]
    silhouette: NDArray[np.float64]
    calinski_harabasz: NDArray[np.float64]
    elbow: NDArray[np.float64]

    def __repr__(self) -> str:
        verdict = f"best_k={self.best_k}, runner_up={self.runner_up}"
        stability = "" if self.stability is None else f", stability {self.stability:.2f}"
        return (
            f"<{'no clear clusters' if self.best_k is None else verdict} "
            f"among K = {self.ks[0]}..{self.ks[-1]}{stability}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Scores):
    """The scores of a search, and `model`: the estimator fitted at `best_k` or, without one, at
    the most natural cut of the data."""

    model: CenterEstimator

    @property
    def labels(self) -> NDArray[np.int32]:
        """The cluster of each row under `model`."""
        return self.model.labels_


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    metric: Literal["euclidean", "cosine"] = "euclidean",
    method: Literal["kmeans", "minibatch"] = "kmeans",
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Choice:
    """Find the number of clusters in the rows of X, which are not scaled.

    `ks` are the numbers to consider: by default 1 to 30, and up to 150 if the data calls for it.
    """
    from klump._estimators import KMeans, MiniBatchKMeans, SphericalKMeans

    classes = {
        ("kmeans", "euclidean"): KMeans,
        ("kmeans", "cosine"): SphericalKMeans,
        ("minibatch", "euclidean"): MiniBatchKMeans,
    }
    if (method, metric) not in classes:
        raise ValueError(
            "metric must be 'euclidean' or 'cosine', and method 'kmeans' or, for the first, "
            f"'minibatch'; not {metric!r} and {method!r}"
        )
    model = classes[method, metric]("auto", random_state=random_state, n_threads=n_threads)
    rows = model._first_rows(X)
    weights = weights_of(sample_weight, rows.shape[0])
    model._finish(model._fit_chosen(rows, weights, None if ks is None else _listed(ks)), rows)
    model.set_params(n_clusters=model.n_clusters_)
    return Choice(**vars(model.choice_), model=model)


def scores_from(text: str) -> Scores:
    """The native module's JSON as arrays."""
    found = json.loads(text)
    curve = found.pop("curve")
    names = "inertia", "silhouette", "calinski_harabasz", "elbow"
    found |= {name: np.array([score[name] for score in curve], np.float64) for name in names}
    return Scores(**found, ks=np.array([score["k"] for score in curve], np.int64))


def _listed(ks: Iterable[int]) -> list[int]:
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must hold several numbers, as range(2, 31) does, not {ks!r}")
    listed = list(islice(ks, _MOST_KS))
    for k in listed:
        if not isinstance(k, Integral) or not 0 < k < 2**32:
            raise ValueError(f"ks must hold positive integers, not {k!r}")
    return listed
