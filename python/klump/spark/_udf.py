"""A function of Arrow arrays as a column, in every supported release of Spark."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas import functions as udfs
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import TimestampType

Labeller = Callable[[Iterator[tuple[pa.Array, ...]]], Iterator[pa.Array]]


def integer_column(label: Labeller, dataset: DataFrame, columns: list[Column]) -> Column:
    """What `label` yields for each batch of two or more `columns` of `dataset`."""
    # Arrow UDFs came with Spark 4.1. PySpark's stubs lack the form that the annotations select.
    if arrow_udf := getattr(udfs, "arrow_udf", None):
        udf: Callable[..., Column] = arrow_udf(label, "int")
        return udf(*columns)
    return _through_pandas(label, dataset, columns)


def _through_pandas(label: Labeller, dataset: DataFrame, columns: list[Column]) -> Column:
    """Its functions are nested for the reason in `_passes`."""
    kinds = [field.dataType for field in dataset.select(*columns).schema]
    # Spark gives pandas local times without their zone, of which an hour each year is ambiguous.
    zoned = pa.timestamp("us", dataset.sparkSession.conf.get("spark.sql.session.timeZone"))
    types = [zoned if kind == TimestampType() else to_arrow_type(kind) for kind in kinds]
    sent = [F.unix_micros(c) if t == zoned else c for c, t in zip(columns, types, strict=True)]

    def array(values: Any, kind: pa.DataType) -> pa.Array:
        if kind == zoned:
            return pa.array(values, pa.int64()).cast(kind)
        if pa.types.is_struct(kind):
            return pa.array(values.to_dict("records"), kind, from_pandas=True)
        # In a column NaN is pandas's null, but within a vector it is a value.
        return pa.array(values, kind, from_pandas=not pa.types.is_list(kind))

    def convert(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        for labels in label(tuple(map(array, batch, types)) for batch in batches):
            yield labels.to_pandas()

    udf: Callable[..., Column] = udfs.pandas_udf(convert, "int")  # type: ignore[call-overload]
    return udf(*sent)
