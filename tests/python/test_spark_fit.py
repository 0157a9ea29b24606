"""Fits on a real cluster, against local fits and MLlib."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from spark_cluster import require_spark

require_spark()

from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.ml import clustering
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DoubleType, FloatType, IntegerType
from spark_frames import B, centers, frame, labels

import klump
from klump.spark import KMeans, _passes

GRID = np.array([[37 * i % 101, i * i % 89] for i in range(100)], float)


@pytest.fixture(scope="module")
def blobs(spark):
    """More rows in each partition than its summary keeps, sorted by group."""
    X, groups = make_blobs(12_000, 5, centers=12, center_box=(-30, 30), random_state=0)
    X = X[np.argsort(groups)]
    dataset = frame(spark, X).cache()
    yield X, dataset
    dataset.unpersist()


def test_tasks_run_outside_the_drivers_jvm(spark):
    executors = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
    assert not spark.sparkContext._jsc.sc().isLocal()
    assert {executor.host() for executor in executors} == {"127.0.0.1"}


def test_default_fit_is_as_good_as_a_local_one_and_its_summary_is_true(blobs):
    X, dataset = blobs
    model = KMeans(k=12).fit(dataset)
    squares = ((X[:, None] - centers(model)) ** 2).sum(2)
    assert np.array_equal(labels(model, dataset), squares.argmin(1))
    assert model.summary.clusterSizes == np.bincount(squares.argmin(1)).tolist()
    assert model.summary.trainingCost == pytest.approx(squares.min(1).sum(), rel=1e-12)
    assert model.summary.trainingCost <= 1.0001 * klump.KMeans(12, random_state=0).fit(X).inertia_
    assert model.summary.numPasses == 2


def test_k_is_chosen_at_no_extra_pass(blobs):
    model = KMeans(k="auto").fit(blobs[1])
    assert (model.getK(), model.summary.k, model.summary.numPasses) == (12, 12, 2)


def test_a_few_remote_rows_count_in_choosing_k(spark):
    """Too few for an even sample, and nearer to the origin than any others."""
    x = F.when(F.col("id") < 2, 0.0).otherwise(1e5 + F.col("id") % 3 * 10 + F.randn(0))
    dataset = spark.range(0, 600_000, 1, 2).select(F.array(x, F.randn(1)).alias("features"))
    sizes = KMeans(k="auto").fit(dataset).summary.clusterSizes
    assert (len(sizes), min(sizes)) == (4, 2)


def test_partitions_sorted_by_cluster_cost_what_shuffled_ones_do(spark):
    X, groups = make_blobs(20_000, 8, centers=30, cluster_std=3.0, random_state=1)
    fits = [KMeans(k=30).fit(frame(spark, rows, 4)) for rows in (X, X[np.argsort(groups)])]
    assert fits[1].summary.trainingCost == pytest.approx(fits[0].summary.trainingCost, rel=0.01)


@pytest.mark.parametrize("n_partitions", [1, 3, 8])
def test_given_centres_on_integers_give_the_local_labels(spark, n_partitions):
    local = klump.KMeans(6, init=GRID[:6]).fit(GRID)
    dataset = frame(spark, GRID, n_partitions)
    model = KMeans(k=6, initialCenters=GRID[:6]).fit(dataset)
    assert np.array_equal(centers(model), local.cluster_centers_)
    assert np.array_equal(labels(model, dataset), local.labels_)


def test_a_failed_and_retried_task_changes_nothing(blobs, tmp_path, monkeypatch):
    dataset, accumulated = blobs[1], _passes._accumulated
    expected = KMeans(k=20, tol=0.01).fit(dataset)

    def fail_once(batches):
        """After the task has done its work, and handed on its result."""
        yield from batches
        context = TaskContext.get()
        if context.attemptNumber() == 0:
            (tmp_path / f"{context.stageId()}-{context.partitionId()}").touch()
            raise RuntimeError("a test fails this attempt")

    def unreliable(rows, job):
        partials = accumulated(rows, job)
        return partials.mapInArrow(fail_once, partials.schema)

    monkeypatch.setattr(_passes, "_accumulated", unreliable)
    model = KMeans(k=20, tol=0.01).fit(dataset)
    assert len(list(tmp_path.iterdir())) >= model.summary.numPasses >= 2
    assert np.array_equal(centers(model), centers(expected))
    assert model.summary.trainingCost == expected.summary.trainingCost
    assert model.summary.clusterSizes == expected.summary.clusterSizes


def test_many_partitions_merge_in_a_tree_and_few_results_reach_the_driver(spark, monkeypatch):
    ids = spark.range(0, 200, 1, 300)
    dataset = ids.select(F.array(F.col("id") % 2 * 100 + F.col("id") % 3).alias("features"))
    received, run = [], _passes.Partitions.run

    def watched(self, job, most):
        partials = list(run(self, job, most))
        received.append((len(partials), most))
        return partials

    monkeypatch.setattr(_passes.Partitions, "run", watched)
    model = KMeans(k=2).fit(dataset)
    assert received == [(2, 8), (19, 256)]
    assert model.summary.clusterSizes == [100, 100]
    assert sorted(centers(model)[:, 0]) == pytest.approx([0.99, 101.0])


def test_sharing_tasks_among_partitions_changes_nothing(blobs, monkeypatch):
    shared = KMeans(k=20, tol=1.0).fit(blobs[1])
    monkeypatch.setattr(_passes, "_TASK_VALUES", 1)
    assert np.array_equal(centers(KMeans(k=20, tol=1.0).fit(blobs[1])), centers(shared))


@pytest.mark.parametrize("mode", ["summary", "k-means||", "random"])
def test_rows_of_no_weight_never_become_centres(spark, mode):
    dataset = frame(spark, [*B, [1000.0], [2000.0]], 3, weights=[3.0, 1.0, 1.0, 1.0, 0.0, 0.0])
    model = KMeans(k=2, initMode=mode, weightCol="w").fit(dataset)
    assert sorted(centers(model)[:, 0]) == [0.25, 10.5]
    assert (model.summary.trainingCost, sorted(model.summary.clusterSizes)) == (1.25, [2, 4])


def test_running_out_of_iterations_is_a_warning(spark):
    with pytest.warns(UserWarning, match="not converged when maxIter=0"):
        model = KMeans(initialCenters=B[:2], maxIter=0).fit(frame(spark, B))
    assert (model.summary.trainingCost, model.summary.numPasses) == (181.0, 1)


@pytest.mark.parametrize("element", [FloatType(), IntegerType()], ids=str)
def test_arrays_are_features(spark, element):
    rows = [[int(x) if element == IntegerType() else x for x in row] for row in B]
    dataset = frame(spark, rows, kind=ArrayType(element))
    model = KMeans().fit(dataset)
    assert centers(model).tolist() == [[0.5], [10.5]]
    assert labels(model, dataset).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_wide_sparse_and_dense_vectors_give_mllibs_clusters_and_cost(spark, measure):
    width = 1 << 16
    rows = [Vectors.sparse(width, {i % 2: 5.0, 10 + 1000 * i: 1.0}) for i in range(12)]
    rows[3] = Vectors.dense(rows[3].toArray())
    dataset = frame(spark, rows).cache()
    ours = KMeans(k=2, distanceMeasure=measure).fit(dataset)
    theirs = clustering.KMeans(k=2, distanceMeasure=measure, seed=1).fit(dataset)
    assert ours.summary.trainingCost == pytest.approx(theirs.summary.trainingCost, rel=1e-9)
    by_first = [sorted(model.clusterCenters(), key=lambda c: c[0]) for model in (ours, theirs)]
    np.testing.assert_allclose(*by_first, atol=1e-12)
    found = labels(ours, dataset)
    assert found.tolist() == [found[0], 1 - found[0]] * 6
    assert ours.predict(rows[1]) == found[1]


def test_only_an_uncached_frame_is_cached_and_only_during_the_fit(spark):
    computed = spark.sparkContext.accumulator(0)

    @F.udf("array<double>")
    def features(i):
        computed.add(1)
        return [float(i)]

    held = spark.sparkContext._jsc.getPersistentRDDs().size()
    KMeans().fit(spark.range(0, 4, 1, 2).select(features("id").alias("features")))
    assert computed.value == 4
    assert spark.sparkContext._jsc.getPersistentRDDs().size() == held


def test_a_cache_of_the_same_column_is_left_alone(spark):
    dataset = frame(spark, B, kind=ArrayType(DoubleType()))
    theirs = dataset.select(F.col("features").alias("values")).cache()
    KMeans().fit(dataset)
    assert theirs.storageLevel.useMemory


@pytest.mark.parametrize("refused", ["persist", "storageLevel"])
def test_a_cluster_without_a_cache_fits_all_the_same(spark, monkeypatch, refused):
    def refuse(*_):
        raise AnalysisException(message)

    dataset, message = frame(spark, B), "[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE"
    monkeypatch.setattr(
        type(dataset), refused, refuse if refused == "persist" else property(refuse)
    )
    monkeypatch.setattr(type(dataset), "unpersist", refuse)
    assert centers(KMeans().fit(dataset)).tolist() == [[0.5], [10.5]]
    message = "another failure"
    with pytest.raises(AnalysisException, match=message):
        KMeans().fit(dataset)


DOUBLES = ArrayType(DoubleType())
BAD_ROWS = {
    "null": ({"features": [*B[:3], None]}, "partition 1, row 1 has null features"),
    "nan": ({"features": [*B[:3], [np.nan]]}, "partition 1, row 1, column 0 is NaN"),
    "sparse": ({"features": [Vectors.sparse(99, {7: np.inf})] * 2}, "column 7 is infinity"),
    "hole": ({"features": [[0.0, None]] * 2, "kind": DOUBLES}, "row 0, column 1 is null"),
    "ragged": ({"features": [[0.0], [1.0, 2.0]] * 2}, "row 1 has 2 features where 1"),
    "widths": ({"features": [[0.0], [1.0, 2.0]]}, "1 features in partition 0 and 2 in partition 1"),
    "negative": ({"features": B, "weights": [1.0, -1.0, 1.0, 1.0]}, "row 1 has weight -1.0"),
    "null weight": ({"features": B, "weights": [1.0, None, 1.0, 1.0]}, "row 1 has a null weight"),
    "no weight": ({"features": B, "weights": [0.0] * 4}, "no row has a weight above zero"),
    "empty": ({"features": []}, "the DataFrame is empty"),
    "few": ({"features": B[:1]}, "n_samples=1 should be >= n_clusters=2"),
}


@pytest.mark.parametrize(("rows", "message"), BAD_ROWS.values(), ids=BAD_ROWS)
def test_bad_rows_are_clear_errors_on_the_driver(spark, rows, message):
    with pytest.raises(ValueError, match=message):
        KMeans(weightCol="w").fit(frame(spark, **rows))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 0}, "k must be between"),
        ({"initMode": "kmeans"}, "initMode must be"),
        ({"maxIter": -1}, "maxIter must be"),
        ({"tol": np.nan}, "tol must be"),
        ({"distanceMeasure": "l1"}, "distanceMeasure must be"),
        ({"k": "auto", "initMode": "random"}, "needs initMode"),
        ({"initialCenters": [[1.0]]}, "1 initial centres were given; it takes 2"),
        ({"initialCenters": [[1.0, 2.0]] * 2}, "has 1 features where 2 were expected"),
        ({"featuresCol": "x"}, "featuresCol 'x' is not among"),
        ({"featuresCol": "id"}, "VectorAssembler"),
        ({"weightCol": "features"}, "must hold numbers"),
        ({"predictionCol": "id"}, "'id' exists already"),
        ({"intermediateStorageLevel": "ram"}, "must name a StorageLevel"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(spark, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        KMeans(**params).fit(frame(spark, B))
