"""Reads the facts that describe one column, from a pandas, polars or Arrow table."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from random import Random
from typing import Any

from ...agent.tools.python_functions.libraries import library
from .frames import is_arrow
from .samples import Withheld, holds_text, names_secret

SAMPLED_VALUES = 4_000
SAMPLE_ROWS = 3


@dataclass(frozen=True)
class Column:
    nulls: int
    span: tuple[Any, Any] | None
    """The least and the greatest value, where values have an order worth giving."""
    first: list[Any]
    spread: list[Any]
    """Where there is no span, the values that are not null, or a sample of them."""


def headings(frame: Any) -> list[tuple[Any, str]]:
    """Return the label and the type of each column."""
    if is_arrow(frame):
        return [(field.name, str(field.type)) for field in frame.schema]
    return list(zip(frame.columns, map(str, frame.dtypes), strict=True))


def read_column(frame: Any, at: int) -> Column:
    if is_arrow(frame):
        return _arrow(frame.column(at))
    if library(frame, "pandas.DataFrame"):
        return _pandas(frame.iloc[:, at])
    return _polars(frame.to_series(at))


@lru_cache(maxsize=4)
def sample_places(length: int, most: int = SAMPLED_VALUES) -> list[int]:
    """Choose up to `most` positions by Floyd's algorithm. Even steps would bias periodic data.

    A replay needs the same ones, which Python promises of `random()` and not of `sample()`.
    """
    if length <= most:
        return list(range(length))
    draw, chosen = Random(0).random, set()
    for last in range(length - most, length):
        at = int(draw() * (last + 1))
        chosen.add(last if at in chosen else at)
    return sorted(chosen)


def _pandas(series: Any) -> Column:
    missing = series.isna().to_numpy(bool)
    nulls = int(missing.sum())
    head = zip(_unless_secret(series.iloc[:SAMPLE_ROWS]), missing[:SAMPLE_ROWS], strict=True)
    first = [None if is_null else value for value, is_null in head]
    if series.dtype.kind in "iufmM" and nulls < len(series):
        with suppress(TypeError):  # Arrow cannot order every one of these types
            return Column(nulls, (series.min(), series.max()), first, [])
    places = sample_places(len(series) - nulls)
    chosen = series.iloc[(~missing).nonzero()[0][places] if nulls else places]
    return Column(nulls, None, first, _unless_secret(chosen))


def _unless_secret(series: Any) -> list[Any]:
    """Return the values, without those whose label names a secret, as in one row of a table."""
    if series.index.dtype.kind not in "OU":
        return list(series.tolist())
    pairs = zip(series.index.tolist(), series.tolist(), strict=True)
    return [Withheld() if holds_text(each) and names_secret(name) else each for name, each in pairs]


def _polars(series: Any) -> Column:
    nulls, first = series.null_count(), series.head(SAMPLE_ROWS).to_list()
    if (series.dtype.is_numeric() or series.dtype.is_temporal()) and nulls < len(series):
        return Column(nulls, (series.min(), series.max()), first, [])
    places = series.is_not_null().arg_true().gather(sample_places(len(series) - nulls))
    return Column(nulls, None, first, series.gather(places).to_list())


def _arrow(column: Any) -> Column:
    compute, types = import_module("pyarrow.compute"), import_module("pyarrow.types")
    present = compute.is_valid(column)
    count = compute.sum(present, min_count=0).as_py()
    nulls, first = len(column) - count, column[:SAMPLE_ROWS].to_pylist()
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_temporal)
    if count and any(test(column.type) for test in tests):
        with suppress(NotImplementedError):  # Arrow cannot order every one of these types
            span = compute.min_max(column).as_py()
            return Column(nulls, (span["min"], span["max"]), first, [])
    places = sample_places(count)
    if nulls and count:
        places = compute.indices_nonzero(present).take(places).to_pylist()
    # `take` would first join the chunks, and is missing for some types.
    return Column(nulls, None, first, [column[at].as_py() for at in places])
