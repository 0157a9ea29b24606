"""Turns a path, data frame, Arrow table, dict of columns, array or list into a native table."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klump import _core
from klump._arrays import DENSE_TYPES, contiguous
from klump._documents import are_documents, documents_of

# Integers from here on lose digits as floats, so they travel as text.
_INEXACT = 2**53


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_numbered(data: Any) -> bool:
    """Whether the columns have the numbers 0 to n - 1 in place of names."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    labels = getattr(data, "columns", None)
    if labels is None or getattr(labels, "inferred_type", None) != "integer":
        return False
    return sorted(labels) == list(range(len(labels)))


def files_of(*sources: Any) -> list[str]:
    """The paths among `sources`, which no output may replace."""
    return [os.path.abspath(source) for source in sources if is_path(source)]


def existing(path: Any) -> Any:
    """Raises FileNotFoundError, as Python's own readers do."""
    try:
        os.stat(path)
    except OSError as error:
        if isinstance(path, str) and not os.path.splitext(path)[1][1:].isalnum():
            error.strerror = f"{error.strerror} (one string is a path; text goes in a list)"
        raise
    return path


def table_of(data: Any, threads: int | None, reading: str = "{}") -> _core.Table:
    if isinstance(data, _core.Table):
        return data
    if is_path(data):
        return _core.Table.read(existing(data), reading, threads)
    if isinstance(data, Iterator):
        data = list(data)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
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
    elif hasattr(data, "__arrow_c_stream__"):
        return _core.Table.from_arrow(data.__arrow_c_stream__(), reading, threads)
    elif isinstance(data, Mapping):
        columns = [(str(name), _column(values), False) for name, values in data.items()]
    elif getattr(getattr(data, "dtype", None), "names", None):
        columns = [(name, _column(data[name]), False) for name in data.dtype.names]
    else:
        return _core.Table.from_matrix(_bare_matrix(data), reading)
    return _core.Table.from_columns(columns, reading)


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
    """Equal arrays as one matrix, flags as they are, and the rest as text, floats and None."""
    if all(value is None or isinstance(value, bool | np.bool_) for value in values):
        return values
    if values and all(isinstance(value, np.ndarray) for value in values):
        shapes = {(value.shape, value.dtype.kind) for value in values}
        if len(shapes) == 1 and values[0].ndim == 1 and values[0].dtype.kind in "iuf":
            return _matrix(np.stack(values))
    return [value if type(value) is str else _cell(value) for value in values]


def _cell(value: Any) -> str | float | None:
    if value is None or value is np.ma.masked:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, int | np.integer) and abs(int(value)) < _INEXACT:
        return float(value)
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([_cell(item) for item in value])
    return str(value)
