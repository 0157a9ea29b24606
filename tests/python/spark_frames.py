"""DataFrames whose partitions the tests control."""

import numpy as np
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql.types import DoubleType, LongType, StructType

B = [[0.0], [1.0], [10.0], [11.0]]


def frame(spark, features, n_partitions=2, weights=None, kind=None):
    """Consecutive rows share a partition. Lists become dense vectors unless `kind` is given."""
    features = features.tolist() if isinstance(features, np.ndarray) else features
    if kind is None:
        features = [Vectors.dense(row) if isinstance(row, list) else row for row in features]
    schema = StructType().add("id", LongType()).add("features", kind or VectorUDT())
    weights = [1.0] * len(features) if weights is None else weights
    rows = list(zip(range(len(features)), features, weights, strict=True))
    rdd = spark.sparkContext.parallelize(rows, n_partitions)
    return spark.createDataFrame(rdd, schema.add("w", DoubleType()))


def labels(model, dataset):
    rows = model.transform(dataset).select("id", "prediction").collect()
    return np.array([label for _, label in sorted(rows)])


def centers(model):
    return np.array(model.clusterCenters())
