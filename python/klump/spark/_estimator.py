"""The estimator."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Iterable
from typing import Any

from pyspark import StorageLevel, keyword_only
from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, MLWritable, MLWriter
from pyspark.sql import DataFrame

from klump import _core
from klump.spark._columns import feature_columns, feature_names, weight_column
from klump.spark._model import KMeansModel, KMeansSummary
from klump.spark._params import KMeansParams
from klump.spark._passes import Partitions, kept
from klump.spark._writer import ParamsWriter


class KMeans(Estimator[KMeansModel], KMeansParams, DefaultParamsReadable["KMeans"], MLWritable):
    """k-means on a DataFrame of ML vectors, dense or sparse, or of arrays of numbers.

    By default one pass summarises the rows, the driver fits the summary, and exact passes follow
    until one would gain no more than the share `tol` of the cost. `explainParams()` describes each
    parameter. `solver` and `maxBlockSizeInMB` are accepted for MLlib's sake and have no effect.
    """

    _input_kwargs: dict[str, Any]

    @keyword_only
    def __init__(
        self,
        *,
        featuresCol: str = "features",
        predictionCol: str = "prediction",
        k: int | str = 2,
        initMode: str = "summary",
        initSteps: int = 2,
        initialCenters: Iterable[Any] | None = None,
        tol: float = 1e-4,
        maxIter: int = 20,
        seed: int | None = None,
        distanceMeasure: str = "euclidean",
        weightCol: str | None = None,
        solver: str = "auto",
        maxBlockSizeInMB: float = 0.0,
        intermediateStorageLevel: str = "MEMORY_AND_DISK",
    ) -> None:
        super().__init__()
        self._set(**self._input_kwargs)

    def setParams(self, **params: Any) -> KMeans:
        """Set any of the constructor's parameters."""
        return self._set(**params)

    def setK(self, value: int | str) -> KMeans:
        """Set `k`."""
        return self._set(k=value)

    def setDistanceMeasure(self, value: str) -> KMeans:
        """Set `distanceMeasure`."""
        return self._set(distanceMeasure=value)

    def setInitMode(self, value: str) -> KMeans:
        """Set `initMode`."""
        return self._set(initMode=value)

    def setInitSteps(self, value: int) -> KMeans:
        """Set `initSteps`."""
        return self._set(initSteps=value)

    def setInitialCenters(self, value: Iterable[Any]) -> KMeans:
        """Set `initialCenters`."""
        return self._set(initialCenters=value)

    def setIntermediateStorageLevel(self, value: str) -> KMeans:
        """Set `intermediateStorageLevel`."""
        return self._set(intermediateStorageLevel=value)

    def setMaxBlockSizeInMB(self, value: float) -> KMeans:
        """Set `maxBlockSizeInMB`."""
        return self._set(maxBlockSizeInMB=value)

    def setMaxIter(self, value: int) -> KMeans:
        """Set `maxIter`."""
        return self._set(maxIter=value)

    def setSeed(self, value: int | None) -> KMeans:
        """Set `seed`."""
        return self._set(seed=value)

    def setSolver(self, value: str) -> KMeans:
        """Set `solver`."""
        return self._set(solver=value)

    def setTol(self, value: float) -> KMeans:
        """Set `tol`."""
        return self._set(tol=value)

    def setWeightCol(self, value: str | None) -> KMeans:
        """Set `weightCol`."""
        return self._set(weightCol=value)

    def write(self) -> MLWriter:
        """A writer for the parameters."""
        return ParamsWriter(self)

    def _fit(self, dataset: DataFrame) -> KMeansModel:
        params, k = self._native_params(), self.getK()
        columns = feature_columns(dataset, self.getFeaturesCol())
        if self.getWeightCol():
            columns["weight"] = weight_column(dataset, self.getWeightCol())
        self._check_output(dataset)
        names, seed = feature_names(dataset, self.getFeaturesCol()), self.getSeed() % 2**64
        with kept(dataset, columns, self._storage_level()) as rows:
            partitions = Partitions(rows, k if isinstance(k, int) else 0)
            encoded = json.dumps(params | {"largest_share": partitions.largest_share})
            native, n_passes, messages = _core.fit_partitions(encoded, partitions.run, names, seed)
        for message in messages:
            warnings.warn(message.replace("max_iter", "maxIter"), stacklevel=3)
        model = self._copyValues(KMeansModel(native))._resetUid(self.uid)
        model._set(k=native.shape[0])
        model._summary = KMeansSummary._of(model, dataset, n_passes)
        return model

    def _native_params(self) -> dict[str, Any]:
        """Checked here, where they have Spark's names, and before any job is run."""
        k, steps, tol = self.getK(), self.getInitSteps(), self.getTol()
        starts = {"summary": "summary", "k-means||": {"parallel": steps}, "random": "random"}
        measure, centers = self.getDistanceMeasure().lower(), self.getInitialCenters()
        demands = {
            "k": ("between 1 and 1,000,000", isinstance(k, str) or 1 <= k <= 1_000_000),
            "initMode": ('"summary", "k-means||" or "random"', self.getInitMode() in starts),
            "initSteps": ("between 1 and 1,000", 1 <= steps <= 1000),
            "maxIter": ("0 or more", self.getMaxIter() >= 0),
            "tol": ("finite, and 0 or more", 0 <= tol < math.inf),
            "distanceMeasure": ('"euclidean" or "cosine"', measure in ("euclidean", "cosine")),
        }
        for name, (demand, is_met) in demands.items():
            if not is_met:
                raise ValueError(f"{name} must be {demand}, not {self.getOrDefault(name)!r}")
        start = starts[self.getInitMode()] if centers is None else {"centers": centers}
        if k == "auto" and start != "summary":
            raise ValueError('k="auto" needs initMode="summary", and no initialCenters')
        if centers is not None and not all(math.isfinite(x) for row in centers for x in row):
            raise ValueError("initialCenters must be finite")
        return {
            "n_clusters": None if k == "auto" else k,
            "metric": measure,
            "start": start,
            "max_iter": self.getMaxIter(),
            "tol": tol,
        }

    def _storage_level(self) -> StorageLevel:
        name = self.getIntermediateStorageLevel()
        level = getattr(StorageLevel, name.upper(), None)
        if not isinstance(level, StorageLevel):
            raise ValueError(f"intermediateStorageLevel must name a StorageLevel, not {name!r}")
        return level
