"""Turns paths, a data frame, Arrow table, dict of columns, array or list into a table."""

from __future__ import annotations

import glob
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._arrays import DENSE_TYPES, contiguous
from klump._documents import are_documents, documents_of

# Integers from here on lose digits as floats, so they travel as text.
_INEXACT = 2**53


@dataclass
class ByColumn:
    """A 2-D array that is a table without names, and not one column of vectors."""

    array: NDArray[Any]


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def paths_of(data: Any) -> list[Any]:
    """The paths that `data` is, if any. Strings in a list are documents, unless all name tables."""
    if not isinstance(data, list | tuple):
        return [data] if is_path(data) else []
    if data and isinstance(data[0], os.PathLike) and all(map(is_path, data)):
        return list(data)
    are_tables = all(is_path(item) and _core.Table.is_named_by(item) for item in data)
    return list(data) if are_tables and any(map(os.path.isfile, data)) else []


def is_numbered(data: Any) -> bool:
    """Whether the columns have the numbers 0 to n - 1 in place of names."""
    if isinstance(data, ByColumn):
        return True
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    labels = getattr(data, "columns", None)
    if labels is None or getattr(labels, "inferred_type", None) != "integer":
        return False
    return sorted(labels) == list(range(len(labels)))


def files_of(*sources: Any) -> list[str]:
    """The paths among `sources`, which no output may replace."""
    return [os.path.abspath(path) for source in sources for path in paths_of(source)]


def existing(path: Any) -> Any:
    """Raises FileNotFoundError, as Python's own readers do, unless it is a pattern that matches."""
    try:
        os.stat(path)
    except OSError as error:
        if any(glob.iglob(os.fspath(path), recursive=True)):
            return path
        if isinstance(path, str) and not os.path.splitext(path)[1][1:].isalnum():
            error.strerror = f"{error.strerror} (one string is a path; text goes in a list)"
        raise
    return path


def table_of(data: Any, threads: int | None, reading: str = "{}") -> _core.Table:
    if isinstance(data, _core.Table):
        return data
    if paths := paths_of(data):
        return _core.Table.read([existing(path) for path in paths], reading, threads)
    if isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
        data = list(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data = _columns_of(data)
    if are_documents(data):
        return _core.Table.from_documents(documents_of(data), reading)
    # Arrow would need pyarrow here, and would refuse a column that mixes numbers with "?".
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series):
        frame = pandas.DataFrame(data)
        is_named = not is_numbered(frame)
        if frame.columns.inferred_type == "integer":
            # A model without names matches by position, which must then follow the labels.
            frame = frame.sort_index(axis="columns")
        columns = [
            (str(name) if is_named else "", _series(series), series.dtype == "category")
            for name, series in frame.items()
        ]
    elif isinstance(data, ByColumn):
        columns = [("", _column(values), False) for values in data.array.T]
    elif hasattr(data, "__arrow_c_stream__"):
        return _core.Table.from_arrow(_exportable(data).__arrow_c_stream__(), reading, threads)
    elif isinstance(data, Mapping):
        columns = [(str(name), _column(values), False) for name, values in data.items()]
    elif getattr(getattr(data, "dtype", None), "names", None):
        columns = [(name, _column(data[name]), False) for name in data.dtype.names]
    else:
        return _core.Table.from_matrix(_bare_matrix(data), reading)
    return _core.Table.from_columns(
        [leaf for column in columns for leaf in _leaves(*column)], reading
    )


def with_exact_integers(data: Any) -> Any:
    """An array of integers too long for a float, such as hashes, as columns with every digit."""
    is_array = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "iu"
    if not is_array or _fits(data.ravel()):
        return data
    return {f"column_{at + 1}": column for at, column in enumerate(data.T)}


def _columns_of(rows: Any) -> dict[Any, list[Any]]:
    names = dict.fromkeys(name for row in rows if row for name in row)
    return {name: [row.get(name) if row else None for row in rows] for name in names}


def _leaves(name: str, values: Any, is_category: bool) -> Iterator[tuple[str, Any, bool]]:
    """A column of dicts as one for each key, with the dotted names of a struct."""
    if not isinstance(values, dict):
        yield name, values, is_category
        return
    for key, inner in values.items():
        yield from _leaves(f"{name}.{key}", inner, False)


def _exportable(data: Any) -> Any:
    """polars exports nulls and 128-bit integers in ways of its own, which are not Arrow."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(data, polars.DataFrame | polars.Series):
        return data

    def standard(dtype: Any) -> Any:
        if isinstance(dtype, polars.Struct):
            return polars.Struct({field.name: standard(field.dtype) for field in dtype.fields})
        if isinstance(dtype, polars.List):
            return polars.List(standard(dtype.inner))
        if isinstance(dtype, polars.Array):
            return polars.Array(standard(dtype.inner), dtype.size)
        wide = polars.Decimal(38, 0)
        return {"Null": polars.String, "Int128": wide, "UInt128": wide}.get(str(dtype), dtype)

    frame = polars.DataFrame(data)
    for name, dtype in frame.schema.items():
        if standard(dtype) != dtype:
            column = frame[name].cast(standard(dtype), strict=False)
            # A decimal has room for 38 digits, and a hash may have 39.
            is_whole = column.null_count() == frame[name].null_count()
            frame = frame.with_columns(column if is_whole else frame[name].cast(polars.String))
    return frame


def _bare_matrix(data: Any) -> NDArray[Any]:
    array = np.asanyarray(data)
    if array.ndim == 1 and array.dtype.kind in "biuf":
        raise TypeError(
            "the array has one dimension; pass [x] for one row, or x[:, None] for one column"
        )
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise TypeError(
            "expected a path, a pandas, polars or Arrow table, a dict of columns, a list of "
            f"strings or of dicts, or a 2-D array of numbers, not this {type(data).__name__}"
        )
    return _matrix(array)


def _matrix(array: NDArray[Any]) -> NDArray[Any]:
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    dtype = array.dtype if array.dtype in DENSE_TYPES else np.float64
    return contiguous(array, dtype)


def _series(series: Any) -> Any:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind == "f" or (series.dtype.kind in "iu" and _fits(series.dropna())):
        return _matrix(series.to_numpy(np.float64, na_value=np.nan))
    return _objects(series.astype(object).where(series.notna(), None).tolist())


def _fits(integers: Any) -> bool:
    return len(integers) == 0 or -_INEXACT < int(integers.min()) <= int(integers.max()) < _INEXACT


def _column(values: Any) -> Any:
    if (pandas := sys.modules.get("pandas")) and isinstance(values, pandas.Series):
        return _series(values)
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        if values.ndim == 2:
            return _matrix(values)
        if values.ndim == 1 and (values.dtype.kind == "f" or _fits(values)):
            return _matrix(values.astype(np.float64, copy=False))
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(
            f"a column must hold one value for each row, not {values!r}; for one row, pass [row]"
        )
    return _objects(list(values))


def _objects(values: list[Any]) -> Any:
    """Equal arrays as one matrix, dicts as columns, flags as they are, and the rest as cells."""
    if all(value is None or isinstance(value, bool | np.bool_) for value in values):
        return values
    if all(value is None or _is_ml_vector(value) for value in values):
        values = [None if value is None else _dense(value) for value in values]
    if all(isinstance(value, Mapping) or _cell(value) is None for value in values) and any(
        isinstance(value, Mapping) and value for value in values
    ):
        rows = [value if isinstance(value, Mapping) else None for value in values]
        return {key: _objects(inner) for key, inner in _columns_of(rows).items()}
    if values and all(isinstance(value, np.ndarray) for value in values):
        shapes = {(value.shape, value.dtype.kind) for value in values}
        if len(shapes) == 1 and values[0].ndim == 1 and values[0].dtype.kind in "iuf":
            return _matrix(np.stack(values))
    return [value if type(value) is str else _cell(value) for value in values]


def _is_ml_vector(value: Any) -> bool:
    """One of Spark's, or the dict that pandas reads it as."""
    if isinstance(value, dict):
        return list(value) == ["type", "size", "indices", "values"] and value["type"] in (0, 1)
    return hasattr(value, "toArray")


def _dense(vector: Any) -> NDArray[np.float64]:
    if not isinstance(vector, dict):
        return np.asarray(vector.toArray(), np.float64)
    if vector["type"] == 1:
        return np.asarray(vector["values"], np.float64)
    dense = np.zeros(int(vector["size"]))
    dense[np.asarray(vector["indices"], np.intp)] = vector["values"]
    return dense


def _cell(value: Any) -> str | float | None:
    if value is None or value is np.ma.masked:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return None if value != value else float(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.timedelta64):
        return _cell(value / np.timedelta64(1, "s"))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return _cell(int(value) if value.is_finite() and value == int(value) else float(value))
    if isinstance(value, int | np.integer) and abs(int(value)) < _INEXACT:
        return float(value)
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([_cell(item) for item in value])
    return str(value)
