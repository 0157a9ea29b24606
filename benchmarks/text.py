"""Races klump's text vectoriser and sparse k-means against their peers, and scores its topics.

Each contender runs in a process of its own. Times are medians, after one call to warm up.
"""

import argparse
import contextlib
import gzip
import io
import json
import logging
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import cluster, metrics
from sklearn.feature_extraction.text import TfidfVectorizer

import klump

sys.path.insert(0, str(Path(__file__).parent / "kmeans"))
from resources import MEGABYTE, with_peak

SHARED = Path(os.environ.get("KLUMP_SHARED") or Path(__file__).parents[2] / "shared")
TRUE_K = {"thucnews_articles": 10, "bbc_news": 5, "thucnews_titles": 10}
LIMITS = {"min_df": 2, "max_df": 0.5, "sublinear_tf": True}
SEEDS = range(5)
OURS = {"klump": klump.KMeans, "klump, fast": partial(klump.KMeans, effort="fast")}


def load(name: str) -> tuple[list[str], list[str]]:
    with gzip.open(SHARED / "data" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(call: Callable[[int], Any], patience: float = 1.0) -> tuple[float, list[Any]]:
    """The median milliseconds and the results of one call per seed; of two if they are slow."""
    times, results = [], []
    call(len(SEEDS))
    for seed in SEEDS:
        start = time.perf_counter()
        results.append(call(seed))
        times.append(time.perf_counter() - start)
        if seed > 0 and sum(times) > patience:
            break
    return 1e3 * statistics.median(times), results


def vectorizer(library: str, name: str) -> Any:
    if library == "klump":
        return klump.text.TfidfVectorizer(stop_words="auto", **LIMITS)
    if name == "bbc_news":
        return TfidfVectorizer(stop_words="english", **LIMITS)
    module = __import__(library)
    logging.getLogger("jieba").setLevel(logging.ERROR)
    return TfidfVectorizer(analyzer=module.cut, **LIMITS)


def time_vectorizer(library: str, name: str) -> tuple[float, float]:
    texts, _ = load(name)
    start = time.perf_counter()
    vectorizer(library, name).fit_transform(texts)
    first = 1e3 * (time.perf_counter() - start)
    return timed(lambda _: vectorizer(library, name).fit_transform(texts))[0], first


def race_vectorizers() -> None:
    print("| Texts | klump | rjieba + scikit-learn | Ratio | Ratio on the first call |")
    for name in TRUE_K:
        ours, theirs = (apart(time_vectorizer, library, name) for library in ("klump", "rjieba"))
        ratios = f"{theirs[0] / ours[0]:.1f} | {theirs[1] / ours[1]:.1f}"
        print(f"| {name} | {ours[0]:.0f} ms | {theirs[0]:.0f} ms | {ratios} |")


def squared_error(X: Any, labels: Any) -> float:
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    sums = members @ X.astype(np.float64)
    return float((X.data.astype(np.float64) ** 2).sum() - (sums.power(2).T / sizes).sum())


def time_kmeans(library: str, X: Any, k: int) -> tuple[float, float]:
    if library == "oneDAL":
        from sklearnex.cluster import KMeans
    else:
        KMeans = {**OURS, "scikit-learn": cluster.KMeans}.get(library)

    def labels(seed: int) -> Any:
        if library != "sparsekmeans":
            return KMeans(k, random_state=seed).fit(X).labels_
        from sparsekmeans import LloydKmeans

        with contextlib.redirect_stdout(io.StringIO()):
            return LloydKmeans(n_clusters=k, n_threads=os.cpu_count(), random_state=seed).fit(X)

    milliseconds, results = timed(labels)
    return milliseconds, statistics.mean(squared_error(X, labels) for labels in results)


def race_kmeans(peers: list[str]) -> None:
    print(f"| TF-IDF of | k | {' | '.join([*OURS, *peers])} | Ratio to the fastest |")
    for name, true_k in TRUE_K.items():
        # As users have it: from scikit-learn's vectoriser, with its columns unsorted.
        X = vectorizer("rjieba", name).fit_transform(load(name)[0])
        for k in (true_k, 50):
            results = [apart(time_kmeans, library, X, k) for library in (*OURS, *peers)]
            cells = " | ".join(f"{time:.0f} ms, SSE {error:.1f}" for time, error in results)
            ratio = min(time for time, _ in results[len(OURS) :]) / results[0][0]
            print(f"| {name} | {k} | {cells} | {ratio:.1f} |", flush=True)


def time_sweep(library: str) -> float:
    """One call, from raw text, with the dictionary still to be loaded."""
    texts, _ = load("thucnews_articles")
    start = time.perf_counter()
    if library == "klump":
        klump.fit(texts, k=range(2, 31))
    else:
        X = vectorizer(library, "thucnews_articles").fit_transform(texts)
        for k in range(2, 31):
            metrics.silhouette_score(X, cluster.KMeans(k, random_state=0).fit(X).labels_)
    return time.perf_counter() - start


def race_sweep() -> None:
    ours = statistics.median(apart(time_sweep, "klump") for _ in range(3))
    theirs = apart(time_sweep, "jieba")
    print(
        f"K = 2..30: klump {ours:.2f} s, jieba + scikit-learn {theirs:.1f} s, {theirs / ours:.1f}x"
    )


def score_topics() -> None:
    print("| Texts | NMI at the true K | K chosen, by seed |")
    for name, k in TRUE_K.items():
        texts, truth = load(name)
        fits = (klump.fit(texts, k=k, seed=seed) for seed in SEEDS)
        nmi = statistics.mean(metrics.normalized_mutual_info_score(truth, f.labels) for f in fits)
        chosen = [
            int(klump.fit(texts, seed=seed, method="spherical").labels.max()) + 1 for seed in SEEDS
        ]
        print(f"| {name} | {nmi:.3f} | {chosen} |", flush=True)


def short_texts() -> dict[str, list[tuple[list[str], list[str]]]]:
    """Five sets of each kind, or one set five times. Each is clustered with a seed of its own."""
    bank = pd.read_csv(SHARED / "data" / "banking77.csv.gz")
    intents, random = bank.category.unique(), np.random.default_rng(1)

    def questions(count: int) -> tuple[list[str], list[str]]:
        rows = bank[bank.category.isin(random.choice(intents, count, replace=False))]
        return list(rows.text), list(rows.category)

    articles, sections = load("bbc_news")
    paragraphs = [text.split("\n\n") for text in articles]
    return {
        **{f"banking77, {k} intents": [questions(k) for _ in SEEDS] for k in (6, 20, 77)},
        "BBC headlines": [([parts[0] for parts in paragraphs], sections)] * len(SEEDS),
        "BBC openings": [([parts[1][:200] for parts in paragraphs], sections)] * len(SEEDS),
    }


def score_short_texts() -> None:
    def ours(texts: list[str], k: int, seed: int) -> Any:
        return klump.fit(texts, k=k, seed=seed).labels

    def theirs(stop_words: str | None, texts: list[str], k: int, seed: int) -> Any:
        X = TfidfVectorizer(stop_words=stop_words).fit_transform(texts)
        return cluster.KMeans(k, n_init=10, random_state=seed).fit(X).labels_

    print("| Texts, AMI at the true K | klump | scikit-learn | The same without stop words |")
    for name, sets in short_texts().items():
        means = [
            statistics.mean(
                metrics.adjusted_mutual_info_score(truth, fit(texts, len(set(truth)), seed))
                for seed, (texts, truth) in enumerate(sets)
            )
            for fit in (ours, partial(theirs, None), partial(theirs, "english"))
        ]
        print(f"| {name} | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


def time_many(n_documents: int) -> tuple[float, float]:
    """Each document is the first half of one headline and the second half of another."""
    titles, _ = load("thucnews_titles")
    pairs = np.random.default_rng(0).integers(len(titles), size=(n_documents, 2))
    texts = [titles[a][: len(titles[a]) // 2] + titles[b][len(titles[b]) // 2 :] for a, b in pairs]
    klump.fit(texts[:100], k=2)
    start = time.perf_counter()
    _, grown = with_peak(lambda: klump.fit(texts, k=100))
    return time.perf_counter() - start, grown / MEGABYTE


def show_growth() -> None:
    print("| Short documents, k = 100 | Time | Growth of peak memory |")
    for n_documents in (50_000, 100_000, 200_000, 400_000):
        seconds, megabytes = apart(time_many, n_documents)
        print(f"| {n_documents:,} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    parts = {
        "vectorizer": race_vectorizers,
        "kmeans": lambda: race_kmeans(arguments.peers),
        "sweep": race_sweep,
        "topics": score_topics,
        "short": score_short_texts,
        "growth": show_growth,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    peers = ["scikit-learn", "oneDAL", "sparsekmeans"]
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    arguments = parser.parse_args()
    # Where set, these hold the peers to an older instruction set.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for part in arguments.parts:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
