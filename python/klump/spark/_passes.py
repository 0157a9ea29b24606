"""Takes a job to every partition, and brings the results back through a tree of merges.

The functions that run on executors are nested, so that Spark sends them by value and a worker
imports only the native module. They hold the job, which Spark broadcasts once it is large; Spark
Connect has no other way to broadcast.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel, TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from klump import _core

_PARTIALS = "partition int, partial binary"
# The partial results that one executor merges into one.
_FAN_IN = 16
# Starting a Python task costs about as much as sending it half this many values.
_TASK_VALUES = 1 << 22
# In values sent: the cost of a row, and the centres that double the cost of a value.
_ROW_VALUES, _DOUBLING_CLUSTERS = 16, 256


@contextmanager
def kept(
    dataset: DataFrame, columns: dict[str, Column], level: StorageLevel
) -> Iterator[DataFrame]:
    """The columns, cached unless the DataFrame is, so that every pass sees the same rows."""
    rows = dataset.select(*(column.alias(name) for name, column in columns.items()))
    is_ours = level != StorageLevel.NONE and _persist(dataset, rows, level)
    try:
        yield rows
    finally:
        if is_ours:
            rows.unpersist()


def _persist(dataset: DataFrame, rows: DataFrame, level: StorageLevel) -> bool:
    """Whether a cache was made."""
    try:
        # Spark finds a cache by its plan, so these rows may be in one that is not ours to drop.
        if StorageLevel.NONE != dataset.storageLevel or StorageLevel.NONE != rows.storageLevel:
            return False
        rows.persist(level)
    except PySparkException as error:
        # Serverless compute has no cache, and says so only when it is asked for one.
        if "NOT_SUPPORTED" not in str(error):
            raise
        return False
    return True


class Partitions:
    """The rows of one fit."""

    def __init__(self, rows: DataFrame, n_clusters: int) -> None:
        numbered = rows.withColumn("partition", F.spark_partition_id())
        cost = F.sum(F.coalesce(F.array_size("values"), F.lit(0)) + _ROW_VALUES)
        n_sparse = F.count("size" if "size" in rows.columns else F.lit(None))
        census = numbered.groupBy("partition").agg(cost, n_sparse).collect()
        if not census:
            raise ValueError("the DataFrame is empty, so there are no rows to cluster")
        numbers, costs, sparse_rows = zip(*census, strict=True)
        self._count, self.largest_share = max(numbers) + 1, max(costs) / sum(costs)
        # Small partitions share a task, but each keeps its own result, since Spark is free to
        # group them differently every time.
        work = sum(costs) * (1 + n_clusters / _DOUBLING_CLUSTERS)
        self._tasks = min(self._count, math.ceil(work / _TASK_VALUES))
        rows = numbered.coalesce(self._tasks) if self._tasks < self._count else rows
        # Each column costs time on every row, however little it holds.
        self._rows = rows if any(sparse_rows) else rows.drop("size", "indices")

    def run(self, job: bytes, most: int) -> Iterator[bytes]:
        """One pass. At most `most` partial results reach the driver, in the partitions' order."""
        partials, count = _accumulated(self._rows, job), self._count
        while count > most:
            count = math.ceil(count / _FAN_IN)
            partials = _merged(partials, min(count, self._tasks))
        rows = sorted(partials.collect(), key=lambda row: row.partition)
        return (bytes(row.partial) for row in rows)


def _accumulated(rows: DataFrame, job: bytes) -> DataFrame:
    def pieces(batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        for batch in batches:
            if "partition" not in batch.schema.names:
                yield cast(TaskContext, TaskContext.get()).partitionId(), batch
                continue
            runs = pc.run_end_encode(batch["partition"])
            ends = runs.run_ends.to_pylist()
            for partition, start, end in zip(runs.values.to_pylist(), [0, *ends], ends):  # noqa: B905
                yield partition, batch[start:end]

    def accumulate(batches: Iterable[Any]) -> Iterator[Any]:
        threads, native = cast(TaskContext, TaskContext.get()).cpus(), _core.Job(job)
        for partition, group in groupby(pieces(batches), key=lambda piece: piece[0]):
            partial = native.run((batch for _, batch in group), partition, threads)
            yield pa.RecordBatch.from_pydict(
                {"partition": pa.array([partition], "int32"), "partial": [partial]}
            )

    return rows.mapInArrow(accumulate, _PARTIALS)


def _merged(partials: DataFrame, tasks: int) -> DataFrame:
    """Merges neighbours in a fixed order, one at a time, and numbers the results afresh."""

    def merge(batches: Iterable[Any]) -> Iterator[Any]:
        threads = cast(TaskContext, TaskContext.get()).cpus()
        rows = (row for batch in batches for row in zip(*batch.columns, strict=True))
        for number, group in groupby(rows, key=lambda row: row[0].as_py() // _FAN_IN):
            partial = _core.merge_partials((row[1].as_py() for row in group), threads)
            yield pa.RecordBatch.from_pydict(
                {"partition": pa.array([number], "int32"), "partial": [partial]}
            )

    gathered = partials.repartition(tasks, (F.col("partition") / _FAN_IN).cast("int"))
    return gathered.sortWithinPartitions("partition").mapInArrow(merge, _PARTIALS)
