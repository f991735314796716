"""Reduces a Polars frame to Arrow's buffers. Its own pickle is a copy of them all."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

# A smaller frame is copied sooner than it is converted.
_SMALLEST_BYTES = 1024 * 1024


def reduce_frame(value: Any) -> Any:
    """Return None for anything else, and if Arrow would not give it back exactly."""
    polars = sys.modules.get("polars")
    if polars is None or type(value) not in (polars.DataFrame, polars.Series):
        return None
    size = value.estimated_size()
    if size < _SMALLEST_BYTES or importlib.util.find_spec("pyarrow") is None:
        return None
    is_series = type(value) is polars.Series
    frame = value.to_frame() if is_series else value
    columns = [_column(polars, column) for column in frame.get_columns()]
    return _new_frame, (is_series, *columns)


def _column(polars: Any, column: Any) -> object:
    if not _is_exact(polars, column.dtype):
        return column.name, column.__getstate__(), None
    table = column.to_frame("values").to_arrow(compat_level=polars.CompatLevel.newest())
    # A slice may refer to all the text of the column that it was cut from.
    if table.get_total_buffer_size() > 2 * column.estimated_size() + 32 * len(column):
        return column.name, column.__getstate__(), None
    return column.name, table, column.flags


def _is_exact(polars: Any, dtype: Any) -> bool:
    if isinstance(dtype, polars.List | polars.Array):
        return _is_exact(polars, dtype.inner)
    if isinstance(dtype, polars.Struct):
        return bool(dtype.fields) and all(
            _is_exact(polars, f.dtype) for f in dtype.fields
        )
    return type(dtype).__name__ in _EXACT_TYPES


_EXACT_TYPES = frozenset(
    ("Binary", "Boolean", "Date", "Datetime", "Decimal", "Duration", "String", "Time")
) | {
    "Float32",
    "Float64",
    *(f"{u}Int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)),
}


def _new_frame(is_series: bool, *columns: Any) -> Any:
    """Stored pickles refer to this by name."""
    polars = importlib.import_module("polars")
    restored = []
    for name, data, flags in columns:
        if flags is None:
            column = polars.Series()
            column.__setstate__(data)
        else:
            column = polars.from_arrow(data, rechunk=False).to_series().alias(name)
            if flags["SORTED_ASC"] or flags["SORTED_DESC"]:
                column = column.set_sorted(descending=flags["SORTED_DESC"])
        restored.append(column)
    return restored[0] if is_series else polars.DataFrame({c.name: c for c in restored})
