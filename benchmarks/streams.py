"""Streaming k-means and BIRCH: speed against the peers, quality against batch k-means, and growth.

benchmarks/run streams [ingest] [overlap] [queries] [rows] [birch] [quality] [intervals] [growth]
    [command]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from kmeans.inputs import mixture, table
from sklearn import cluster

import klump

K = 30
METHODS = ["ct", "cc", "rcc", "online-cc"]
CHART = Path(__file__).parents[1] / "docs" / "images" / "streams.svg"
COMMAND = [sys.executable, "-m", "klump", "stream"]


def seconds(call: Callable[..., Any], *arguments: Any, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def batches(X: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (X[start : start + size] for start in range(0, len(X), size))


def feed(model: Any, X: np.ndarray, size: int) -> Any:
    for batch in batches(X, size):
        model.partial_fit(batch)
    return model


def inertia(X: np.ndarray, centers: Any) -> float:
    model = klump.KMeans()
    model.cluster_centers_ = np.asarray(centers, np.float64)
    return -model.score(X)


def ours(k: int = K, **params: Any) -> klump.StreamingKMeans:
    return klump.StreamingKMeans(k, random_state=0, **params)


def minibatch(k: int = K) -> cluster.MiniBatchKMeans:
    return cluster.MiniBatchKMeans(k, random_state=0, compute_labels=False)


def drifting(n_rows: int = 200_000) -> np.ndarray:
    """Twenty groups that wander several times their own width."""
    random = np.random.default_rng(0)
    group, age = random.integers(20, size=n_rows), np.linspace(0, 1, n_rows)[:, None]
    start, way = random.normal(scale=4, size=(2, 20, 10))
    return start[group] + age * way[group] + random.normal(size=(n_rows, 10))


def ingest() -> None:
    """Million rows a second in batches of 10,000, and the inertia over batch k-means's."""
    from betula_cluster import Betula

    def betula(k: int) -> Any:
        return Betula(k, feature="spherical", method="kmeans")

    for n_rows, n_cols, k in [(2_000_000, 12, K), (2_000_000, 3, 10), (500_000, 64, 100)]:
        X = mixture(n_rows, n_cols, k).astype(np.float64)
        best = klump.KMeans(k, random_state=0).fit(X).inertia_
        for name, new in [("klump", ours), ("scikit-learn", minibatch), ("betula", betula)]:
            models = [new(k) for _ in range(2 if name == "betula" else 7)]
            rate = n_rows / min(seconds(feed, model, X, 10_000, repeats=1) for model in models)
            finish = models[0].partial_fit if name == "betula" else lambda: None
            last = seconds(lambda f=finish, m=models[0]: (f(), m.cluster_centers_), repeats=1)
            ratio = inertia(X, models[0].cluster_centers_) / best
            print(f"{n_cols} columns, k={k}, {name}: {rate / 1e6:.1f}M rows/s,", end=" ")
            print(f"then {last * 1e3:.0f} ms for the centres; inertia {ratio:.3f}")


def overlap() -> None:
    """A million shuffled rows of nine groups in batches of 10,000, against scikit-learn."""
    print("| Columns | k | Inertia over scikit-learn's | klump | scikit-learn | Lead | Query |")
    print("|---" * 7 + "|")
    for n_cols in 2, 4, 12, 32, 64:
        X = mixture(1_000_000, n_cols, 9).astype(np.float64)
        for k in 10, K, 100:
            pairs = [(ours(k), minibatch(k)) for _ in range(3)]
            times = [[seconds(feed, each, X, 10_000, repeats=1) for each in pair] for pair in pairs]
            (klumps, peers), (model, peer) = len(X) / np.min(times, axis=0) / 1e6, pairs[0]
            query = seconds(lambda model=model: model.cluster_centers_, repeats=1)
            ratio = inertia(X, model.cluster_centers_) / inertia(X, peer.cluster_centers_)
            print(f"| {n_cols} | {k} | {ratio:.4f} | {klumps:.1f} | {peers:.1f} |", end=" ")
            print(f"{klumps / peers:.1f}× | {query * 1e3:.0f} ms |", flush=True)


def ask_often(new: Callable[[], Any], X: np.ndarray, interval: int) -> float:
    """Returns the seconds that the queries took."""
    model, asking = new(), 0.0
    for batch in batches(X, interval):
        model.partial_fit(batch)
        start = time.perf_counter()
        model.cluster_centers_  # noqa: B018
        asking += time.perf_counter() - start
    return asking


def queries() -> None:
    """The centres after every 100 rows."""
    for n_rows in 100_000, 1_000_000:
        X = mixture(n_rows, 12, K).astype(np.float64)
        klumps, peers = (seconds(ask_often, new, X, 100, repeats=2) for new in (ours, minibatch))
        print(f"{n_rows} rows: klump {klumps:.3f} s, scikit-learn {peers:.3f} s,", end=" ")
        print(f"{peers / klumps:.1f}x")


def rows() -> None:
    """Microseconds for one row, each in the form that its library takes."""
    from river.cluster import CluStream, KMeans

    X = mixture(200_000, 12, K).astype(np.float64)
    arrays, dicts = list(batches(X, 1)), [dict(enumerate(row)) for row in X[:20_000].tolist()]

    def each(learn: Callable[[Any], Any], items: list[Any]) -> float:
        return seconds(lambda: [learn(item) for item in items], repeats=1) / len(items) * 1e6

    print(f"klump {each(ours().partial_fit, arrays):.2f},", end=" ")
    print(f"river KMeans {each(KMeans(K, seed=0).learn_one, dicts):.1f},", end=" ")
    print(f"klump CluStream {each(klump.CluStream(10).partial_fit, arrays):.2f},", end=" ")
    print(f"river CluStream {each(CluStream(10, seed=0).learn_one, dicts[:1500]):.0f}")


def birch() -> None:
    """A whole fit, with labels."""
    from sklearn.metrics import adjusted_rand_score

    cases = {
        "mixture, 2 columns": (mixture(100_000, 2, K), 0.5),
        "mixture, 12 columns": (mixture(50_000, 12, K), 3.0),
        "Letter": (table("letter.csv"), 3.0),
        "Letter, default threshold": (table("letter.csv")[:10_000], 0.5),
    }
    for name, (X, threshold) in cases.items():
        X = np.ascontiguousarray(X, np.float64)
        a, b = (cls(n_clusters=K, threshold=threshold) for cls in (klump.Birch, cluster.Birch))
        klumps, peers = seconds(a.fit, X), seconds(b.fit, X, repeats=1)
        print(f"{name}: {len(a.subcluster_centers_)} subclusters, klump {klumps:.3f} s,", end=" ")
        print(f"scikit-learn {peers:.2f} s, {peers / klumps:.0f}x,", end=" ")
        print(f"agreement {adjusted_rand_score(a.labels_, b.labels_):.3f}")


def through_command(X: np.ndarray) -> Any:
    import polars as pl

    csv = pl.DataFrame(X).write_csv().encode()
    options = ["-k", str(K), "--scale", "none"]
    done = subprocess.run([*COMMAND, *options], input=csv, capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])["centers"]


def quality() -> None:
    """Inertia over that of scikit-learn's KMeans (k-means++, the mean of three seeds)."""
    sets = {name: table(name) for name in ["covertype_93k.parquet", "shuttle.csv", "letter.csv"]}
    for name, given in (sets | {"drifting": drifting()}).items():
        given = np.ascontiguousarray(given, np.float64)
        by_spread = given[np.argsort(given[:, given.std(0).argmax()], kind="stable")]
        orders = {"shuffled": np.random.default_rng(0).permutation(given), "sorted": by_spread}
        for order, X in (orders | ({"in time": given} if name == "drifting" else {})).items():
            stops = [len(X) * part // 400 * 100 for part in (1, 2, 3)] + [len(X)]
            batch = [
                np.mean([cluster.KMeans(K, random_state=s).fit(X[:n]).inertia_ for s in range(3)])
                for n in stops
            ]
            centers = {
                "once": feed(ours(), X, 1000).cluster_centers_,
                "command": through_command(X),
                "sequential": ours(method="sequential").partial_fit(X).cluster_centers_,
                "scikit-learn": feed(minibatch(), X, 1000).cluster_centers_,
            }
            ratios = {who: inertia(X, found) / batch[-1] for who, found in centers.items()}
            # Asked all along, and judged at its worst of four moments.
            for method in METHODS:
                model, ratios[method] = ours(method=method), 0
                for start, stop, best in zip([0, *stops], stops, batch, strict=False):
                    for part in batches(X[start:stop], 100 if method == "online-cc" else 1000):
                        found = model.partial_fit(part).cluster_centers_
                    ratios[method] = max(ratios[method], inertia(X[:stop], found) / best)
            print(name, order, ", ".join(f"{who} {ratio:.3f}" for who, ratio in ratios.items()))


def intervals() -> None:
    """The paper's experiment on Covertype: time against the rows between queries."""
    import matplotlib.pyplot as plt

    X = np.random.default_rng(0).permutation(table("covertype_93k.parquet").astype(np.float64))
    gaps = [100, 400, 1600, 6400]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "klump", "font.size": 9})
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
    for method, marker in zip(METHODS, "os^D", strict=True):
        each, total = [], []
        for gap in gaps:
            start = time.perf_counter()
            asking = ask_often(lambda method=method: ours(method=method), X, gap)
            total.append(time.perf_counter() - start)
            each.append(1e3 * asking / np.ceil(len(X) / gap))
        print(method, "ms a query", np.round(each, 3), "total s", np.round(total, 3))
        left.loglog(gaps, each, marker=marker, label=method)
        right.loglog(gaps, total, marker=marker)
    for axes, title in (left, "Milliseconds for a query"), (right, "Seconds for the whole stream"):
        axes.set_title(title, loc="left")
        axes.set_xticks(gaps, [f"{gap:,}" for gap in gaps])
        axes.set_xticks([], minor=True)
        axes.set_xlabel("Rows between queries")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(CHART, metadata={"Date": None})


def growth() -> None:
    """A hundred million rows, in batches of 10,000 that never repeat."""
    base, random, model = mixture(1_000_000, 12, K), np.random.default_rng(0), ours()
    taken, before = 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        for million in range(1, 101):
            X = base + random.normal(scale=0.1, size=12)
            taken += seconds(feed, model, X, 10_000, repeats=1)
            del X
            if million in (1, 3, 10, 30, 60, 100):
                model.save(state := Path(folder, "state"))
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
                print(f"{million}M rows: {(million - before) / taken:.1f}M rows/s,", end=" ")
                print(f"state {state.stat().st_size / 1e6:.1f} MB, peak {peak:.0f} MB")
                taken, before = 0.0, million


def command() -> None:
    """From a CSV file, against polars's batches with scikit-learn's partial_fit."""
    import polars as pl

    def peer(path: Path) -> None:
        model = minibatch()
        for frame in pl.scan_csv(path).collect_batches(chunk_size=10_000):
            model.partial_fit(frame.to_numpy(order="c"))

    with tempfile.TemporaryDirectory() as folder:
        path, n_rows = Path(folder, "rows.csv"), 2_000_000
        pl.DataFrame(mixture(n_rows, 12, K)).write_csv(path, float_precision=4)
        print(f"polars with scikit-learn: {n_rows / seconds(peer, path) / 1e6:.1f}M rows/s")
        for flags in [], ["--labels", f"{folder}/labels.csv"]:
            line = [*COMMAND, path, "-k", str(K), *flags]
            taken = seconds(lambda line=line: subprocess.run(line, capture_output=True, check=True))
            print("klump stream", *flags[:1], f"{n_rows / taken / 1e6:.1f}M rows/s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [growth, ingest, overlap, queries, rows, birch, quality, intervals, command]
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"## {part.__name__}: {part.__doc__}")
            part()
