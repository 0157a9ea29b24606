"""The fitted model, its summary, and their storage."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import TaskContext
from pyspark.ml import Model
from pyspark.ml.linalg import Vector
from pyspark.ml.util import (
    DefaultParamsReader,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from klump import _core
from klump._request import request_of
from klump.spark._columns import feature_columns, table_columns
from klump.spark._params import KMeansParams
from klump.spark._udf import Labeller, integer_column
from klump.spark._writer import ParamsWriter

# For each task, since every batch of a partition may repeat them.
_MOST_WARNINGS = 20


@dataclass(frozen=True, eq=False)
class KMeansSummary:
    """How a fit went. The cost and sizes are those of the model's centres on all rows.

    Attributes
    ----------
    trainingCost
        The weighted sum of squared distances to the centres or, under cosine, of 1 - cos.
    clusterSizes
        The rows in each cluster.
    numIter
        How often the centres moved.
    numPasses
        How often all rows were sent to the executors' Python workers.
    """

    k: int
    trainingCost: float
    clusterSizes: list[int]
    numIter: int
    numPasses: int
    featuresCol: str
    predictionCol: str
    _model: KMeansModel = field(repr=False)
    _dataset: DataFrame = field(repr=False)

    @cached_property
    def predictions(self) -> DataFrame:
        """The training DataFrame with the prediction column."""
        return self._model.transform(self._dataset)

    @property
    def cluster(self) -> DataFrame:
        """The prediction column alone."""
        return self.predictions.select(self.predictionCol)

    @classmethod
    def _of(cls, model: KMeansModel, dataset: DataFrame, n_passes: int) -> KMeansSummary:
        native = model._native
        assert native.training is not None and native.sizes is not None
        inertia, n_iter = native.training
        assert inertia is not None
        return cls(
            k=len(native.sizes),
            # On unit vectors a squared distance is 2 - 2 cos.
            trainingCost=inertia / 2 if native.is_cosine else inertia,
            clusterSizes=native.sizes,
            numIter=n_iter,
            numPasses=n_passes,
            featuresCol=model.getFeaturesCol(),
            predictionCol=model.getPredictionCol(),
            _model=model.copy(),
            _dataset=dataset,
        )


class KMeansModel(Model, KMeansParams, MLReadable["KMeansModel"], MLWritable):
    """Centres that label the rows of a DataFrame. Made by `KMeans.fit`, `load` or `loadKlump`."""

    def __init__(self, native: _core.Model) -> None:
        super().__init__()
        self._native = native
        self._summary: KMeansSummary | None = None
        self._set(k=native.shape[0], distanceMeasure="cosine" if native.is_cosine else "euclidean")

    def clusterCenters(self) -> list[NDArray[np.float64]]:
        """The centres."""
        return list(self._native.centers())

    @property
    def numFeatures(self) -> int:
        """The length of each centre."""
        return self._native.shape[1]

    @property
    def hasSummary(self) -> bool:
        """Whether the model comes straight from a fit."""
        return self._summary is not None

    @property
    def summary(self) -> KMeansSummary:
        """How the fit went."""
        if self._summary is None:
            raise RuntimeError("a model that was loaded has no training summary")
        return self._summary

    def predict(self, value: Vector) -> int:
        """The cluster of one vector."""
        if self._native.is_prepared:
            raise ValueError("this model prepares the columns of a table itself; use transform")
        row = value.toArray() if isinstance(value, Vector) else value
        return int(self._native.predict(np.array([row], np.float64), 1)[0])

    def saveKlump(self, path: str | PathLike[str]) -> None:
        """Write a file on the driver, which `klump.load` and `klump predict` can open."""
        self._native.save(path)

    @classmethod
    def loadKlump(cls, path: str | PathLike[str]) -> KMeansModel:
        """Open a file on the driver that plain Python or the command line saved.

        The model of an estimator reads `featuresCol`. That of `klump fit` or `klump.fit` reads the
        columns that it was fitted on, and prepares them as it did then.
        """
        return cls(_core.Model.load(path))

    def write(self) -> MLWriter:
        """A writer for Spark's own layout, on any file system that Spark can reach."""
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[KMeansModel]:
        """The reader for what `write` wrote."""
        return _Reader()

    def __repr__(self) -> str:
        return (
            f"KMeansModel: uid={self.uid}, k={self._native.shape[0]}, "
            f"distanceMeasure={self.getDistanceMeasure()}, numFeatures={self.numFeatures}"
        )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        self._check_output(dataset)
        if self._native.is_prepared:
            names = json.loads(self._native.header())["columns"]
            columns = table_columns(dataset, names or [self.getFeaturesCol()])
        else:
            columns = feature_columns(dataset, self.getFeaturesCol())
        # Spark 4.3 fails on a vector column if an Arrow UDF sits right on a Parquet scan. A value
        # that is used twice keeps a projection between them, and still lets filters through.
        spacer = f"{self.uid}_spacer"
        spaced = dataset.select("*", next(iter(columns.values())).isNull().alias(spacer))
        label = _labeller(self._native, list(columns))
        labels = integer_column(label, spaced, [*columns.values(), F.col(spacer), F.col(spacer)])
        # As MLlib notes it, so that OneHotEncoder need not count the clusters.
        metadata = {"ml_attr": {"type": "nominal", "num_vals": self._native.shape[0]}}
        labels = labels.alias(self.getPredictionCol(), metadata=metadata)
        return spaced.select("*", labels).drop(spacer)


def _labeller(model: _core.Model, names: list[str]) -> Labeller:
    """Labels batches that start with these columns. It is nested for the reason in `_passes`."""
    pipeline = _core.Pipeline(model.to_bytes()) if model.is_prepared else None
    labeller = pipeline or model

    def label(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        task = cast(TaskContext, TaskContext.get())
        threads, first_row, n_logged = task.cpus(), 0, 0
        for arrays in batches:
            batch = pa.record_batch(list(arrays[: len(names)]), names)
            if isinstance(labeller, _core.Model):
                yield pa.array(_core.label_batch(labeller, batch, first_row, threads))
            else:
                table = _core.Table.from_arrow(batch.__arrow_c_stream__(), "{}", threads)
                rows, summary, _ = labeller.predict(request_of(table, {"threads": threads}, []))
                place = f"partition {task.partitionId()}, {len(batch)} rows from row {first_row}"
                for doubt in json.loads(summary)["warnings"][: _MOST_WARNINGS - n_logged]:
                    logging.getLogger("klump.spark").warning("%s: %s", place, doubt)
                    n_logged += 1
                yield pa.array(rows[0])
            first_row += len(batch)

    return label


class _Writer(ParamsWriter):
    def __init__(self, model: KMeansModel) -> None:
        super().__init__(model)
        self._model = model

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        rows = [(bytearray(self._model._native.to_bytes()),)]
        data = self.sparkSession.createDataFrame(rows, "klump binary")
        data.coalesce(1).write.parquet(os.path.join(path, "data"))


class _Reader(MLReader[KMeansModel]):
    def load(self, path: str) -> KMeansModel:
        # PySpark's own reader of this line takes other arguments in each release.
        lines = self.sparkSession.read.text(os.path.join(path, "metadata")).collect()
        metadata = json.loads(lines[0].value)
        if metadata["class"] != "klump.spark.KMeansModel":
            raise ValueError(f"{path} holds a {metadata['class']}, not a klump.spark.KMeansModel")
        data = self.sparkSession.read.parquet(os.path.join(path, "data")).collect()
        model = KMeansModel(_core.Model(bytes(data[0].klump)))._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model
