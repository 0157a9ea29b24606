"""k-means on Apache Spark, in place of `pyspark.ml.clustering.KMeans`."""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ModuleNotFoundError(
        "klump.spark needs PySpark: pip install 'klump[spark]'", name="pyspark"
    )

from klump.spark._estimator import KMeans
from klump.spark._model import KMeansModel, KMeansSummary

__all__ = ["KMeans", "KMeansModel", "KMeansSummary"]

# Spark saves the module with the class's name, and saved pipelines must outlive private modules.
KMeans.__module__ = KMeansModel.__module__ = KMeansSummary.__module__ = __name__
