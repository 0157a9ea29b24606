"""Every method, metric and reader on inputs that nothing was tuned to, beside its peer.

    benchmarks/run width [methods|quality|metrics|readers] [NAME...]

Each call runs with its library's defaults. Prints the tables of docs/width.md.
"""

# Each lambda is called before its loop goes on.
# ruff: noqa: B023

import json
import os
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from klump import _core

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
if "avx512" in _core.instruction_sets():
    # The OpenBLAS of faiss is too old to recognise new processors.
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"

# ruff: noqa: E402
import numpy as np
from clocks import (
    as_command,
    build_stopwatch,
    in_rust,
    peer_timed,
    print_table,
    shown,
    timed,
    versus,
)
from peers import PEERS, SETTINGS, fuzzy
from sklearn import metrics

import klump

# Rows, columns and clusters.
SHAPES = {"small": (1500, 7, 6), "large": (100_000, 18, 24), "wide": (4000, 384, 12)}
# The most rows for work that grows with their square.
PAIRWISE_ROWS = {
    "affinity": 2000,
    "meap": 1500,
    "dbscan": 4000,
    "drcc": 4000,
    "medoids": 6000,
    "birch": 8000,
    "silhouette": 15_000,
}
# Ten times their rows would take minutes, so their growth is from a tenth.
SLOWEST = {"affinity", "meap"}
GROWTH = "Ten times the rows"
INTERNAL = ["silhouette", "calinski_harabasz", "davies_bouldin"]
CATALOG = {method["name"]: method for method in json.loads(_core.catalog())}
# They have a benchmark of their own.
ON_NEIGHBORS = [name for name in CATALOG if not CATALOG[name]["capabilities"]["centers"]]
ON_NEIGHBORS.append("meanshift")


def rows(n_rows: int, n_cols: int, k: int) -> np.ndarray:
    """Groups of unequal size with correlated columns and tails heavier than Gaussian."""
    random = np.random.default_rng(n_cols)
    means = random.normal(size=(k, n_cols)) * (8 / n_cols**0.5 + 0.3)
    group = random.choice(k, n_rows, p=random.dirichlet(np.full(k, 4.0)))
    shared = random.normal(size=(n_rows, 3)) @ random.normal(size=(3, n_cols)) * 0.3
    return (means[group] + shared + random.standard_t(8, size=(n_rows, n_cols))) / n_cols**0.5


def rows_for(name: str, shape: str, factor: float = 1) -> tuple[np.ndarray, int]:
    n_rows, n_cols, k = SHAPES[shape]
    return rows(int(factor * min(n_rows, PAIRWISE_ROWS.get(name, n_rows))), n_cols, k), k


def parameters(name: str, k: int) -> dict[str, Any]:
    finds_k = name == "affinity" or CATALOG[name]["capabilities"]["k"] == "found"
    return {**({} if finds_k else {"n_clusters": k}), **SETTINGS.get(name, {})}


def ours(name: str, k: int) -> Any:
    given = {"n_components": k} if name == "gmm" else parameters(name, k)
    return getattr(klump, CATALOG[name]["class"])(**given, random_state=0)


def growth(name: str, usual: float) -> str:
    X, k = rows_for(name, "large", 0.1 if name in SLOWEST else 10)
    other = timed(lambda: ours(name, k).fit(X))[0]
    return f"{usual / other if name in SLOWEST else other / usual:.0f}x"


def other_interfaces(name: str, X: np.ndarray, k: int, folder: Path) -> list[list[float]]:
    """The times of fit and of any predict: in Rust, and as commands."""
    given, file, model = parameters(name, k), folder / "rows.npy", folder / "model.klump"
    np.save(file, X)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in SETTINGS.get(name, {}).items()]
    flags += [f"-k{k}"] if "n_clusters" in given else []
    command = [as_command("fit", file, "--method", name, "--model", model, *flags)]
    if CATALOG[name]["capabilities"]["predict"]:
        command.append(as_command("predict", model, file, "--labels", folder / "labels.csv"))
    return [in_rust(X, name, json.dumps(given), folder), command]


def race_methods(names: list[str], folder: Path) -> None:
    fits, predictions, interfaces = defaultdict(list), defaultdict(list), {}
    for name in names or [name for name in CATALOG if name not in ON_NEIGHBORS]:
        others = []
        for shape in SHAPES:
            X, k = rows_for(name, shape)
            own, model = timed(lambda: ours(name, k).fit(X))
            peer, theirs = peer_timed(lambda: PEERS[name](k).fit(X)) if name in PEERS else (None, 0)
            fits[name].append(versus(own, peer))
            if CATALOG[name]["capabilities"]["predict"]:
                own_predict = timed(lambda: model.predict(X))[0]
                predicts = hasattr(theirs, "predict")
                peer = peer_timed(lambda: theirs.predict(X))[0] if predicts else None
                predictions[name].append(versus(own_predict, peer))
            others.append(other_interfaces(name, X, k, folder))
            if shape == "large":
                grown = growth(name, own)
        fits[name] += [grown, *(predictions[name] or [""] * 3)]
        interfaces[name] = [
            " / ".join(shown(time) for times in others for time in times[way][call : call + 1])
            for call in (0, 1)
            for way in (0, 1)
        ]
    print_table("Method", [*SHAPES, GROWTH, *(f"predict, {shape}" for shape in SHAPES)], fits)
    columns = [f"{call}, {way}" for call in ("fit", "predict") for way in ("Rust", "command")]
    print_table("Method", columns, interfaces)


def race_at_equal_quality(names: list[str], folder: Path) -> None:
    """The fits in which the peer is quick because it gives up quality."""
    X, k = rows_for("spherical", "large")
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)

    def inertia(fit: Any) -> float:
        lengths = (np.linalg.norm(unit[fit.labels_ == c].sum(0)) for c in range(k))
        return 2 * (len(X) - float(sum(lengths)))

    peer, theirs = peer_timed(lambda: PEERS["spherical"](k).fit(X))
    for effort in ("balanced", "fast"):
        own, fit = timed(lambda: ours("spherical", k).set_params(effort=effort).fit(X))
        lower = 1 - inertia(fit) / inertia(theirs)
        print(f"spherical, large, {effort}: {versus(own, peer)}, inertia {lower:.1%} lower")

    X, k = rows_for("fuzzy", "wide")
    for m in (1.3, 1.1):
        own, fit = timed(lambda: ours("fuzzy", k).set_params(m=m).fit(X))
        peer, theirs = peer_timed(lambda: fuzzy(k, m).fit(X))
        crisp = (fit.predict_proba(X) ** 2).sum(1).mean()
        print(f"fuzzy, wide, m = {m}: {versus(own, peer)}")
        print(f"  partition coefficient {crisp:.3f}, against {theirs[6]:.3f}\n")


def labelled(name: str, shape: str, factor: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, classes and clusters, which agree on half of the rows."""
    X, k = rows_for(name, shape, factor)
    labels = klump.KMeans(k, random_state=0).fit_predict(X)
    return X, np.where(X[:, 0] > 0, labels, np.roll(labels, 1)), labels


def race_metrics(names: list[str], folder: Path) -> None:
    scores = [name.removesuffix("_score") for name in klump.metrics.__all__ if "_score" in name]
    table = defaultdict(list)
    for name in names or sorted(scores, key=lambda name: name not in INTERNAL):
        own, theirs = (
            getattr(module, f"{name}_score", None) for module in (klump.metrics, metrics)
        )
        times, rust = [], []
        for shape, factor in [*((shape, 1) for shape in SHAPES), ("large", 10)]:
            X, truth, labels = labelled(name, shape, factor)
            first = X if name in INTERNAL else truth
            times.append(timed(lambda: own(first, labels))[0])
            if factor == 1:
                peer = peer_timed(lambda: theirs(first, labels))[0] if theirs else None
                table[name].append(versus(times[-1], peer))
                np.array([truth, labels], np.uint32).tofile(folder / "labels.u32")
                rust += in_rust(X, name, folder / "labels.u32", folder)
        table[name] += [f"{times[3] / times[1]:.0f}x", " / ".join(map(shown, rust))]
    print_table("Metric", [*SHAPES, GROWTH, "Rust"], table)

    command = []
    for shape in SHAPES:
        X, _, labels = labelled("", shape)
        np.save(folder / "rows.npy", X)
        np.savetxt(folder / "labels.csv", labels, "%d", header="cluster", comments="")
        command.append(as_command("score", folder / "rows.npy", "--labels", folder / "labels.csv"))
    print(f"`klump score`: {' / '.join(map(shown, command))}\n")


def race_readers(names: list[str], folder: Path) -> None:
    import polars as pl

    formats: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "csv": (pl.DataFrame.write_csv, pl.read_csv),
        "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
        "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
        "npy": (lambda frame, path: np.save(path, frame.to_numpy(order="c")), np.load),
    }
    table = {}
    for name in names or formats:
        (write, read), path, times, command = formats[name], folder / f"rows.{name}", [], []
        for shape, factor in [*((shape, 1) for shape in SHAPES), ("large", 10)]:
            X, k = rows_for(name, shape, factor)
            write(pl.DataFrame(X.round(5)), path)
            own = timed(lambda: _core.Table.read(path, "{}", None))[0]
            times.append((own, timed(lambda: read(path))[0]))
            command.append(as_command("fit", path, "-k", k))
        table[name] = [versus(*pair) for pair in times] + [" / ".join(map(shown, command))]
    print_table("Reader", [*SHAPES, "A million rows", "`klump fit`"], table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    build_stopwatch()
    parts = {
        "methods": race_methods,
        "quality": race_at_equal_quality,
        "metrics": race_metrics,
        "readers": race_readers,
    }
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:2] or parts:
            parts[part](sys.argv[2:], Path(scratch))
