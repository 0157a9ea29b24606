"""Races the sweep over K, the scores and transform against their peers.

benchmarks/run selection [sweep] [silhouette] [scores] [transform]
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parent / "kmeans"))
from contenders import RACES, sse
from inputs import load, mixture
from resources import MEGABYTE, with_peak

KS = range(2, 31)
SWEEP_INPUTS: dict[str, Callable[[], np.ndarray]] = {
    "birch1": lambda: load("birch1")[::2].copy(),
    "mixture": lambda: mixture(50_000, 20, 12),
    "noise": lambda: np.random.default_rng(0).normal(size=(50_000, 24)).astype("f4"),
    "covertype": lambda: load("covertype")[:50_000],
    "wide mixture": lambda: mixture(50_000, 128, 12).astype("f4"),
}
SWEEP_PEERS = ["faiss", "superkmeans", "oneDAL", "scikit-learn"]


def apart(library: str, job: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a job in a process of its own, with the library at its best."""
    from klump import _core

    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if library == "faiss" and "avx512" in _core.instruction_sets():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), silence) as pool:
        return pool.submit(job, library, *arguments).result()


def silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def timed(call: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    """The median seconds of as many calls as fit the budget, and the last result."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def sweep_once(library: str, name: str) -> tuple[float, np.ndarray]:
    X = SWEEP_INPUTS[name]()
    if library == "klump":
        from klump import choose_k

        choose_k(X[:3000], [2])
        seconds, choice = timed(lambda: choose_k(X, KS))
        return seconds, choice.inertia
    fit = RACES["whole"][library]
    rows = X.astype("f4") if library in ("faiss", "superkmeans") else X
    fit(rows[:3000], 2, 0)
    seconds, fits = timed(lambda: [fit(rows, k, 0) for k in KS])
    return seconds, np.array([sse(X, centers, labels) for centers, labels, _ in fits])


def sweep() -> None:
    print("| Input | klump | " + " | ".join(SWEEP_PEERS) + " |\n" + "|---" * 6 + "|")
    for name, build in SWEEP_INPUTS.items():
        seconds, errors = apart("klump", sweep_once, name)
        cells = [f"{name}, {build().shape[1]} columns", f"{seconds * 1e3:.0f} ms"]
        for peer in SWEEP_PEERS:
            theirs, their_errors = apart(peer, sweep_once, name)
            cells.append(f"{theirs / seconds:.1f}x, {np.mean(their_errors / errors) - 1:+.1%}")
        print("| " + " | ".join(cells) + " |", flush=True)


def score_once(library: str, name: str, shape: tuple[int, int], options: Any) -> tuple[float, ...]:
    """The seconds, the value, and the megabytes by which the call raised the peak."""
    random = np.random.default_rng(0)
    labels, X = random.integers(10, size=shape[0]), random.standard_normal(shape)
    for cluster in range(10):
        np.add(X, random.normal(size=shape[1]), out=X, where=(labels == cluster)[:, None])
    first = X if shape[1] else np.where(random.random(len(X)) < 0.5, labels, labels // 2)
    score = partial(getattr(import_module(f"{library}.metrics"), name), **options)
    (seconds, value), extra = with_peak(lambda: timed(lambda: score(first, labels)))
    return seconds, value, extra / MEGABYTE


def compare_scores(cases: list[tuple[str, tuple[int, int], dict[str, Any]]]) -> None:
    print("| Score | Input | klump | Speed-up | Extra memory | Difference |\n" + "|---" * 6 + "|")
    for name, shape, options in cases:
        ours, theirs = (
            apart(one, score_once, name, shape, options) for one in ("klump", "sklearn")
        )
        title = " ".join([name, *map(str, options.values())])
        size = f"{shape[0]:,} × {shape[1]}" if shape[1] else f"{shape[0]:,} labels"
        print(
            f"| {title} | {size} | {ours[0] * 1e3:,.0f} ms | {theirs[0] / ours[0]:.1f}x "
            f"| {ours[2]:.0f} MB ({theirs[2]:,.0f}) | {abs(ours[1] / theirs[1] - 1):.0e} |",
            flush=True,
        )


def silhouette() -> None:
    widths = [("silhouette_score", (20_000, n_cols), {}) for n_cols in (2, 20, 128, 256, 768)]
    compare_scores([*widths, ("silhouette_score", (20_000, 768), {"metric": "cosine"})])


def scores() -> None:
    names = ["adjusted_rand_score", "normalized_mutual_info_score", "adjusted_mutual_info_score"]
    compare_scores(
        [
            ("silhouette_score", (10**6, 20), {"sample_size": 2000}),
            ("calinski_harabasz_score", (10**6, 20), {}),
            ("davies_bouldin_score", (10**6, 20), {}),
            *((name, (10**6, 0), {}) for name in names),
        ]
    )


def transform_all(library: str, cases: list[tuple[int, int, int]]) -> list[float]:
    estimator, seconds = import_module(library).KMeans, []
    for n_rows, n_cols, k in cases:
        for dtype in (np.float32, np.float64):
            X = np.random.default_rng(0).random((max(n_rows, 1000), n_cols), dtype)
            model = estimator(k, init="random", n_init=1, random_state=0).fit(X[:1000])
            seconds.append(timed(partial(model.transform, X[:n_rows]))[0])
    return seconds


def transform() -> None:
    cases = [(1, 20, 8), (1, 768, 512), (10**6, 3, 64), (10**6, 20, 8), (10**6, 100, 100)]
    cases.append((50_000, 768, 512))
    ours, theirs = (apart(one, transform_all, cases) for one in ("klump", "sklearn.cluster"))
    print("| Input | K | float32 | float64 |\n" + "|---" * 4 + "|")
    cells = [f"{a * 1e3:.3g} ms, {b / a:.1f}x" for a, b in zip(ours, theirs, strict=True)]
    for (n_rows, n_cols, k), single, double in zip(cases, cells[::2], cells[1::2], strict=True):
        print(f"| {n_rows:,} × {n_cols} | {k} | {single} | {double} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sweep, silhouette, scores, transform)}
    for part in sys.argv[1:] or parts:
        print(f"\n## {part}\n")
        parts[part]()
