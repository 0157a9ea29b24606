"""The exemplar and medoid methods: against their peers, and in the FRSMEAP paper's comparison.

benchmarks/run exemplars [peers] [memory] [compare] [growth] [photograph]

`growth` and `photograph` redraw the pictures in docs/images.
"""

import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
sys.path.insert(0, str(Path(__file__).parent / "kmeans"))

import numpy as np  # noqa: E402
from exemplar_comparison import compare, growth, photograph  # noqa: E402
from resources import MEGABYTE, with_peak  # noqa: E402
from sklearn import cluster  # noqa: E402
from sklearn.datasets import load_digits, load_iris, make_blobs  # noqa: E402
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min  # noqa: E402
from sklearn.neighbors import KernelDensity  # noqa: E402

import klump  # noqa: E402

# What is fitted, and for klump and each peer a call and the objective of its result.
Contender = tuple[Callable[[], Any], Callable[[Any], float]]
Race = tuple[str, Contender, dict[str, Contender]]


def blobs(n_rows: int, n_cols: int, spread: float = 1) -> np.ndarray:
    return np.asarray(make_blobs(n_rows, n_cols, centers=20, cluster_std=spread, random_state=1)[0])


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds of as many calls as fit half a second, and the last result."""
    # Lets the threads of the last contender stop spinning.
    time.sleep(0.15)
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def affinity(name: str, X: np.ndarray, **params: Any) -> Race:
    def cost(model: Any) -> float:
        squares = pairwise_distances(X, metric="sqeuclidean")
        exemplars = model.cluster_centers_indices_
        return float(squares[:, exemplars].min(axis=1).sum() + np.median(squares) * len(exemplars))

    ours, theirs = (
        (partial(library.AffinityPropagation(random_state=0, **params).fit, X), cost)
        for library in (klump, cluster)
    )
    return f"AffinityPropagation, {name}", ours, {"scikit-learn": theirs}


def medoids(name: str, X: np.ndarray, k: int, metric: str = "euclidean") -> Race:
    import kmedoids

    def peer(threads: int) -> Any:
        matrix = X if metric == "precomputed" else pairwise_distances(X, metric=metric)
        return kmedoids.fasterpam(matrix, k, random_state=0, n_cpu=threads)

    ours = partial(klump.KMedoids(k, metric=metric, random_state=0).fit, X), lambda fit: fit.cost_
    peers = {f"kmedoids, n_cpu={n}": (partial(peer, n), lambda fit: fit.loss) for n in (1, 2)}
    return f"KMedoids, {name}, k = {k}", ours, dict(peers)


def medians(name: str, X: np.ndarray, k: int) -> Race:
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    def peer() -> Any:
        start = cluster.kmeans_plusplus(X, k, random_state=0)[0]
        metric = distance_metric(type_metric.MANHATTAN)
        return kmedians(X.tolist(), start.tolist(), metric=metric).process()

    def cost(fit: Any) -> float:
        return float(
            pairwise_distances_argmin_min(X, fit.get_medians(), metric="manhattan")[1].sum()
        )

    ours = partial(klump.KMedians(k, random_state=0).fit, X), lambda fit: fit.cost_
    return f"KMedians, {name}, k = {k}", ours, {"pyclustering": (peer, cost)}


def center(name: str, X: np.ndarray, k: int) -> Race:
    import fpsample

    def peer(choose: Callable[..., Any]) -> Any:
        return pairwise_distances_argmin_min(X, X[choose(X, k)])

    ways = {"fpsample": fpsample.fps_sampling}
    if X.shape[1] <= 8:
        ways["fpsample, buckets"] = partial(fpsample.bucket_fps_kdline_sampling, h=5)
    peers = {way: (partial(peer, choose), lambda fit: fit[1].max()) for way, choose in ways.items()}
    ours = partial(klump.KCenter(k, random_state=0).fit, X), lambda fit: fit.radius_
    return f"KCenter, {name}, k = {k}", ours, dict(peers)


def density(name: str, X: np.ndarray) -> Race:
    """Fits on all but 2,000 rows and scores those. The objective is minus their log density."""
    known, new = X[2000:], X[:2000]
    model = klump.FRSDE(random_state=0).fit(known)
    ours, theirs = (
        (lambda one=one: one.fit(known).score(new), lambda score: -score / len(new))
        for one in (model, KernelDensity(bandwidth=model.bandwidth_, rtol=1e-3))
    )
    return f"FRSDE, {name}", ours, {"scikit-learn's KernelDensity": theirs}


def races() -> Iterator[Race]:
    iris, digits, wide = load_iris().data, load_digits().data, blobs(10_000, 10, 3)
    yield affinity("Iris 150 × 4", iris)
    yield affinity("digits 1,797 × 64", digits)
    yield affinity("3,000 × 10", blobs(3000, 10))
    yield affinity("3,000 × 10, damping 0.9", blobs(3000, 10), damping=0.9)
    yield medoids("Iris 150 × 4", iris, 3)
    yield medoids("digits 1,797 × 64, Manhattan", digits, 10, "manhattan")
    yield medoids("10,000 × 10", wide, 10)
    yield medoids("10,000 × 768, cosine", blobs(10_000, 768, 30).astype("f4"), 50, "cosine")
    yield medoids("10,000², given", pairwise_distances(wide), 10, "precomputed")
    yield medoids("10,000² f32, given", pairwise_distances(wide.astype("f4")), 100, "precomputed")
    yield medians("Iris 150 × 4", iris, 3)
    yield medians("100,000 × 10", blobs(100_000, 10, 3), 20)
    yield center("Iris 150 × 4", iris, 3)
    yield center("1,000,000 × 3", blobs(1_000_000, 3), 1000)
    yield center("100,000 × 64", blobs(100_000, 64, 3), 100)
    yield density("50,000 × 2", blobs(50_000, 2))


def peers() -> None:
    print("| Fit | klump | Fastest peer | Ratio | Objective, against the peer's |")
    print("|---|---|---|---|---|")
    for name, (call, objective), others in races():
        seconds, fit = timed(call)
        results = {peer: timed(contender[0]) for peer, contender in others.items()}
        peer = min(results, key=lambda peer: results[peer][0])
        theirs, their_fit = results[peer]
        change = objective(fit) / others[peer][1](their_fit) - 1
        cells = (
            f"{seconds * 1e3:,.2f} ms | {peer}: {theirs * 1e3:,.2f} ms | {theirs / seconds:.1f}×"
        )
        print(f"| {name} | {cells} | {change:+.1%} |", flush=True)


def peak_growth(is_klump: bool) -> float:
    """The megabytes by which a fit raises the peak of this process."""
    X, model = blobs(3000, 10), (klump if is_klump else cluster).AffinityPropagation(damping=0.9)
    return with_peak(lambda: model.fit(X))[1] / MEGABYTE


def memory() -> None:
    for name in ("klump", "scikit-learn"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            megabytes = pool.submit(peak_growth, name == "klump").result()
        print(f"AffinityPropagation, 3,000 × 10, {name}: {megabytes:.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (peers, memory, compare, growth, photograph)}
    for part in sys.argv[1:] or parts:
        parts[part]()
