"""Converts Python values to JSON, for the result of a `@tool` and the arguments of an MCP tool.

Values from a data frame are seldom of Python's own types, so NumPy, pandas and Arrow values are
converted too.
"""

import json
import os
from collections import deque
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from enum import Enum
from math import isfinite
from typing import Any

from ....errors import DshError
from .libraries import is_missing, library, record_fields

_AS_TEXT = ("decimal.Decimal", "uuid.UUID", "pandas.Period", "pandas.Interval")


def json_value(value: Any, *, to_read: bool = False) -> Any:
    """Return `value` as plain JSON values. Missing values become null, and times ISO 8601 text.

    Raises DshError for a value that JSON cannot hold. If the result is only for a model `to_read`,
    such a value becomes its text instead, and a series keeps its labels.
    """
    try:
        return _convert(value, to_read)
    except RecursionError:
        raise DshError("A value that contains itself cannot be sent as JSON.") from None


def _convert(value: Any, to_read: bool) -> Any:
    kind = type(value)
    if kind in (str, int, bool) or (kind is float and isfinite(value)):
        return value
    if kind in (list, tuple):
        return [_convert(each, to_read) for each in value]
    if isinstance(value, Mapping):
        return _object(value, to_read)
    if is_missing(value):
        return None
    if isinstance(value, set | frozenset):  # The order of a set differs between processes.
        return sorted((_convert(each, to_read) for each in value), key=json.dumps)
    if to_read and library(value, "pandas.Series") and not _is_counted(value.index):
        return _object(value.to_dict(), to_read) if value.index.is_unique else str(value)
    plainer = _plainer(value)
    return _other(value, to_read) if plainer is value else _convert(plainer, to_read)


def _is_counted(index: Any) -> bool:
    """Return whether a pandas index only counts the rows, and so carries no labels."""
    return library(index, "pandas.RangeIndex") and (index.start, index.step) == (0, 1)


def _object(value: Mapping[Any, Any], to_read: bool) -> dict[str, Any]:
    found = {}
    for key, each in value.items():
        plain = _convert(key, to_read)
        name = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
        if name in found:
            raise DshError(f"Two keys are both {name!r} in JSON.", "Use keys of one type.")
        found[name] = _convert(each, to_read)
    return found


def _plainer(value: Any) -> Any:
    """Convert `value` one step towards JSON's types, or return it unchanged if no step applies."""
    if isinstance(value, date | time) or library(value, "pandas.Timedelta"):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if library(value, "numpy.generic", "numpy.ndarray"):
        return _from_numpy(value)
    if library(value, *_AS_TEXT):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if library(value, "pydantic.main.BaseModel"):
        return value.model_dump(by_alias=True)
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(
        value, list | tuple | range | deque | KeysView | ValuesView | ItemsView | Iterator
    ):
        return list(value)
    for method in ("tolist", "to_list", "to_pylist", "as_py"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    return next((kind(value) for kind in (str, int, float) if isinstance(value, kind)), value)


def _from_numpy(value: Any) -> Any:
    """Convert a NumPy value. `tolist` would give nanoseconds as integers and drop field names."""
    kind = value.dtype.kind
    if record := record_fields(value):
        return record
    if library(value, "numpy.ndarray"):
        if kind not in "mMV" or library(value, "numpy.matrix"):
            return value.tolist()
        return list(value) if value.ndim else value[()]
    if kind not in "mM" or not isinstance(value.item(), int):
        return float(value) if kind == "f" else value.item()
    coarse = value.astype(f"{kind}8[us]")
    is_exact = value.dtype.str.endswith("[ns]") and coarse == value
    return coarse.item() if is_exact else str(value)


def _other(value: Any, to_read: bool) -> Any:
    if isinstance(value, timedelta) or (to_read and isinstance(value, bytes)):
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value, bytes_mode="base64")
    if to_read:
        return str(value)
    what = "An infinite number" if isinstance(value, float) else f"A {type(value).__name__}"
    raise DshError(
        f"{what} cannot be sent as JSON.",
        "Pass text, numbers, times, and lists and dicts of them. For a table, pass its records.",
    )
