"""The search for neighbours and the methods on it, against their peers.

benchmarks/run neighbors [--alone] [NAME...]

A name selects the races that start with it; `memory` and `growth` measure klump by itself, as does
`--alone`. A peer that is not installed is skipped.
"""

import multiprocessing
import os
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from kmeans.inputs import load, mixture

Contender = Callable[[np.ndarray], np.ndarray]
K = 15


def estimator(path: str, *arguments: Any, **params: Any) -> Contender:
    return partial(_labels, path, arguments, params)


def _labels(path: str, arguments: Any, params: Any, X: np.ndarray) -> np.ndarray:
    module, _, name = path.rpartition(".")
    return np.asarray(getattr(import_module(module), name)(*arguments, **params).fit(X).labels_)


def search(module: str, X: np.ndarray, **params: Any) -> np.ndarray:
    index = import_module(module).NearestNeighbors(n_neighbors=K, **params)
    return index.fit(X).kneighbors(return_distance=False)


def kd_tree(X: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(X).query(X, K + 1, workers=-1)[1][:, 1:]


def faiss_search(factory: str, setting: str, X: np.ndarray) -> np.ndarray:
    import faiss

    index = faiss.index_factory(X.shape[1], factory)
    index.train(X[:: max(1, len(X) // 30_000)])
    index.add(X)
    if setting:
        faiss.ParameterSpace().set_index_parameters(index, setting)
    return index.search(X, K + 1)[1][:, 1:]


def descent(n_neighbors: int, X: np.ndarray) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=n_neighbors, n_jobs=-1).neighbor_graph[0][:, 1 : K + 1]


def grid_dbscan(eps: float, X: np.ndarray) -> np.ndarray:
    from dbscan import DBSCAN

    return DBSCAN(X, eps=eps, min_samples=10)[0]


def blas_ward(X: np.ndarray) -> np.ndarray:
    import fastcluster
    from scipy.cluster.hierarchy import fcluster
    from scipy.spatial.distance import squareform
    from sklearn.metrics import euclidean_distances

    if X.shape[1] < 10:
        return fcluster(fastcluster.linkage_vector(X, "ward"), 40, "maxclust")
    distances = squareform(euclidean_distances(X), checks=False)
    return fcluster(fastcluster.linkage(distances, "ward", preserve_input=False), 40, "maxclust")


def faiss_leiden(X: np.ndarray) -> np.ndarray:
    import igraph

    links = np.c_[np.repeat(np.arange(len(X)), K), faiss_search("Flat", "", X).ravel()]
    graph = igraph.Graph(len(X), links)
    return np.array(graph.community_leiden("modularity", n_iterations=2).membership)


def fashion(n_rows: int) -> np.ndarray:
    return load("fashion-196")[:n_rows]


def groups(n_rows: int, n_cols: int, dtype: str = "f8") -> np.ndarray:
    """Twenty groups, which lie further apart in few columns so that most can be told apart."""
    random = np.random.default_rng(1)
    means = random.normal(scale=max(1.5, 40 / n_cols), size=(20, n_cols))
    group, spreads = random.integers(20, size=n_rows), random.uniform(0.6, 1.4, (20, 1))
    return (means[group] + spreads[group] * random.normal(size=(n_rows, n_cols))).astype(dtype)


@dataclass(frozen=True)
class Race:
    data: Callable[[], np.ndarray]
    ours: Contender
    peers: dict[str, Contender]


def with_scikit_learn(name: str, data: Any, *arguments: Any, **params: Any) -> Race:
    ours = estimator(f"klump.{name}", *arguments, **params)
    # Its products use all cores anyway, and `n_jobs` makes its loops in Python far slower.
    theirs = estimator(f"sklearn.cluster.{name}", *arguments, **params)
    return Race(data, ours, {"scikit-learn": theirs})


def hdbscan(data: Any, *others: str) -> Race:
    params = {"min_cluster_size": 50, "min_samples": 10}
    peers = {name: estimator(f"{name}.HDBSCAN", **params) for name in ("hdbscan_rs", *others)}
    return Race(data, estimator("klump.HDBSCAN", **params), peers)


EXACT, QUICK = partial(search, "klump"), partial(search, "klump", exact=False)
FLAT = {"faiss": partial(faiss_search, "Flat", "")}
WARD = estimator("klump.AgglomerativeClustering", 40)
GRAPH = {"affinity": "nearest_neighbors", "random_state": 0}
RACES = {
    "exact 60,000 x 196": Race(partial(fashion, 60_000), EXACT, FLAT),
    "exact 30,000 x 96 noise": Race(
        lambda: np.random.default_rng(0).normal(size=(30_000, 96)).astype("f4"), EXACT, FLAT
    ),
    "exact 1M x 2": Race(partial(groups, 10**6, 2), EXACT, {"SciPy": kd_tree}),
    "exact 2,000 x 16": Race(
        partial(groups, 2000, 16, "f4"),
        EXACT,
        FLAT | {"scikit-learn": partial(search, "sklearn.neighbors")},
    ),
    "approximate 270,000 x 48": Race(
        partial(load, "patches"),
        QUICK,
        {
            "pynndescent": partial(descent, 20),
            "faiss IVF": partial(faiss_search, "IVF1024,Flat", "nprobe=16"),
        },
    ),
    "approximate 120,000 x 768": Race(
        partial(load, "words-2048"), QUICK, {"pynndescent": partial(descent, 60)} | FLAT
    ),
    "dbscan 1M x 2": Race(
        partial(groups, 10**6, 2),
        estimator("klump.DBSCAN", 0.05, min_samples=10),
        {"dbscan": partial(grid_dbscan, 0.05)},
    ),
    "dbscan 60,000 x 196": with_scikit_learn("DBSCAN", partial(fashion, 60_000), 1.2),
    "hdbscan 1M x 2": hdbscan(partial(groups, 10**6, 2)),
    "hdbscan 50,000 x 12": hdbscan(partial(mixture, 50_000, 12, 20)),
    "hdbscan 15,000 x 196": hdbscan(lambda: fashion(15_000).astype("f8")),
    "ward 20,000 x 196": Race(partial(fashion, 20_000), WARD, {"fastcluster": blas_ward}),
    "ward 50,000 x 2": Race(partial(groups, 50_000, 2), WARD, {"fastcluster": blas_ward}),
    "optics 10,000 x 2": with_scikit_learn("OPTICS", partial(groups, 10_000, 2), min_samples=20),
    "optics 5,000 x 196": with_scikit_learn("OPTICS", partial(fashion, 5000), min_samples=20),
    "meanshift 4,000 x 4": with_scikit_learn("MeanShift", partial(groups, 4000, 4), bandwidth=4),
    "meanshift 100,000 x 2, binned": with_scikit_learn(
        "MeanShift", partial(groups, 100_000, 2), bandwidth=3, bin_seeding=True
    ),
    "spectral 10,000 x 196": with_scikit_learn(
        "SpectralClustering", partial(fashion, 10_000), 10, **GRAPH
    ),
    "spectral 50,000 x 2": with_scikit_learn(
        "SpectralClustering", partial(groups, 50_000, 2), 20, **GRAPH
    ),
    "spectral 4,000 x 4, rbf": with_scikit_learn(
        "SpectralClustering", partial(mixture, 4000, 4, 5), 5, random_state=0
    ),
    "leiden 20,000 x 384": Race(
        partial(groups, 20_000, 384, "f4"), estimator("klump.Leiden"), {"igraph": faiss_leiden}
    ),
    "leiden 60,000 x 196": Race(
        partial(fashion, 60_000), estimator("klump.Leiden"), {"igraph": faiss_leiden}
    ),
}


def timed(race: str, peer: str | None) -> tuple[float, np.ndarray]:
    """The best of up to five runs, after one on a few rows that loads and compiles."""
    warnings.simplefilter("ignore")
    X, call = RACES[race].data(), RACES[race].peers[peer] if peer else RACES[race].ours
    call(X[: min(len(X) // 4, 3000)])
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = time.perf_counter()
        result = call(X)
        times.append(time.perf_counter() - start)
    return min(times), result


def apart(call: Callable[..., Any], *arguments: Any, kernel: str | None = None) -> Any:
    """Runs in a new process, so that no contender's threads or memory hinder another."""
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)
    os.environ |= {"OPENBLAS_CORETYPE": kernel} if kernel else {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def recall(X: np.ndarray, found: np.ndarray) -> float:
    """On a sample of the rows, where a tie with the last true neighbour counts."""
    import klump

    rows = np.random.default_rng(0).choice(len(X), 2000)
    last = klump.NearestNeighbors(K + 1).fit(X).kneighbors(X[rows])[0][:, -1:]
    gaps = X[found[rows]].astype("f8") - X[rows, None]
    return float(np.mean(np.linalg.norm(gaps, axis=2) <= last * (1 + 1e-9)))


def run(name: str, is_alone: bool) -> None:
    from klump import _core
    from klump.metrics import adjusted_rand_score

    race = RACES[name]
    seconds, ours = apart(timed, name, None)

    def quality(result: np.ndarray) -> str:
        if result.ndim == 2:
            return f"recall {recall(race.data(), result):.4f}"
        return f"{len(set(result))} labels, ARI {adjusted_rand_score(ours, result):.3f}"

    print(f"{name}: klump {seconds:.3f} s, {quality(ours)}", flush=True)
    # The OpenBLAS in faiss is too old to know a new processor.
    best = "SkylakeX" if "avx512" in _core.instruction_sets() else None
    for peer in [] if is_alone else race.peers:
        try:
            kernel = best if peer.startswith(("faiss", "igraph")) else None
            theirs, result = apart(timed, name, peer, kernel=kernel)
        except ImportError as error:
            print(f"    {peer}: skipped, {error}")
            continue
        print(f"    {peer} {theirs:.3f} s, {theirs / seconds:.1f}x, {quality(result)}", flush=True)


def peak_memory(name: str) -> str:
    import klump

    if name == "dbscan":
        X = np.random.default_rng(0).random((10**6, 2))
        model = klump.DBSCAN((0.1 / np.pi) ** 0.5)
    else:
        X = np.empty((200_000, 384), "f4")
        random, means = np.random.default_rng(0), groups(2000, 384, "f4")
        for part in np.split(X, 100):
            part[:] = means + random.standard_normal(means.shape, "f4")
        model = klump.AgglomerativeClustering(20)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    model.fit(X)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return f"{name} on {X.shape}: {time.perf_counter() - start:.1f} s, {grown:.0f} MiB more"


def growth() -> None:
    """A million rows of two columns against 100,000. DBSCAN's `eps` stays the same."""
    contenders = {
        "NearestNeighbors": EXACT,
        "DBSCAN": estimator("klump.DBSCAN", 0.05, min_samples=10),
        "HDBSCAN": estimator("klump.HDBSCAN", 50, min_samples=10),
        "Ward": WARD,
        "SpanningTreeCut": estimator("klump.SpanningTreeCut", 20),
        "OPTICS": estimator("klump.OPTICS"),
        "MeanShift": estimator("klump.MeanShift", 3),
        "SpectralClustering": estimator("klump.SpectralClustering", 20, **GRAPH),
        "Leiden": estimator("klump.Leiden"),
    }
    for name, call in contenders.items():
        times = []
        for X in [groups(10**5, 2)] * 2 + [groups(10**6, 2)] * 2:
            start = time.perf_counter()
            call(X)
            times.append(time.perf_counter() - start)
        small, large = min(times[:2]), min(times[2:])
        print(f"{name}: {small:.3f} s, {large:.2f} s, {large / small:.1f} times", flush=True)


if __name__ == "__main__":
    names = tuple(name for name in sys.argv[1:] if name != "--alone")
    for race in RACES:
        if race.startswith(names or ""):
            run(race, "--alone" in sys.argv)
    if "memory" in names or not names:
        print(*(apart(peak_memory, name) for name in ("dbscan", "ward")), sep="\n")
    if "growth" in names or not names:
        growth()
