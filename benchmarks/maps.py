"""UMAP against its peers on Fashion-MNIST, each with its defaults.

benchmarks/run maps [NAME...]

Each contender runs in a process of its own, after a smaller fit that loads and compiles it.
One that is not installed is skipped.
"""

import gzip
import os
import sys
import time
import warnings
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from kmeans.inputs import FASHION, load
from neighbors import apart

K = 15
NEW_ROWS = 10_000


def model(module: str, **params: Any) -> Any:
    return import_module(module).UMAP(**params)


CONTENDERS = {
    "klump": partial(model, "klump", random_state=0),
    "manifolds-rs": partial(model, "manifolds_rs"),
    # A seed would hold it to one thread.
    "umap-learn": partial(model, "umap", n_jobs=os.cpu_count()),
}


def timed(name: str) -> tuple[float, float, np.ndarray]:
    """The least seconds of up to three fits, the least processor seconds, and the map."""
    warnings.simplefilter("ignore")
    X = load("fashion-196")
    CONTENDERS[name]().fit_transform(X[:5000])
    times: list[tuple[float, float]] = []
    while len(times) < 3 and sum(wall for wall, _ in times) < 10:
        start = time.perf_counter(), time.process_time()
        places = CONTENDERS[name]().fit_transform(X)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return *np.min(times, axis=0), np.asarray(places)


def classes() -> np.ndarray:
    with gzip.open(FASHION / "train-labels-idx1-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=8)


def nearest(rows: np.ndarray, queries: np.ndarray | None = None) -> np.ndarray:
    import klump

    return klump.NearestNeighbors(K).fit(rows).kneighbors(queries, return_distance=False)


def quality(found: np.ndarray, true: np.ndarray, own: np.ndarray) -> str:
    """How often the neighbours in the map vote for a row's class, and are its true neighbours."""
    votes = np.eye(10, dtype=np.uint8)[classes()[found]].sum(axis=1).argmax(axis=1)
    recall = (found[:, :, None] == true[:, None, :]).any(axis=2).mean()
    return f"class accuracy {np.mean(votes == own):.4f}, recall {recall:.4f}"


def place_new_rows() -> None:
    X = load("fashion-196")
    old, new = X[:-NEW_ROWS], X[-NEW_ROWS:]
    fitted = CONTENDERS["klump"]().fit(old)
    start = time.perf_counter()
    places = fitted.transform(new)
    seconds, found = time.perf_counter() - start, nearest(fitted.embedding_, places)
    scores = quality(found, nearest(old, new), classes()[-NEW_ROWS:])
    print(f"klump, {NEW_ROWS:,} new rows: {seconds:.2f} s, {scores}")


if __name__ == "__main__":
    true = nearest(load("fashion-196"))
    for name in sys.argv[1:] or CONTENDERS:
        try:
            seconds, processor, places = apart(timed, name)
        except ImportError as error:
            print(f"{name}: skipped, {error}")
            continue
        scores = quality(nearest(places), true, classes())
        print(f"{name}: {seconds:.2f} s ({processor:.1f} s of processor), {scores}", flush=True)
    place_new_rows()
