"""The tables of a summary or of a model as data frames."""

from __future__ import annotations

from typing import Any


def frame_of(sheet: dict[str, Any]) -> Any:
    """A pandas frame with a row for each of the sheet's, indexed by its first column."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("a data frame needs pandas; install that, or use to_dict()") from error

    def series(title: str, cells: list[dict[str, Any] | None]) -> Any:
        kind = next((next(iter(cell)) for cell in cells if cell), "number")
        values = [cell[kind] if cell else None for cell in cells]
        if kind == "date":
            return pandas.to_datetime(pandas.Series(values, name=title, dtype=float), unit="D")
        dtype = {"text": object, "count": "Int64" if None in values else "int64"}.get(kind, float)
        return pandas.Series(values, name=title, dtype=dtype)

    index, *columns = (series(*column) for column in sheet["columns"])
    return pandas.concat(columns, axis="columns").set_axis(pandas.Index(index))
