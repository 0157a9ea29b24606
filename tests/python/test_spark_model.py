"""The model among Spark's other stages, on disk, and outside Spark."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import drawn
import numpy as np
import pandas as pd
import pytest
import test_docs
from spark_cluster import require_spark, spark_version

require_spark()

from pyspark.errors import PythonException
from pyspark.ml import Pipeline, PipelineModel, clustering
from pyspark.ml.evaluation import ClusteringEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import functions as F
from spark_frames import B, centers, frame, labels

import klump
from klump.spark import KMeans, KMeansModel

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def table():
    groups = np.arange(60) % 3
    noise = np.random.default_rng(0).normal(size=(2, 60))
    return pd.DataFrame({"id": range(60), "x": 20.0 * groups + noise[0], "y": noise[1]})


@pytest.fixture(scope="module")
def dataset(spark, table):
    return spark.createDataFrame(table).coalesce(2).cache()


@pytest.fixture(scope="module")
def pipeline(spark):
    return Pipeline(
        stages=[VectorAssembler(inputCols=["x", "y"], outputCol="features"), KMeans(k=3)]
    )


@pytest.fixture(scope="module")
def fitted(pipeline, dataset):
    return pipeline.fit(dataset)


def klump_command(*args):
    subprocess.run([sys.executable, "-m", "klump", *map(str, args)], check=True)


def test_mllibs_parameters_and_attributes_are_all_here(fitted):
    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    assert public(clustering.KMeans) - public(KMeans) == set()
    assert public(clustering.KMeansModel) - public(KMeansModel) == set()
    assert public(clustering.KMeansSummary) - public(fitted.stages[1].summary) == set()


def test_transform_adds_one_integer_column(fitted, dataset):
    summary, result = fitted.stages[1].summary, fitted.transform(dataset)
    assert result.dtypes == [*dataset.dtypes, ("features", "vector"), ("prediction", "int")]
    assert result.schema["prediction"].metadata["ml_attr"]["num_vals"] == 3
    assert np.bincount([label for (label,) in summary.cluster.collect()]).tolist() == [20] * 3


def test_vectors_straight_from_parquet_are_labelled_in_batches_and_streams(spark, fitted, tmp_path):
    model, path = fitted.stages[1], str(tmp_path / "rows")
    model.summary.predictions.withColumnRenamed("prediction", "before").write.parquet(path)
    rows = spark.read.parquet(path)
    some = model.transform(rows).where("id < 7")
    assert [row.prediction == row.before for row in some.collect()] == [True] * 7
    assert "LessThan(id,7)" in some._jdf.queryExecution().executedPlan().toString()

    stream = model.transform(spark.readStream.schema(rows.schema).parquet(path))
    writer = stream.writeStream.format("memory").queryName("labelled").trigger(availableNow=True)
    writer.option("checkpointLocation", str(tmp_path / "state")).start().awaitTermination()
    assert [row.prediction == row.before for row in spark.table("labelled").collect()] == [
        True
    ] * 60


def test_transform_names_a_bad_row(spark, fitted):
    with pytest.raises(PythonException, match="row 0 has 1 features where 2 were expected"):
        fitted.stages[1].transform(frame(spark, B, 1)).collect()


def test_pipelines_are_saved_and_loaded(pipeline, fitted, dataset, tmp_path):
    pipeline.save(str(tmp_path / "estimator"))
    assert Pipeline.load(str(tmp_path / "estimator")).getStages()[1].getK() == 3
    fitted.save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    model, before = loaded.stages[1], fitted.stages[1]
    assert (model.uid, model.getK(), model.hasSummary) == (before.uid, 3, False)
    assert np.array_equal(centers(model), centers(before))
    assert np.array_equal(labels(loaded, dataset), labels(fitted, dataset))


def test_a_saved_model_is_replaced_only_when_asked(fitted, tmp_path):
    model, path = fitted.stages[1], str(tmp_path / "model")
    model.save(path)
    renamed = model.copy({model.predictionCol: "segment"})
    with pytest.raises(Exception, match="already exists"):
        renamed.save(path)
    renamed.write().overwrite().save(path)
    assert KMeansModel.load(path).getPredictionCol() == "segment"


def test_the_first_saved_layout_still_loads(spark):
    model = KMeansModel.load(str(FIXTURES / "spark-format-1"))
    assert centers(model).tolist() == [[0.5], [10.5]]
    assert model.getPredictionCol() == "segment"


def test_none_is_the_default_and_survives_saving(spark, tmp_path):
    nothing = dict.fromkeys(["weightCol", "seed", "initialCenters", "tol"])
    KMeans(**nothing).save(str(tmp_path / "estimator"))
    estimator = KMeans.load(str(tmp_path / "estimator"))
    assert (estimator.getWeightCol(), estimator.getSeed(), estimator.getTol()) == (None, 0, 1e-4)
    estimator.setWeightCol("absent").setSeed(3).setSeed(None)
    estimator.fit(frame(spark, B), {estimator.weightCol: None}).save(str(tmp_path / "model"))
    assert centers(KMeansModel.load(str(tmp_path / "model"))).tolist() == [[0.5], [10.5]]


def test_a_model_that_was_saved_with_nulls_loads(spark, tmp_path):
    path = shutil.copytree(FIXTURES / "spark-format-1", tmp_path / "model")
    [part] = (path / "metadata").glob("part-*")
    metadata = json.loads(part.read_text())
    metadata["paramMap"] |= dict.fromkeys(["weightCol", "seed", "initialCenters"])
    shutil.rmtree(path / "metadata")
    (path / "metadata").mkdir()
    part.write_text(json.dumps(metadata))
    model = KMeansModel.load(str(path))
    assert (model.getSeed(), labels(model.setPredictionCol(None), frame(spark, B))[3]) == (0, 1)


def test_columns_are_found_in_any_case_unless_spark_minds(spark, dataset, table, tmp_path):
    local = klump.fit(table[["x", "y"]], 3)
    local.save(tmp_path / "m.klump")
    model, shouted = KMeansModel.loadKlump(tmp_path / "m.klump"), dataset.toDF("id", "X", "Y")
    assert np.array_equal(labels(model, shouted), local.labels)
    fitted = KMeans(featuresCol="FEATURES", weightCol="W").fit(frame(spark, B))
    assert labels(fitted, frame(spark, B)).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="'prediction' exists already"):
        model.transform(shouted.withColumn("Prediction", F.lit(0)))
    spark.conf.set("spark.sql.caseSensitive", "true")
    try:
        with pytest.raises(ValueError, match=r"lacks \['x', 'y'\]"):
            model.transform(shouted)
    finally:
        spark.conf.unset("spark.sql.caseSensitive")


def test_every_type_of_column_reaches_a_model_as_it_does_from_parquet(spark, tmp_path):
    gap = "if(id % 7 = 0, null, {}) as {}".format
    dataset = spark.range(0, 90, 1, 2).selectExpr(
        "id",
        gap("int(id * id % 23)", "count"),
        gap("id % 2 = 0", "flag"),
        gap("cast(id % 11 / 4 as decimal(6, 2))", "price"),
        gap("date_add(date'2024-01-01', int(id * 37 % 50))", "day"),
        gap("timestamp_seconds(1700000000 + id * 7919 % 83 * 4000)", "moment"),
        gap("char(97 + id % 3)", "plan"),
    )
    dataset.coalesce(1).write.parquet(str(tmp_path / "rows"))
    [path] = (tmp_path / "rows").glob("*.parquet")
    local = klump.fit(path, 8, columns=dataset.columns[1:])
    local.save(tmp_path / "m.klump")
    model = KMeansModel.loadKlump(tmp_path / "m.klump")
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    try:
        assert np.array_equal(labels(model, dataset), local.labels)
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def test_cross_validation_picks_k(pipeline, dataset):
    grid = ParamGridBuilder().addGrid(pipeline.getStages()[1].k, [2, 3]).build()
    search = CrossValidator(
        estimator=pipeline,
        estimatorParamMaps=grid,
        evaluator=ClusteringEvaluator(),
        numFolds=2,
        parallelism=2,
        seed=0,
    )
    assert search.fit(dataset).bestModel.stages[1].getK() == 3


def test_a_spark_model_labels_alike_in_python_and_on_the_command_line(
    fitted, dataset, table, tmp_path
):
    fitted.stages[1].saveKlump(tmp_path / "m.klump")
    expected = labels(fitted, dataset)
    assert np.array_equal(klump.load(tmp_path / "m.klump").predict(table[["x", "y"]]), expected)
    table[["y", "id", "x"]].to_csv(tmp_path / "t.csv", index=False)
    klump_command(
        "predict", tmp_path / "m.klump", tmp_path / "t.csv", "--labels", tmp_path / "out.csv"
    )
    assert np.array_equal(pd.read_csv(tmp_path / "out.csv")["cluster"], expected)


def test_an_estimators_model_labels_alike_on_spark(spark, table, tmp_path):
    X = table[["x", "y"]].to_numpy()
    local = klump.SphericalKMeans(4, random_state=0).fit(X)
    local.save(tmp_path / "m.klump")
    model = KMeansModel.loadKlump(tmp_path / "m.klump")
    assert model.getDistanceMeasure() == "cosine"
    assert np.array_equal(labels(model, frame(spark, X)), local.labels_)


@pytest.mark.parametrize("method", ["auto", "hdbscan", "gmm", "medoids"])
def test_a_model_of_any_method_labels_alike_on_spark(spark, method, tmp_path):
    rows = pd.DataFrame(drawn.moons(np.random.default_rng(0))[0], columns=["across", "up"])
    local = klump.fit(rows, "auto" if method == "hdbscan" else 2, method=method)
    local.save(tmp_path / "m.klump")
    model = KMeansModel.loadKlump(tmp_path / "m.klump")
    dataset = spark.createDataFrame(rows.reset_index(names="id"))
    assert local.to_dict()["method"] == method
    assert np.array_equal(labels(model, dataset), local.labels)


def test_the_command_lines_model_prepares_a_dataframes_columns(spark, tmp_path):
    klump_command("fit", PENGUINS, "-k", 3, "--model", tmp_path / "m.klump")
    model = KMeansModel.loadKlump(tmp_path / "m.klump")
    dataset = spark.read.csv(str(PENGUINS), header=True, inferSchema=True, nullValue="NA")
    found = [label for (label,) in model.transform(dataset).select("prediction").collect()]
    assert found == klump.load(tmp_path / "m.klump").predict(PENGUINS).tolist()
    with pytest.raises(ValueError, match=r"lacks \['island'\]"):
        model.transform(dataset.drop("island"))


@pytest.mark.skipif(spark_version() < (4, 1), reason="Spark collects workers' logs from 4.1")
def test_executors_log_a_category_that_training_did_not_see(spark, table, tmp_path):
    klump.fit(table.assign(plan=["a", "b", "c"] * 20), 3).save(tmp_path / "m.klump")
    dataset = spark.createDataFrame(table.assign(plan=["a", "b", "gold"] * 20)).coalesce(1)
    spark.conf.set("spark.sql.pyspark.worker.logging.enabled", "true")
    try:
        KMeansModel.loadKlump(tmp_path / "m.klump").transform(dataset).collect()
        logged = spark.tvf.python_worker_logs().where("logger = 'klump.spark'").collect()
    finally:
        spark.conf.unset("spark.sql.pyspark.worker.logging.enabled")
    assert [row.msg for row in logged if "gold" in row.msg and "partition 0" in row.msg]


def test_a_scaled_arrays_model_prepares_the_features(spark, table, tmp_path):
    X = table[["x", "y"]].to_numpy()
    local = klump.fit(X, 5, scale="standard")
    local.save(tmp_path / "m.klump")
    model = KMeansModel.loadKlump(tmp_path / "m.klump")
    assert np.array_equal(labels(model, frame(spark, X)), local.labels)


def test_the_manuals_examples_run(spark, tmp_path, monkeypatch):
    test_docs.run_python(test_docs.SPARK_PAGE, tmp_path, monkeypatch)


@pytest.mark.skipif(spark_version() < (4, 0), reason="pyspark.ml works over Connect from 4.0")
def test_spark_connect_fits_saves_and_labels(spark, tmp_path):
    """In a process of its own, since PySpark is in one mode at a time."""
    port = spark.conf.get("spark.connect.grpc.binding.port")
    script = Path(__file__).parent / "spark_connect_client.py"
    environment = os.environ | {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
    subprocess.run([sys.executable, script, tmp_path], env=environment, check=True, timeout=300)
