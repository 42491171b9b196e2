"""Bounded descriptions of the user's objects.

No unknown object's `repr` is called: for a lazy frame or a query, that can run it.
"""

import inspect
import re
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from heapq import nsmallest
from itertools import islice
from math import isclose
from types import FunctionType
from typing import Any

from ...agent.tools.python_functions.libraries import is_missing, library, record_fields
from ...errors import DshError
from ...system.secrets import MASK, is_secret_name, redact
from .frames import is_table, shape

LONGEST_SUMMARY = 14_000
LONGEST_TEXT = 2_000
LARGEST_SORTED = 100_000
MOST_ITEMS = (30, 8, 3)
"""How many items of a container are shown, at each depth."""

_SEQUENCES = (list, tuple, set, frozenset, deque)
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid")
_SCALARS = (
    "numpy.generic", "pandas.Timestamp", "pandas.Timedelta", "pandas.Period", "pandas.Interval",
    "enum.Enum",
)  # fmt: skip
_RENAMED_FIELD = re.compile(r"_\d+")


class Withheld:
    """Stands for one secret among values that are shown."""


def names_secret(name: object) -> bool:
    """A column may be headed `API key`, or by a tuple."""
    if isinstance(name, tuple):
        return any(map(names_secret, name))
    return isinstance(name, str) and _is_secret_heading(name)


@lru_cache(maxsize=8192)  # each column of a table has the same labels
def _is_secret_heading(name: str) -> bool:
    return is_secret_name(re.sub(r"\W+", "_", name))


def holds_text(value: object) -> bool:
    """A number under a name like `order_key` is no secret."""
    return issubclass(type(value), (str, bytes, dict, *_SEQUENCES)) or bool(record_fields(value))


def brief(value: Any) -> str:
    """The type and the size, and nothing of the content."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    name = kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
    if is_table(value):
        return f"{name} {shape(value)}"
    if library(value, "numpy.ndarray"):
        return f"{name} {value.shape} {str(value.dtype)[:60]}"
    if kind in (*_SEQUENCES, dict, str, bytes):
        return f"{name} of {len(value):,}"
    if kind is FunctionType:
        return f"function({', '.join(value.__code__.co_varnames[: value.__code__.co_argcount])})"
    return name


def summarise(name: str, value: Any, columns: Sequence[str] = ()) -> str:
    try:
        details = _details(name, value, columns)
    except DshError:
        raise
    except Exception as error:  # a user's object can raise anything
        details = f"It could not be summarised: {type(error).__name__}: {error}"
    text = f"{name}: {brief(value)}\n{details}"
    return text if len(text) <= LONGEST_SUMMARY else f"{text[:LONGEST_SUMMARY]}\n[the rest was cut]"


def _details(name: str, value: Any, columns: Sequence[str]) -> str:
    from . import tables

    if is_table(value):
        return tables.describe_table(value, columns, secret=names_secret(name))
    if library(value, "polars.LazyFrame"):
        return tables.describe_lazy(value)
    if library(value, "numpy.ndarray"):
        from .arrays import describe_array

        return describe_array(value, secret=names_secret(name))
    if type(value) is FunctionType:
        return (inspect.getdoc(value) or "")[:LONGEST_TEXT]
    return _named(name, value, 0)


def sample(value: Any, depth: int = 1) -> str:
    kind = type(value)
    if kind in (str, bytes):
        length = 80 if depth else LONGEST_TEXT
        return _clip(value, length)
    if kind is int and value.bit_length() > LONGEST_TEXT:
        return f"<int of {value.bit_length():,} bits>"
    if kind in (int, float, complex, bool, range, type(None)):
        return repr(value)
    if kind is Withheld:
        return MASK
    if library(value, "numpy.str_", "numpy.bytes_"):
        return sample(value.item(), depth)
    if (fields := _fields(value)) is not None:
        return _mapping(fields, depth) if depth < len(MOST_ITEMS) else f"<{brief(value)}>"
    is_plain = str(kind.__module__).partition(".")[0] in _PLAIN_MODULES
    if is_plain or library(value, *_SCALARS) or is_missing(value):
        return str(value)[:200]
    if depth < len(MOST_ITEMS):
        if issubclass(kind, dict):
            return _mapping(value, depth)
        if issubclass(kind, _SEQUENCES):
            return _sequence(value, depth)
        if (depth == 0 or kind.__module__ == "__main__") and (attributes := _attributes(value)):
            return f"{kind.__name__} {_mapping(attributes, depth)}"
    return f"<{brief(value)}>"


def cell_text(value: Any) -> str:
    """One value of a table or an array."""
    if issubclass(type(value), float) or library(value, "numpy.floating"):
        return _number(float(value))
    return sample(value, 2)


def _number(value: float) -> str:
    """Six digits, or as many as keep the cents. `~` marks one that was rounded."""
    text = f"{value:.2f}".rstrip("0").rstrip(".") if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
    return text if text == "nan" or isclose(float(text), value, rel_tol=1e-12) else f"~{text}"


def _fields(value: Any) -> dict[str, Any] | None:
    """Of a named tuple or a NumPy record.

    `itertuples` renames a column such as `API key` to `_2`, which may therefore be a secret.
    """
    names = getattr(type(value), "_fields", None) if issubclass(type(value), tuple) else None
    if not isinstance(names, tuple):
        return record_fields(value)
    return {
        name: Withheld() if holds_text(each) and _RENAMED_FIELD.fullmatch(name) else each
        for name, each in zip(names, value, strict=False)
    }


def _clip(text: str | bytes, length: int) -> str:
    """Secrets are masked before the cut, which could leave half of one."""
    if len(text) <= length:
        return repr(text)
    whole = redact(text[: length + LONGEST_TEXT]) if isinstance(text, str) else text
    return f"{whole[:length]!r}…"


def _named(name: object, value: Any, depth: int) -> str:
    return MASK if holds_text(value) and names_secret(name) else sample(value, depth)


def _mapping(value: dict[Any, Any], depth: int) -> str:
    items = islice(value.items(), MOST_ITEMS[depth])
    shown = [f"{sample(key, depth + 1)}: {_named(key, each, depth + 1)}" for key, each in items]
    return f"{{{_joined(shown, len(value))}}}"


def _sequence(value: Any, depth: int) -> str:
    """A set is sorted, since its order differs from one process to the next."""
    if isinstance(value, set | frozenset):
        shown = nsmallest(
            MOST_ITEMS[depth], (sample(each, depth + 1) for each in islice(value, LARGEST_SORTED))
        )
    elif depth and isinstance(value, tuple) and len(value) == 2:  # as `items()` gives them
        shown = [sample(value[0], depth + 1), _named(value[0], value[1], depth + 1)]
    else:
        shown = [sample(each, depth + 1) for each in islice(value, MOST_ITEMS[depth])]
    return f"[{_joined(shown, len(value))}]"


def _joined(shown: list[str], total: int) -> str:
    return ", ".join(shown + [f"… {total - len(shown):,} more"] * (total > len(shown)))


def _attributes(value: object) -> dict[str, Any]:
    try:
        own = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return {name: each for name, each in own.items() if not name.startswith("_")}
