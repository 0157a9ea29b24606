"""Mini-batch and global k-means against scikit-learn. Prints the tables of docs/minibatch.md.

benchmarks/run minibatch [fit|partial_fit|global] [INPUT...]
"""

import gzip
import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)

import numpy as np  # noqa: E402
import sklearn.cluster  # noqa: E402
from kmeans import inputs  # noqa: E402
from sklearn.feature_extraction.text import TfidfVectorizer  # noqa: E402

import klump  # noqa: E402

SEEDS = range(int(os.environ.get("SEEDS", 3)))
Fitter = Callable[[Any, int, int], Any]


def news() -> Any:
    with gzip.open(inputs.DATA / "bbc_news.jsonl.gz", "rt", encoding="utf-8") as lines:
        texts = [part for line in lines for part in json.loads(line)["text"].split("\n\n")]
    matrix = TfidfVectorizer(min_df=2, stop_words="english").fit_transform(texts)
    matrix.sort_indices()
    return matrix


def load(name: str) -> tuple[Any, int]:
    if name == "shuttle":
        return np.ascontiguousarray(inputs.table("shuttle.csv"), np.float64), 7
    if name == "news":
        return news(), 20
    if name == "million":
        return inputs.mixture(1_000_000, 32, 40).astype(np.float32), 40
    return inputs.load(name), inputs.CASES[name].k


def whole(cls: Any, X: Any, k: int, seed: int, **params: Any) -> Any:
    return cls(k, random_state=seed, **params).fit(X)


def batched(cls: Any, batches: list[Any], k: int, seed: int) -> Any:
    model = cls(k, random_state=seed)
    for batch in batches:
        model.partial_fit(batch)
    return model


def race(fit: Fitter, given: Any, X: Any, k: int) -> tuple[float, float]:
    """The median seconds and the mean SSE of all rows, which is recomputed in f64."""
    seconds, errors, judge = [], [], klump.KMeans(k)
    # OpenMP's threads spin for a while after the peer's last call.
    time.sleep(0.3)
    for seed in SEEDS:
        start = time.perf_counter()
        model = fit(given, k, seed)
        seconds.append(time.perf_counter() - start)
        errors.append(model.cluster_centers_.astype(np.float64))
    for seed, judge.cluster_centers_ in enumerate(errors):
        errors[seed] = -judge.score(X)
    return float(np.median(seconds)), float(np.mean(errors))


def against_minibatch(names: list[str], batch_rows: int | None) -> None:
    print("| Input | k | scikit-learn | klump | Faster | SSE ratio |\n|---|---|---|---|---|---|")
    for name in names:
        (X, k), fit = load(name), whole
        given = X
        if batch_rows:
            order = np.random.default_rng(0).permutation(X.shape[0])
            parts = np.array_split(order, max(len(order) // batch_rows, 1))
            given, fit = [X[part] for part in parts], batched
        (theirs, their_sse), (ours, our_sse) = (
            race(partial(fit, library.MiniBatchKMeans), given, X, k)
            for library in (sklearn.cluster, klump)
        )
        print(
            f"| {name}, {X.shape[0]:,} × {X.shape[1]:,} | {k} | {1e3 * theirs:,.1f} ms "
            f"| {1e3 * ours:,.1f} ms | {theirs / ours:.1f}x | {our_sse / their_sse:.3f} |",
            flush=True,
        )


def against_kmeans(names: list[str]) -> None:
    contenders = {
        "KMeans": partial(whole, klump.KMeans),
        "Mini-batch": partial(whole, klump.MiniBatchKMeans),
        "Global": partial(whole, klump.GlobalKMeans),
        "Global mini-batch": partial(whole, klump.GlobalMiniBatchKMeans),
        "The same, `paper`": partial(whole, klump.GlobalMiniBatchKMeans, preset="paper"),
    }
    print(f"| Input | scikit-learn | {' | '.join(contenders)} |\n{'|---' * 7}|")
    for name in names:
        X, k = load(name)
        seconds, sse = race(partial(whole, sklearn.cluster.KMeans), X, X, k)
        cells = []
        for label, fit in contenders.items():
            if label == "Global" and len(X) > 300_000:
                cells.append("not run")
                continue
            ours, our_sse = race(fit, X, X, k)
            cells.append(f"{our_sse / sse:.3f}, {seconds / ours:.1f}x")
        print(f"| {name}, k = {k} | {1e3 * seconds:.0f} ms | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables, names = sys.argv[1:2] or ["fit", "partial_fit", "global"], sys.argv[2:]
    usual = "digits a3 letter shuttle sift pixels mixture-8 fashion-784 news".split()
    if "fit" in tables:
        against_minibatch(names or usual, None)
    if "partial_fit" in tables:
        against_minibatch(names or usual[1:], 1024)
        against_minibatch(names or usual[-4:-1], 10_000)
    if "global" in tables:
        against_kmeans(names or "a3 letter pixels shuttle mixture-8 million".split())
