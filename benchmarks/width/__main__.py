"""Every method, metric and reader on inputs that nothing was tuned to, beside its peer.

    benchmarks/run width [methods|metrics|readers] [NAME...]

Each call runs with its library's defaults. Prints the tables of docs/width.md.
"""

# Each lambda is called before its loop goes on.
# ruff: noqa: B023

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import numpy as np  # noqa: E402
from sklearn import cluster, metrics, mixture  # noqa: E402

import klump  # noqa: E402
from klump import _core  # noqa: E402

# Rows, columns and clusters.
SHAPES = {"small": (1500, 7, 6), "large": (100_000, 18, 24), "wide": (4000, 384, 12)}
# The rows of "large" and "wide" for work that grows with their square.
PAIRWISE_ROWS = {"affinity": 2000, "meap": 1500, "drcc": 4000, "medoids": 6000, "birch": 8000}
CATALOG = {method["name"]: method for method in json.loads(_core.catalog())}


def rows(n_rows: int, n_cols: int, k: int) -> np.ndarray:
    """Groups of unequal size with correlated columns and tails heavier than Gaussian."""
    random = np.random.default_rng(n_cols)
    means = random.normal(size=(k, n_cols)) * (8 / n_cols**0.5 + 0.3)
    group = random.choice(k, n_rows, p=random.dirichlet(np.full(k, 4.0)))
    shared = random.normal(size=(n_rows, 3)) @ random.normal(size=(3, n_cols)) * 0.3
    return (means[group] + shared + random.standard_t(8, size=(n_rows, n_cols))) / n_cols**0.5


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least milliseconds of up to five calls, or of one that is slow, and a result."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 150:
        start = time.perf_counter()
        result = call()
        times.append(1e3 * (time.perf_counter() - start))
    return min(times), result


def peer_timed(call: Callable[[], Any]) -> tuple[float, Any]:
    result = timed(call)
    # OpenMP's threads spin for a while after the last call.
    time.sleep(0.1)
    return result


class Faiss:
    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, X: np.ndarray) -> "Faiss":
        import faiss

        self.model = faiss.Kmeans(X.shape[1], self.k, spherical=True, min_points_per_centroid=1)
        self.model.train(X.astype(np.float32))
        self.predict(X)
        return self

    def predict(self, X: np.ndarray) -> Any:
        return self.model.assign(X.astype(np.float32))[1]


class Call:
    """A peer that is a function, and does not predict."""

    def __init__(self, fit: Callable[[np.ndarray], Any]) -> None:
        self.fit = fit


def fuzzy(k: int) -> Call:
    from skfuzzy import cmeans

    return Call(lambda X: cmeans(X.T, k, 1.3, 1e-4 * len(X) ** 0.5, 30, seed=0))


def medoids(k: int) -> Call:
    from kmedoids import fasterpam

    return Call(lambda X: fasterpam(metrics.euclidean_distances(X), k, random_state=0))


PEERS: dict[str, Callable[[int], Any]] = {
    "kmeans": lambda k: cluster.KMeans(k, random_state=0),
    "spherical": Faiss,
    "minibatch": lambda k: cluster.MiniBatchKMeans(k, random_state=0),
    "global-minibatch": lambda k: cluster.KMeans(k, random_state=0),
    "medoids": medoids,
    "affinity": lambda k: cluster.AffinityPropagation(random_state=0),
    "gmm": lambda k: mixture.GaussianMixture(k, random_state=0),
    "fuzzy": fuzzy,
    "birch": lambda k: cluster.Birch(n_clusters=k, threshold=0.9),
}
# Where the peer's settings above are not its defaults, ours follow.
SETTINGS: dict[str, dict[str, Any]] = {
    "fuzzy": {"m": 1.3, "max_iter": 30},
    "birch": {"threshold": 0.9},
}


def ours(name: str, k: int) -> Any:
    cls = getattr(klump, CATALOG[name]["class"])
    count = {} if name == "affinity" else {"n_components" if name == "gmm" else "n_clusters": k}
    return cls(**count, **SETTINGS.get(name, {}), random_state=0)


def command(*arguments: Any) -> str:
    run = [sys.executable, "-m", "klump", *map(str, arguments)]
    return subprocess.run(run, check=True, capture_output=True, text=True).stdout


def shown(milliseconds: float) -> str:
    return (
        f"{milliseconds:,.0f}"
        if milliseconds >= 100
        else f"{milliseconds:.2g}".replace("1e+02", "100")
    )


def versus(own: float, peer: float | None) -> str:
    return shown(own) + ("" if peer is None else f" (**{peer / own:.1f}x**)")


def method_row(name: str, folder: Path) -> str:
    fits, predictions = [], []
    for shape, (n_rows, n_cols, k) in SHAPES.items():
        X = rows(min(n_rows, PAIRWISE_ROWS.get(name, n_rows)), n_cols, k)
        own, model = timed(lambda: ours(name, k).fit(X))
        peer, theirs = peer_timed(lambda: PEERS[name](k).fit(X)) if name in PEERS else (None, None)
        fits.append(versus(own, peer))
        if shape != "small" and CATALOG[name]["capabilities"]["predict"]:
            peer = peer_timed(lambda: theirs.predict(X))[0] if hasattr(theirs, "predict") else None
            predictions.append(versus(timed(lambda: model.predict(X))[0], peer))
        if shape == "large":
            others = other_interfaces(name, X, k, own, folder)
    return f"| `{name}` | {' | '.join([*fits, *(predictions or ['', '']), *others])} |"


def other_interfaces(name: str, X: np.ndarray, k: int, own: float, folder: Path) -> list[str]:
    """The command's time, and the growth from a tenth of the rows."""
    np.save(folder / "rows.npy", X)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in SETTINGS.get(name, {}).items()]
    flags += [] if name == "affinity" else ["-k", k]
    whole = timed(lambda: command("fit", folder / "rows.npy", "--method", name, *flags))[0]
    tenth = timed(lambda: ours(name, k).fit(X[: len(X) // 10]))[0]
    return [shown(whole), f"{own / tenth:.0f}x"]


def race_methods(names: list[str], folder: Path) -> None:
    columns = "small | large | wide | predict, large | predict, wide | Command, large"
    print(f"| Method | {columns} | Ten times the rows |\n{'|---' * 8}|")
    for name in names or CATALOG:
        print(method_row(name, folder), flush=True)


def race_metrics(names: list[str], folder: Path) -> None:
    internal = ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"]
    external = ["adjusted_rand_score", "adjusted_mutual_info_score", "normalized_mutual_info_score"]
    print(f"| Metric | small | large | wide | Ten times the rows |\n{'|---' * 5}|")
    for name in names or internal + external:
        cells, own, theirs = [], getattr(klump.metrics, name), getattr(metrics, name)
        for shape, (n_rows, n_cols, k) in SHAPES.items():
            X = rows(min(n_rows, 15_000) if name == internal[0] else n_rows, n_cols, k)
            labels = klump.KMeans(k, random_state=0).fit_predict(X)
            first = X if name in internal else np.where(X[:, 0] > 0, labels, np.roll(labels, 1))
            mine = timed(lambda: own(first, labels))[0]
            cells.append(versus(mine, peer_timed(lambda: theirs(first, labels))[0]))
            if shape == "large":
                growth = mine / timed(lambda: own(first[::10], labels[::10]))[0]
        print(f"| `{name}` | {' | '.join(cells)} | {growth:.0f}x |", flush=True)


def race_readers(names: list[str], folder: Path) -> None:
    import polars as pl

    formats: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "csv": (pl.DataFrame.write_csv, pl.read_csv),
        "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
        "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
        "npy": (lambda frame, path: np.save(path, frame.to_numpy(order="c")), np.load),
    }
    print(f"| Reader | small | large | wide | Ten times the rows |\n{'|---' * 5}|")
    for name in names or formats:
        (write, read), path, times = formats[name], folder / f"rows.{name}", []
        for n_rows, n_cols, k in [
            *SHAPES.values(),
            (SHAPES["large"][0] * 10, *SHAPES["large"][1:]),
        ]:
            write(pl.DataFrame(rows(n_rows, n_cols, k).round(5)), path)
            own = timed(lambda: _core.Table.read(path, "{}", None))[0]
            times.append((own, timed(lambda: read(path))[0]))
        cells = " | ".join(versus(*pair) for pair in times[:3])
        print(f"| {name} | {cells} | {times[3][0] / times[1][0]:.0f}x |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"methods": race_methods, "metrics": race_metrics, "readers": race_readers}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:2] or parts:
            parts[part](sys.argv[2:], Path(scratch))
            print()
