"""The parameters that the estimator and its model share, under MLlib's names."""

from __future__ import annotations

from typing import Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import (
    HasDistanceMeasure,
    HasFeaturesCol,
    HasMaxBlockSizeInMB,
    HasMaxIter,
    HasPredictionCol,
    HasSeed,
    HasSolver,
    HasTol,
    HasWeightCol,
)
from pyspark.sql import DataFrame

from klump.spark._columns import has_column

Self = TypeVar("Self", bound="KMeansParams")


def _to_k(value: Any) -> int | str:
    return value if isinstance(value, str) and value == "auto" else TypeConverters.toInt(value)


def _to_rows(value: Any) -> list[list[float]]:
    return [TypeConverters.toListFloat(row) for row in value]


class KMeansParams(
    HasDistanceMeasure,
    HasFeaturesCol,
    HasMaxBlockSizeInMB,
    HasMaxIter,
    HasPredictionCol,
    HasSeed,
    HasSolver,
    HasTol,
    HasWeightCol,
):
    k: Param[int | str] = Param(
        Params._dummy(), "k", 'The number of clusters, or "auto" to choose it.', _to_k
    )
    initMode: Param[str] = Param(
        Params._dummy(),
        "initMode",
        '"summary" fits a summary of all rows, and needs few passes. "k-means||" and "random" '
        "start plain Lloyd, as in MLlib.",
        TypeConverters.toString,
    )
    initSteps: Param[int] = Param(
        Params._dummy(), "initSteps", "The rounds of k-means||.", TypeConverters.toInt
    )
    initialCenters: Param[list[list[float]]] = Param(
        Params._dummy(),
        "initialCenters",
        "k centres from which to run plain Lloyd, whatever initMode says.",
        _to_rows,
    )
    intermediateStorageLevel: Param[str] = Param(
        Params._dummy(),
        "intermediateStorageLevel",
        "Where the features are kept during a fit, unless the DataFrame is cached.",
        TypeConverters.toString,
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            k=2,
            initMode="summary",
            initSteps=2,
            initialCenters=None,
            intermediateStorageLevel="MEMORY_AND_DISK",
            maxIter=20,
            seed=0,
            tol=1e-4,
            weightCol=None,
        )

    def set(self, param: Param[Any], value: Any) -> None:
        """Set a parameter. None restores its default."""
        self._set(**{self._resolveParam(param).name: value})

    def _set(self: Self, **params: Any) -> Self:
        # PySpark would keep and save a None, and then refuse to load it.
        for name in [name for name, value in params.items() if value is None]:
            self.clear(self.getParam(name))
            del params[name]
        return super()._set(**params)

    def getK(self) -> int | str:
        """The value of `k`."""
        return self.getOrDefault(self.k)

    def getInitMode(self) -> str:
        """The value of `initMode`."""
        return self.getOrDefault(self.initMode)

    def getInitSteps(self) -> int:
        """The value of `initSteps`."""
        return self.getOrDefault(self.initSteps)

    def getInitialCenters(self) -> list[list[float]] | None:
        """The value of `initialCenters`."""
        return self.getOrDefault(self.initialCenters)

    def getIntermediateStorageLevel(self) -> str:
        """The value of `intermediateStorageLevel`."""
        return self.getOrDefault(self.intermediateStorageLevel)

    def setFeaturesCol(self: Self, value: str) -> Self:
        """Set `featuresCol`."""
        return self._set(featuresCol=value)

    def setPredictionCol(self: Self, value: str) -> Self:
        """Set `predictionCol`."""
        return self._set(predictionCol=value)

    def _check_output(self, dataset: DataFrame) -> None:
        if has_column(dataset, name := self.getPredictionCol()):
            raise ValueError(f"the column {name!r} exists already; drop it, or set predictionCol")
