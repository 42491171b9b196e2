"""Recognises the tables and columns of pandas, polars and Arrow, and treats each as a table."""

import sys
from typing import Any

from ...agent.tools.python_functions.libraries import library

_TABLES = ("pandas.DataFrame", "polars.DataFrame", "pyarrow.Table", "pyarrow.RecordBatch")
_SERIES = ("pandas.Series", "polars.Series")
_PANDAS_ARRAY = "pandas.api.extensions.ExtensionArray"
_ARROW_ARRAYS = ("pyarrow.Array", "pyarrow.ChunkedArray")
_ALL = (*_TABLES, *_SERIES, "pandas.Index", _PANDAS_ARRAY, *_ARROW_ARRAYS)


def is_table(value: object) -> bool:
    return library(value, *_ALL)


def shape(table: Any) -> tuple[int, ...]:
    return (len(table),) if library(table, *_ARROW_ARRAYS) else tuple(table.shape)


def as_frame(table: Any) -> Any:
    if library(table, *_SERIES):
        return table.to_frame()
    if library(table, "pandas.MultiIndex"):
        return table.to_frame(index=False, allow_duplicates=True)
    if library(table, "pandas.Index"):
        return table.to_frame(index=False)
    if library(table, _PANDAS_ARRAY):
        return sys.modules["pandas"].Series(table, copy=False).to_frame()
    if library(table, *_ARROW_ARRAYS):
        return sys.modules["pyarrow"].table({"0": table})
    return table


def is_arrow(frame: object) -> bool:
    return library(frame, "pyarrow.Table", "pyarrow.RecordBatch")
