"""The columns that cross from the JVM to Arrow, in the form that crosses fastest."""

from __future__ import annotations

from pyspark.errors import AnalysisException
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, FloatType, NumericType, StructField


def feature_columns(dataset: DataFrame, name: str) -> dict[str, Column]:
    """The features as the native module reads them. Sparse vectors stay sparse."""
    column, kind = F.col(name), _field(dataset, name, "featuresCol").dataType
    if isinstance(kind, VectorUDT):
        parts = F.unwrap_udt(column)
        # A dense vector's indices are null. Spark's Arrow writer goes over a run of null lists
        # again for every row, which makes the whole pass four times slower than with empty ones.
        indices = F.coalesce(parts["indices"], F.array().cast("array<int>"))
        return {"size": parts["size"], "indices": indices, "values": parts["values"]}
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType):
        is_float = isinstance(kind.elementType, FloatType)
        return {"values": column if is_float else column.cast("array<double>")}
    raise TypeError(
        f"featuresCol {name!r} must hold pyspark.ml vectors or arrays of numbers, not "
        f"{kind.simpleString()}; VectorAssembler makes vectors from columns"
    )


def weight_column(dataset: DataFrame, name: str) -> Column:
    """The weights as doubles."""
    kind = _field(dataset, name, "weightCol").dataType
    if not isinstance(kind, NumericType):
        raise TypeError(f"weightCol {name!r} must hold numbers, not {kind.simpleString()}")
    return F.col(name).cast("double")


def feature_names(dataset: DataFrame, name: str) -> list[str] | None:
    """The names that VectorAssembler noted, by which a model file finds a table's columns."""
    groups = _field(dataset, name, "featuresCol").metadata.get("ml_attr", {}).get("attrs", {})
    attributes = sorted(
        (each for group in groups.values() for each in group), key=lambda a: a["idx"]
    )
    names = [attribute["name"] for attribute in attributes if "name" in attribute]
    return names if names and len(set(names)) == len(attributes) else None


def table_columns(dataset: DataFrame, names: list[str]) -> dict[str, Column]:
    """Whole columns, for a model that prepares a table itself."""
    if missing := [name for name in names if not has_column(dataset, name)]:
        raise ValueError(
            f"the model was fitted on a table with the columns {names}, but the DataFrame lacks "
            f"{missing}"
        )
    columns = {name: F.col("`" + name.replace("`", "``") + "`") for name in names}
    fields = zip(names, dataset.select(*columns.values()).schema, strict=True)
    vectors = [name for name, field in fields if isinstance(field.dataType, VectorUDT)]
    return columns | {name: vector_to_array(columns[name]) for name in vectors}


def has_column(dataset: DataFrame, name: str) -> bool:
    """By Spark's own rule, which ignores case unless `spark.sql.caseSensitive` is set."""
    return name in dataset.columns or dataset.drop(name).columns != dataset.columns


def _field(dataset: DataFrame, name: str, param: str) -> StructField:
    try:
        return dataset.select(F.col(name)).schema[0]
    except AnalysisException:
        raise ValueError(f"{param} {name!r} is not among the columns {dataset.columns}") from None
