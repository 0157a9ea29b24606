"""What a user of Spark Connect does. The argument is a folder to save in."""

import sys

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession, is_remote

from klump.spark import KMeans, KMeansModel

spark, folder = SparkSession.builder.getOrCreate(), sys.argv[1]
assert is_remote()
# Enough partitions for a level of merges.
dataset = spark.range(0, 30, 1, 10).selectExpr("id", "id % 3 div 2 * 100 + id % 2 as x")
stages = [VectorAssembler(inputCols=["x"], outputCol="features"), KMeans(k=2)]
fitted = Pipeline(stages=stages).fit(dataset)
model = fitted.stages[1]
assert (model.summary.clusterSizes, model.summary.trainingCost) == ([20, 10], 7.5)

fitted.save(f"{folder}/pipeline")
rows = PipelineModel.load(f"{folder}/pipeline").transform(dataset).select("id", "prediction")
assert sorted(map(tuple, rows.collect())) == [(i, i % 3 // 2) for i in range(30)]
model.save(f"{folder}/model")
model.setPredictionCol("segment").write().overwrite().save(f"{folder}/model")
assert KMeansModel.load(f"{folder}/model").getPredictionCol() == "segment"
spark.stop()
