"""Races the soft methods against their peers, and repeats the comparison of Zhang et al. (2016).

benchmarks/run soft [fuzzy] [mixture] [defaults] [memory] [paper] [--only INPUT,INPUT]
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import klump

sys.path.insert(0, str(Path(__file__).parent / "kmeans"))
from inputs import DATA, digits, mixture, table
from resources import MEGABYTE, in_fresh_process, with_peak
from tables import markdown

# Each input, with its number of clusters.
INPUTS: dict[str, tuple[Callable[[], np.ndarray], int]] = {
    "iris": (lambda: table("iris.csv"), 3),
    "digits": (digits, 10),
    "letter": (lambda: table("letter.csv"), 26),
    "mixture-2": (lambda: mixture(100_000, 2, 10), 10),
    "mixture-16": (lambda: mixture(100_000, 16, 10), 10),
    "mixture-64": (lambda: mixture(100_000, 64, 5), 5),
    "mnist": (lambda: np.load(DATA / "mnist_test.npz")["X"][:3000] / 255, 5),
}
FUZZY_ITERATIONS, MIXTURE_ITERATIONS, RUNS = 20, 5, 10


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The best of up to seven calls, or of fewer if they are slow."""
    # The threads of the library before may still be spinning.
    time.sleep(0.1)
    times: list[float] = []
    while len(times) < 7 and sum(times) < 0.25:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(ours: Callable[[], Any], theirs: Callable[[], Any]) -> tuple[str, Any, Any]:
    (our_time, our_result), (their_time, their_result) = timed(ours), timed(theirs)
    milliseconds = float(f"{our_time * 1e3:.2g}")
    return f"{milliseconds:g} ms, {their_time / our_time:.1f}x", our_result, their_result


def load(name: str) -> tuple[np.ndarray, int, str]:
    build, k = INPUTS[name]
    X = np.ascontiguousarray(build(), np.float64)
    return X, k, f"{name}, {len(X):,} × {X.shape[1]}, k = {k}"


def fuzzy_row(name: str) -> list[str]:
    from skfuzzy import cmeans, cmeans_predict

    X, k, title = load(name)
    labels = klump.KMeans(k, random_state=0).fit_predict(X)
    start = np.array([X[labels == cluster].mean(0) for cluster in range(k)])
    # Its first iteration turns the memberships into these centres, and its last is our labelling.
    peer = partial(cmeans, X.T, k, error=0, maxiter=FUZZY_ITERATIONS + 1, init=np.eye(k)[labels].T)
    cells, gap = [title], 0.0
    for m in 2, 1.3:
        model = klump.FuzzyCMeans(k, m=m, init=start, max_iter=FUZZY_ITERATIONS, tol=0)
        cell, _, found = race(partial(model.fit, X), partial(peer, m=m))
        if model.n_iter_ < FUZZY_ITERATIONS:
            # It stops at an exact fixed point, so the peer gets no more iterations either.
            fewer = partial(peer, m=m, maxiter=model.n_iter_ + 1)
            cell = race(partial(model.fit, X), fewer)[0] + f" ({model.n_iter_} iterations)"
        cells.append(cell)
        gap = max(gap, abs(model.predict_proba(X) - found[1].T).max())
    peer = partial(cmeans_predict, X.T, found[0], m, error=0, maxiter=1, init=found[1])
    return [*cells, race(partial(model.predict_proba, X), peer)[0], f"{gap:.0e}"]


def mixture_rows(name: str) -> list[list[str]]:
    from sklearn.mixture import GaussianMixture

    X, k, title = load(name)
    rows = []
    for kind in "full", "tied", "diag", "spherical":
        params = {"n_components": k, "covariance_type": kind, "random_state": 0}
        first = klump.GaussianMixture(**params, max_iter=0, reg_covar=1e-3).fit(X)
        start = {
            f"{part}_init": getattr(first, f"{part}_")
            for part in ("weights", "means", "precisions")
        }
        params |= start | {"reg_covar": 1e-3, "tol": 0, "max_iter": MIXTURE_ITERATIONS}
        fit, *models = race(
            *(partial(cls(**params).fit, X) for cls in (klump.GaussianMixture, GaussianMixture))
        )
        proba, ours, theirs = race(*(partial(model.predict_proba, X) for model in models))
        density = race(*(partial(model.score_samples, X) for model in models))[0]
        rows.append(
            [title * (kind == "full"), kind, fit, proba, density, f"{abs(ours - theirs).max():.0e}"]
        )
    return rows


def defaults_row(name: str) -> list[str]:
    from sklearn.mixture import GaussianMixture

    X, k, title = load(name)
    classes = klump.GaussianMixture, GaussianMixture
    cell, *models = race(*(partial(cls(k, random_state=0).fit, X) for cls in classes))
    return [title, cell, *(f"{model.score(X):.3f} ({model.n_iter_})" for model in models)]


def peak_beyond_the_data(n_cols: int) -> list[str]:
    X = mixture(1_000_000, n_cols, 10)
    model = klump.WCoMEC(10, views=np.array_split(np.arange(n_cols), 3), random_state=0)
    model.fit(X[:1000])
    start = time.perf_counter()
    _, extra = with_peak(lambda: model.fit(X))
    seconds = time.perf_counter() - start
    sizes = [f"{size / MEGABYTE:.0f} MB" for size in (X.nbytes, extra)]
    return [f"1,000,000 × {n_cols}", *sizes, f"{seconds:.2f} s", str(model.n_iter_)]


def paper_inputs() -> dict[str, tuple[list[np.ndarray], np.ndarray]]:
    def views(name: str, ends: list[int]) -> tuple[list[np.ndarray], np.ndarray]:
        frame = pd.read_csv(DATA / name, na_values="?")
        truth = pd.factorize(frame.pop("label"))[0]
        return np.hsplit(frame.fillna(frame.mean()).to_numpy(float), ends)[:-1], truth

    mfeat = dict(np.load(DATA / "mfeat.npz"))
    truth, noise = mfeat.pop("label"), np.random.default_rng(0).normal(size=(2000, 50))
    return {
        "Iris": views("iris.csv", [1, 2, 3]),
        "Segmentation": views("segmentation.csv", [9, 19]),
        "Water treatment": views("water_treatment.csv", [22, 29, 34, 38]),
        "mfeat": (list(mfeat.values()), truth),
        "mfeat + noise": ([*mfeat.values(), noise], truth),
    }


def paper_runs(blocks: list[np.ndarray], truth: np.ndarray) -> dict[str, np.ndarray | None]:
    """For each method, the NMI, Rand index and milliseconds of each run."""
    from sklearn.metrics import normalized_mutual_info_score, rand_score

    X, k = np.hstack(blocks).astype(np.float64), len(set(truth))
    views = np.split(np.arange(X.shape[1]), np.cumsum([b.shape[1] for b in blocks])[:-1])
    standard = X / np.where(X.std(0) > 0, X.std(0), 1)
    joined = X * klump.CombKM(k, views=views).fit(X).column_scales_
    entries = {"k-means, standardised": (klump.KMeans(k), standard)}
    entries |= {"FCM": (klump.FuzzyCMeans(k), joined), "MEC": (klump.MEC(k), joined)}
    for name in "CombKM", "CoFKM", "CoMEC", "WCoMEC", "TWKMeans", "LSSMTC", "DRCC":
        entries[name] = getattr(klump, name)(k, views=views), X

    def run(model: Any, rows: np.ndarray, seed: int) -> list[float]:
        start = time.perf_counter()
        labels = model.set_params(random_state=seed).fit_predict(rows)
        milliseconds = (time.perf_counter() - start) * 1e3
        nmi = normalized_mutual_info_score(truth, labels, average_method="geometric")
        return [nmi, rand_score(truth, labels), milliseconds]

    suits = len({len(view) for view in views}) == 1
    return {
        name: np.array([run(*entry, seed) for seed in range(RUNS)])
        if suits or name != "LSSMTC"
        else None
        for name, entry in entries.items()
    }


def paper() -> None:
    results = {name: paper_runs(*data) for name, data in paper_inputs().items()}
    for at, (measure, places) in enumerate([("NMI", 3), ("Rand index", 3), ("Milliseconds", 1)]):
        rows = [[method] for method in results["Iris"]]
        for found in results.values():
            for row, runs in zip(rows, found.values(), strict=True):
                cells = [] if runs is None else [runs[:, at].mean(), runs[:, at].std(ddof=1)]
                row.append(" ± ".join(f"{cell:.{places}f}" for cell in cells) or "n/a")
        show([measure, *results], rows)


def show(header: list[str], rows: list[list[str]]) -> None:
    print(markdown(header, rows), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["fuzzy", "mixture", "defaults", "memory", "paper"]
    )
    parser.add_argument("--only", default=",".join(INPUTS))
    arguments = parser.parse_args()
    names = arguments.only.split(",")
    warnings.simplefilter("ignore")
    if "fuzzy" in arguments.parts:
        header = ["Input", "Fit, m = 2", "Fit, m = 1.3", "`predict_proba`", "Largest difference"]
        show(header, [fuzzy_row(name) for name in names])
    if "mixture" in arguments.parts:
        header = [
            "Input",
            "Type",
            "Fit",
            "`predict_proba`",
            "`score_samples`",
            "Largest difference",
        ]
        show(header, [row for name in names for row in mixture_rows(name)])
    if "defaults" in arguments.parts:
        show(["Input", "Fit", "klump", "scikit-learn"], [defaults_row(name) for name in names])
    if "memory" in arguments.parts:
        rows = [in_fresh_process(peak_beyond_the_data, n_cols) for n_cols in (3, 12, 48)]
        show(["Input", "Data", "Peak beyond it", "Time", "Iterations"], rows)
    if "paper" in arguments.parts:
        paper()


if __name__ == "__main__":
    main()
