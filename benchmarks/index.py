"""k-means for the cells of a vector index: the time, the error, and what faiss makes of them.

benchmarks/run index [INPUT...]

Each contender runs in a process of its own, and must label all rows.
"""

import sys
import time

import numpy as np
from kmeans.inputs import HERE, HUGE, load
from neighbors import apart

sys.path.append(str(HERE / "kmeans"))

from contenders import RACES, silence, sse  # noqa: E402

CONTENDERS = "klump fast", "superkmeans"
N_QUERIES, N_NEIGHBORS, N_PROBES = 1000, 10, 16


def timed(name: str, data: str) -> tuple[float, np.ndarray, np.ndarray]:
    """The least seconds of three fits, and the centres and labels of the last."""
    silence()
    X, fit, times = load(data)[N_QUERIES:], RACES["whole"][name], []
    fit(X[:3000], 16, 0)
    for seed in range(3):
        start = time.perf_counter()
        centers, labels, _ = fit(X, HUGE[data].k, seed)
        times.append(time.perf_counter() - start)
    return min(times), centers, labels


def recall(data: str, centers: np.ndarray, labels: np.ndarray) -> float:
    """The share of the true neighbours that a search of the nearest cells finds. Ties count."""
    import faiss

    queries, X = np.split(load(data), [N_QUERIES])
    quantizer = faiss.IndexFlatL2(X.shape[1])
    quantizer.add(centers)
    index, cells = faiss.IndexIVFFlat(quantizer, X.shape[1], len(centers)), labels.astype(np.int64)
    index.add_core(len(X), faiss.swig_ptr(X), None, faiss.swig_ptr(cells))
    index.nprobe = N_PROBES
    found, true = index.search(queries, N_NEIGHBORS)[0], faiss.knn(queries, X, N_NEIGHBORS)[0]
    return float(np.mean(found <= 1.001 * true[:, -1:] + 1e-4))


if __name__ == "__main__":
    print("| Input | Library | Seconds | SSE | Recall | Imbalance |")
    for data in sys.argv[1:] or HUGE:
        for name in CONTENDERS:
            seconds, centers, labels = apart(timed, name, data)
            error, found = (
                sse(load(data)[N_QUERIES:], centers, labels),
                recall(data, centers, labels),
            )
            imbalance = len(centers) * np.square(np.bincount(labels) / len(labels)).sum()
            print(
                f"| {data} | {name} | {seconds:.2f} | {error:.4g} | {found:.3f} | {imbalance:.2f} |"
            )
