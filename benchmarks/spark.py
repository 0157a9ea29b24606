"""Races klump.spark.KMeans against MLlib's, on the same cached DataFrame in local mode.

Each input is built once, and kept under `.cache`. Both libraries first fit a hundredth of the rows,
to warm up the JVM and the Python workers. Every cost is computed again, in NumPy, from the centres.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from kmeans.inputs import CACHE, mixture, patches
from pyspark.ml import clustering
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances_argmin_min

import klump
import klump.spark

PARTITIONS = 4


def tfidf(n_rows: int, n_topics: int, n_cols: int = 1 << 18, n_words: int = 100_000) -> Any:
    """Hashed documents of about 80 words by Zipf's law, a third of them from one topic's own."""
    random = np.random.default_rng(0)
    topics = random.choice(n_topics, n_rows, p=random.dirichlet(np.full(n_topics, 3.0)))
    rows = np.repeat(np.arange(n_rows), 10 + random.gamma(2, 35, n_rows).astype(int))
    ranks = (n_words ** random.random(len(rows))).astype(int) - 1
    vocabularies = np.array([random.permutation(n_words) for _ in range(n_topics + 1)])
    words = vocabularies[np.where(random.random(len(rows)) < 1 / 3, topics[rows] + 1, 0), ranks]
    columns = random.integers(n_cols, size=n_words)[words]
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (n_rows, n_cols))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts).sorted_indices()


def by_cluster(X: Any, k: int) -> Any:
    return X[np.argsort(klump.KMeans(k, random_state=0).fit(X).labels_, kind="stable")]


@dataclass(frozen=True)
class Case:
    build: Callable[[], Any]
    k: int


CASES = {
    "dense": Case(lambda: mixture(2_000_000, 64, 150), 100),
    "dense-sorted": Case(lambda: by_cluster(mixture(2_000_000, 64, 150), 100), 100),
    "tfidf": Case(lambda: tfidf(500_000, 30), 20),
    "tfidf-sorted": Case(lambda: by_cluster(tfidf(500_000, 30), 20), 20),
    "narrow": Case(lambda: mixture(2_000_000, 10, 20), 8),
    "patches": Case(patches, 50),
    "small": Case(lambda: mixture(10_000, 10, 20), 8),
}
CONTENDERS: dict[str, Callable[..., Any]] = {
    "klump": klump.spark.KMeans,
    "klump-classic": lambda **params: klump.spark.KMeans(initMode="k-means||", **params),
    "mllib": clustering.KMeans,
    "mllib-block": lambda **params: clustering.KMeans(solver="block", **params),
}


def vectors(X: Any) -> Any:
    """The struct in which Spark stores an ML vector."""
    n_rows, n_cols = X.shape
    if sparse.issparse(X):
        kind, size, offsets, values = 0, n_cols, X.indptr, X.data
        indices = pa.ListArray.from_arrays(offsets, X.indices)
    else:
        kind, size, offsets, values = 1, None, np.arange(n_rows + 1) * n_cols, X.ravel()
        indices = pa.nulls(n_rows, pa.list_(pa.int32()))
    fields = [
        pa.repeat(pa.scalar(kind, "int8"), n_rows),
        pa.repeat(pa.scalar(size, "int32"), n_rows),
    ]
    fields += [indices, pa.ListArray.from_arrays(offsets, values)]
    return pa.StructArray.from_arrays(fields, ["type", "size", "indices", "values"])


def prepared(name: str) -> list[str]:
    """The Parquet file of each partition."""
    paths = [CACHE / f"spark-{name}-{part}.parquet" for part in range(PARTITIONS)]
    if not all(path.exists() for path in paths):
        CACHE.mkdir(exist_ok=True)
        X = CASES[name].build()
        for path, rows in zip(paths, np.array_split(range(X.shape[0]), PARTITIONS), strict=True):
            table = pa.table({"features": vectors(X[rows])})
            pq.write_table(table, path.with_suffix(".partial"), row_group_size=50_000)
            path.with_suffix(".partial").replace(path)
    return [str(path) for path in paths]


def cost(paths: list[str], centers: Any) -> float:
    total = 0.0
    for path in paths:
        _, size, indices, values = pq.read_table(path)["features"].combine_chunks().flatten()
        cells, shape = values.values.to_numpy(), (len(values), centers.shape[1])
        if size.null_count:
            distances = pairwise_distances_argmin_min(cells.reshape(shape), centers)[1]
            total += distances @ distances
        else:
            X = sparse.csr_matrix((cells, indices.values, values.offsets), shape)
            total += cells @ cells + ((centers**2).sum(1) - 2 * (X @ centers.T)).min(1).sum()
    return total


def session() -> SparkSession:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "8g",
        "spark.driver.maxResultSize": "4g",
        "spark.log.level": "ERROR",
        # One partition for each file.
        "spark.sql.files.maxPartitionBytes": "1g",
        "spark.sql.files.openCostInBytes": "1g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def race(dataset: DataFrame, name: str, contender: str, n_seeds: int) -> None:
    make, k = CONTENDERS[contender], CASES[name].k
    make(k=k, maxIter=2).fit(dataset.where(F.rand(0) < 0.01))
    seconds, costs, iterations = [], [], []
    for seed in range(n_seeds):
        start = time.perf_counter()
        model = make(k=k, seed=seed).fit(dataset)
        seconds.append(time.perf_counter() - start)
        costs.append(cost(prepared(name), np.array(model.clusterCenters())))
        iterations.append(model.summary.numIter)
    each = ", ".join(f"{s:.2f} s {c:.6g}" for s, c in zip(seconds, costs, strict=True))
    print(
        f"| {name} | {contender} | {statistics.median(seconds):.2f} s | "
        f"{statistics.mean(costs):.6g} | {iterations} | {each} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--contenders", nargs="*", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--seeds", type=int, default=3, help="fits by klump's default")
    parser.add_argument("--slow-seeds", type=int, default=1, help="fits by each of the others")
    options = parser.parse_args()
    paths = {name: prepared(name) for name in options.cases}
    if not options.contenders:
        return
    print("| Input | Contender | Median time | Mean cost | Iterations | Each fit |")
    with session() as spark:
        for name in options.cases:
            schema = StructType().add("features", VectorUDT())
            dataset = spark.read.schema(schema).parquet(*paths[name]).cache()
            dataset.count()
            for contender in options.contenders:
                n_seeds = options.seeds if contender == "klump" else options.slow_seeds
                race(dataset, name, contender, n_seeds)
            dataset.unpersist()


if __name__ == "__main__":
    main()
