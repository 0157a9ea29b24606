"""Balanced k-means, bisecting k-means and the other variants.

benchmarks/run sizes [peer] [million] [bisecting] [variants]

Each contender runs in a process of its own. Every SSE is computed here, from labels and centres.
"""

import sys
import time
import warnings
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from kmeans.inputs import CASES, DATA, load, mixture
from neighbors import apart


def patches(n_rows: int) -> np.ndarray:
    X = load("patches")
    return X[np.random.default_rng(0).choice(len(X), n_rows, replace=False)].astype(float)


INPUTS = {
    "patches 10,000 x 48": partial(patches, 10_000),
    "mixture 10,000 x 48": partial(mixture, 10_000, 48, 20),
    "patches 40,000 x 48": partial(patches, 40_000),
    "mopsi_finland": lambda: places() * [1, 0.46],
    "mixture 1,000,000 x 2": partial(mixture, 1_000_000, 2, 100),
    "mixture 1,000,000 x 64": lambda: mixture(1_000_000, 64, 100).astype(np.float32),
}


def places() -> np.ndarray:
    import pandas as pd

    return pd.read_csv(DATA / "tables/mopsi_finland.csv.gz").to_numpy()


def timed(estimator: str, data: str, k: int, params: dict[str, Any]) -> np.ndarray:
    """The mean seconds, processor seconds and SSE of up to five seeds."""
    warnings.simplefilter("ignore")
    module, name = estimator.rsplit(".", 1)
    X = np.ascontiguousarray(INPUTS[data]() if data in INPUTS else load(data))
    results: list[tuple[float, float, float]] = []
    while len(results) < 5 and sum(result[0] for result in results) < 10:
        model = getattr(import_module(module), name)(k, random_state=len(results), **params)
        start = time.perf_counter(), time.process_time()
        model.fit(X)
        seconds = time.perf_counter() - start[0], time.process_time() - start[1]
        sse = np.square(X - model.cluster_centers_[model.labels_], dtype=float).sum()
        results.append((*seconds, sse))
    return np.mean(results, axis=0)


def compare(data: str, k: int, contenders: dict[str, dict[str, Any]]) -> None:
    """Prints each contender's figures, and their ratios to those of the first."""
    print(f"{data}, k = {k}")
    first = None
    for name, params in contenders.items():
        try:
            own = apart(timed, name, data, k, params)
        except ImportError as error:
            print(f"  {name}: skipped, {error}")
            continue
        first = own if first is None else first
        (wall, processor, _), ratios = own, own / first
        print(
            f"  {name}: {wall:.3f} s ({ratios[0]:.1f}x), {processor:.3f} s of processor "
            f"({ratios[1]:.1f}x), SSE {ratios[2]:.4f}x",
            flush=True,
        )


def peer() -> None:
    for data, n_rows, k in [
        ("patches 10,000 x 48", 10_000, 12),
        ("mixture 10,000 x 48", 10_000, 12),
        ("mopsi_finland", 13_467, 12),
        ("patches 40,000 x 48", 40_000, 24),
    ]:
        limits = {"size_min": n_rows // k, "size_max": -(-n_rows // k), "n_init": 1}
        other = "k_means_constrained.KMeansConstrained"
        compare(data, k, {"klump.BalancedKMeans": {}, other: limits})


def million() -> None:
    for data in "mixture 1,000,000 x 2", "mixture 1,000,000 x 64":
        compare(data, 100, {"klump.KMeans": {}, "klump.BalancedKMeans": {}})


def bisecting() -> None:
    for data in "letter", "sift", "covertype", "birch1", "pixels", "patches", "fashion-196":
        contenders = ["klump.BisectingKMeans", "sklearn.cluster.BisectingKMeans", "klump.KMeans"]
        compare(data, CASES[data].k, {name: {} for name in contenders})


def variants() -> None:
    names = "KMeans", "BisectingKMeans", "RPKM", "TriLevelKMeans", "BiLayerKMeans"
    for data in "a3", "letter", "birch1", "pixels":
        contenders = [*names, "StreamingKMeans", "StreamLSearch"]
        compare(data, CASES[data].k, {f"klump.{name}": {} for name in contenders})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, million, bisecting, variants)}
    for part in sys.argv[1:] or parts:
        parts[part]()
