"""How well the default method finds known groups, against k-means alone, and what it costs.

benchmarks/run auto [PART...]

Every row is counted, but for those that a set of shapes itself marks as noise.
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from kmeans.inputs import CACHE, DATA, FASHION, HERE, mixture
from neighbors import apart
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import klump
from klump.text import Embedder

sys.path.append(str(HERE.parent / "tests" / "python"))

import drawn  # noqa: E402

# A name, the rows, their classes, and the options of `klump.fit`.
Set = tuple[str, Any, Any, dict[str, Any]]
AS_IS = {"scale": "none"}
ENGLISH = "all-MiniLM-L6-v2"
# The thresholds were set on the first seeds.
SEEDS = range(100, 110)


def shapes() -> Iterator[Set]:
    for name, rows in pd.read_parquet(DATA / "shapes.parquet").groupby("set"):
        yield name, rows[["x", "y", "z"]].dropna(axis=1), rows.label.to_numpy(), AS_IS


def sipu() -> Iterator[Set]:
    for name in "a1 a2 a3 s1 s2 s3 s4 unbalance dim032 birch1 birch2".split():
        path = next((DATA / "sipu").glob(f"{name}.*"))
        rows = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        yield name, rows.drop(columns="label"), rows.label.to_numpy(), AS_IS


def generated() -> Iterator[Set]:
    for shape in drawn.SHAPES:
        for seed in SEEDS[:3]:
            yield f"{shape.__name__} {seed}", *shape(np.random.default_rng(seed)), AS_IS


def embedded(name: str, texts: list[str]) -> np.ndarray:
    path = CACHE / f"{name}-embedded.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, Embedder(ENGLISH).fit_transform(texts))
    return np.load(path)


def fashion_test(part: str, offset: int) -> np.ndarray:
    with gzip.open(FASHION / f"t10k-{part}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=offset)


def wide() -> Iterator[Set]:
    mnist, tickets = np.load(DATA / "mnist_test.npz"), pd.read_csv(DATA / "banking77.csv.gz")
    yield "MNIST", mnist["X"], mnist["label"], {}
    images = fashion_test("images-idx3", 16).reshape(-1, 784)
    yield "Fashion-MNIST", images, fashion_test("labels-idx1", 8), {}
    yield "digits", *load_digits(return_X_y=True), {}
    yield "banking77, embedded", embedded("banking77", list(tickets.text)), tickets.category, {}


def held_out() -> Iterator[Set]:
    views, faces = np.load(DATA / "mfeat.npz"), np.load(DATA / "orl_faces.npz")
    for name in "fac", "pix":
        yield f"mfeat {name}", views[name], views["label"], {}
    yield "ORL faces", faces["X"], faces["label"], {}


def texts() -> Iterator[Set]:
    tickets = pd.read_csv(DATA / "banking77.csv.gz")
    yield "banking77", list(tickets.text), tickets.category, {}
    yield "banking77, --embed", list(tickets.text), tickets.category, {"embed": ENGLISH}
    for name in "bbc_news", "thucnews_articles", "thucnews_titles":
        rows = pd.read_json(DATA / f"{name}.jsonl.gz", lines=True)
        yield name, list(rows.text), rows.label, {}


def quality(sets: Callable[[], Iterator[Set]], score: Callable[[Any, Any], float]) -> None:
    table = {}
    for name, rows, classes, options in sets():
        truth = np.asarray(classes)
        counts = truth != -1
        k = len(set(truth[counts]))
        fit = partial(klump.fit, rows, **options)
        before = partial(fit, method="spherical" if isinstance(rows, list) else "kmeans")
        fits = {"auto": fit(), "auto, K": fit(k), "k-means": before(), "k-means, K": before(k)}
        scores = {key: score(truth[counts], one.labels[counts]) for key, one in fits.items()}
        table[name] = scores | {"true K": k, "found": fits["auto"].n_clusters}
    frame = pd.DataFrame(table).T
    frame.loc["mean"] = frame.mean()
    print(frame.round(3).to_string(), flush=True)


def without_groups() -> None:
    for name, cloud in (drawn.CLOUDS | {"random texts": drawn.random_texts}).items():
        fits = (klump.fit(cloud(np.random.default_rng(seed))) for seed in SEEDS)
        unclear = sum(fit.best_k is None for fit in fits)
        print(f"No clear clusters, {name}: {unclear} of {len(SEEDS)}", flush=True)


def best_seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(5):
        start, result = time.perf_counter(), call()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(name: str, X: np.ndarray) -> tuple[float, np.ndarray]:
    if name == "klump":
        return best_seconds(lambda: klump.AutoCluster(random_state=0).fit_predict(X))
    from evoc import EVoC

    return best_seconds(lambda: EVoC().fit_predict(X))


def embeddings() -> Iterator[tuple[str, np.ndarray, Any]]:
    random = np.random.default_rng(0)
    X, topics, _ = drawn.themes(random, n_themes=10, n_topics=8, n_rows=250, n_cols=384)
    X += random.normal(0, 4, X.shape)
    yield "generated topics", X / np.linalg.norm(X, axis=1, keepdims=True), topics
    titles, path = pd.read_json(DATA / "thucnews_titles.jsonl.gz", lines=True), CACHE / "titles.npy"
    if not path.exists():
        model = Embedder("paraphrase-multilingual-MiniLM-L12-v2")
        np.save(path, model.fit_transform(list(titles.text)))
    X = np.load(path)
    yield "Chinese headlines", X / np.linalg.norm(X, axis=1, keepdims=True), titles.label


def speed() -> None:
    for name, X, truth in embeddings():
        for library in "klump", "evoc":
            seconds, labels = apart(race, library, X.astype(np.float32))
            score = adjusted_mutual_info_score(truth, labels)
            print(f"{name}, {library}: {seconds:.2f} s, AMI {score:.3f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "rows.csv")
        rows = pd.DataFrame(mixture(1_000_000, 20, 8)).add_prefix("v")
        rows.to_csv(path, index=False, float_format="%.4f")
        for k in "auto", "8":
            for method in "auto", "kmeans":
                line = [sys.executable, "-m", "klump", "fit", path, "-k", k, "--method", method]
                seconds, _ = best_seconds(partial(subprocess.check_output, line))
                print(f"1M x 20, -k {k} --method {method}: {seconds:.2f} s", flush=True)


PARTS = {
    "shapes": partial(quality, shapes, adjusted_rand_score),
    "sipu": partial(quality, sipu, adjusted_rand_score),
    "generated": partial(quality, generated, adjusted_rand_score),
    "wide": partial(quality, wide, adjusted_mutual_info_score),
    "held-out": partial(quality, held_out, adjusted_mutual_info_score),
    "texts": partial(quality, texts, adjusted_mutual_info_score),
    "without-groups": without_groups,
    "speed": speed,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        print(f"\n== {part}")
        PARTS[part]()
