"""The comparison of Liu, Chen and Hang (2016), with its pictures. Run it through exemplars.py."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from exemplar_inputs import cd, faces, noisy_iris, shuttle
from sklearn import cluster
from sklearn.datasets import load_sample_image, make_blobs

import klump
from klump import metrics

IMAGES = Path(__file__).parents[1] / "docs" / "images"
RUNS = 20
# Methods whose time grows with the square of the rows fit this many, and predict the others.
MOST_PAIRED = 1000
PAIRED = ("AP", "MEAP", "K-centers")
PHOTO_COLOURS = 6
# The middle of the paper's range, where the units are like its own.
BANDWIDTHS = {"CD": 0.6, "CD, large": 0.6, "Noisy Iris": 0.6}
SCORES = {
    "NMI": metrics.normalized_mutual_info_score,
    "Purity": metrics.purity_score,
    "Rand": metrics.rand_score,
    "Accuracy": metrics.matching_accuracy_score,
}


def methods(k: int, bandwidth: float | None = None) -> dict[str, Callable[..., Any]]:
    alternating = {"metric": "sqeuclidean", "algorithm": "alternate", "init": "random"}
    tuned = {"bandwidth": bandwidth, "preference_scale": 0.02, "super_preference_scale": 0.5}
    return {
        "AP": klump.AffinityPropagation,
        "MEAP": klump.MEAP,
        "FRSMEAP": klump.FRSMEAP,
        "FRSMEAP, K given": partial(klump.FRSMEAP, k),
        "FRSMEAP, paper": partial(klump.FRSMEAP, preset="paper", **tuned),
        "K-centers": partial(klump.KMedoids, k, n_init=20, **alternating),
        "k-means": partial(klump.KMeans, k),
        "FCM": partial(klump.FuzzyCMeans, k),
        "FCM, 2K": partial(klump.FuzzyCMeans, 2 * k),
    }


def run(
    name: str, method: Callable[..., Any], X: np.ndarray, seed: int
) -> tuple[np.ndarray, float]:
    """The labels and the seconds."""
    model = method(random_state=seed)
    some = np.random.default_rng(seed).permutation(len(X))[:MOST_PAIRED]
    start = time.perf_counter()
    if name in PAIRED and len(X) > MOST_PAIRED:
        labels = model.fit(X[some]).predict(X)
    else:
        labels = model.fit_predict(X)
    return labels, time.perf_counter() - start


def pixels() -> np.ndarray:
    return np.asarray(load_sample_image("china.jpg").reshape(-1, 3), float)


def recoloured(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sums = np.stack([np.bincount(labels, column) for column in X.T], axis=1)
    return np.asarray(sums[labels] / np.bincount(labels)[labels, None])


def table(title: str, X: np.ndarray, k: int, scores: dict[str, Callable[..., float]]) -> None:
    print(f"\n**{title}**: {X.shape[0]:,} × {X.shape[1]:,}, K = {k}\n")
    print("| Method |", *(f"{name} |" for name in scores), "Clusters | ms |")
    print("|---" * (len(scores) + 3) + "|")
    for name, method in methods(k, BANDWIDTHS.get(title)).items():
        runs = [run(name, method, X, seed) for seed in range(RUNS)]
        columns = [([score(labels) for labels, _ in runs], 2) for score in scores.values()]
        columns.append(([len(np.unique(labels)) for labels, _ in runs], 1))
        columns.append(([1e3 * seconds for _, seconds in runs], 1))
        cells = (f"{np.mean(c):.{digits}f} ± {np.std(c):.{digits}f} |" for c, digits in columns)
        mark = "*" * (name in PAIRED and len(X) > MOST_PAIRED)
        print(f"| {name}{mark} |", *cells, flush=True)


def compare() -> None:
    for title, (X, classes) in {
        "CD": cd(960),
        "CD, large": cd(38_400),
        "ORL faces": faces(),
        "Shuttle": shuttle(),
        "Noisy Iris": noisy_iris(),
    }.items():
        scores = {name: partial(score, classes) for name, score in SCORES.items()}
        table(title, X, len(set(classes)), dict(scores))
    photo = pixels()

    def colour_error(labels: np.ndarray) -> float:
        return float(np.sqrt(np.mean((recoloured(photo, labels) - photo) ** 2)))

    table("Photograph", photo, PHOTO_COLOURS, {"Colour error": colour_error})


def seconds_to_fit(model: Any, X: np.ndarray) -> float:
    times: list[float] = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        model.fit(X)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def growth() -> None:
    import matplotlib.pyplot as plt

    X = make_blobs(8_000_000, 10, centers=10, random_state=1)[0]
    few, many = [250, 500, 1000, 2000], [250, 1000, 10_000, 100_000, *(10**6 * 2 ** np.arange(4))]
    lines = {
        "scikit-learn's AP": (cluster.AffinityPropagation(random_state=0), few, "#999999"),
        "MEAP": (klump.MEAP(random_state=0), few, "#cc79a7"),
        "AP": (klump.AffinityPropagation(random_state=0), [*few, 4000], "#e69f00"),
        "FRSMEAP": (klump.FRSMEAP(random_state=0), many, "#0072b2"),
        "k-means": (klump.KMeans(10, random_state=0), many, "#009e73"),
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "klump", "font.size": 9})
    figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    for name, (model, sizes, colour) in lines.items():
        times = [seconds_to_fit(model, X[:size]) for size in sizes]
        print(name, *(f"{n:,}: {1e3 * t:.1f} ms;" for n, t in zip(sizes, times, strict=True)))
        axes.loglog(sizes, times, "o-", markersize=3, color=colour, label=name)
    axes.set(xlabel="Rows of 10 columns", ylabel="Seconds")
    axes.minorticks_off()
    axes.legend(frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / "exemplar-growth.svg", metadata={"Date": None, "Creator": None})


def photograph() -> None:
    from PIL import Image

    photo, shape = pixels(), load_sample_image("china.jpg").shape
    labels = [
        method(PHOTO_COLOURS, random_state=0).fit_predict(photo)
        for method in (klump.FRSMEAP, klump.KMeans)
    ]
    views = [photo, *(recoloured(photo, found) for found in labels)]
    strip = Image.fromarray(np.hstack([view.reshape(shape) for view in views]).astype(np.uint8))
    strip.reduce(2).save(IMAGES / "exemplar-segments.jpg", quality=70, optimize=True)
