"""Takes short samples of the user's values, and withholds the text under a secret's name.

No unknown object's `repr` is called, because that can run a lazy frame or a query.
"""

import re
from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from heapq import nsmallest
from itertools import islice
from math import isclose
from types import FunctionType
from typing import Any

from ...agent.tools.python_functions.libraries import is_missing, library, record_fields
from ...system.secrets import MASK, is_secret_name, looks_random, name_kind, redact
from .frames import is_table, shape

LONGEST_TEXT = 2_000
LONGEST_FIELD_NAME = 40
LARGEST_SORTED = 100_000
MOST_ITEMS = (30, 8, 3)
"""How many items of a container are shown, at each depth."""

_SEQUENCES = (list, tuple, set, frozenset, deque)
_NUMBER_MODULES = ("datetime", "decimal", "fractions")
_TEXT_MODULES = ("pathlib", "uuid")
_SCALARS = (
    "numpy.generic", "pandas.Timestamp", "pandas.Timedelta", "pandas.Period", "pandas.Interval",
    "enum.Enum",
)  # fmt: skip
_RENAMED_FIELD = re.compile(r"_\d+")


class Withheld:
    """Stands for one secret among values that are shown."""


def names_secret(name: object) -> bool:
    """Whether a variable, field or column of this name holds secrets. A label may be a tuple."""
    if isinstance(name, tuple):
        return any(map(names_secret, name))
    return isinstance(name, str) and _is_secret_heading(name)


@lru_cache(maxsize=8192)  # each column of a table has the same labels
def _is_secret_heading(name: str) -> bool:
    return is_secret_name(re.sub(r"\W+", "_", name)) or name_kind(name) in ("certain", "likely")


def holds_text(value: object) -> bool:
    """Whether `value` may hold text. A number under a name like `order_key` is no secret."""
    return issubclass(type(value), (str, bytes, dict, *_SEQUENCES)) or bool(record_fields(value))


def brief(value: Any) -> str:
    """Return the type and the size of `value`, and nothing of its content."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    name = kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"
    try:
        if is_table(value):
            return f"{name} {shape(value)}"
        if library(value, "numpy.ndarray"):
            return f"{name} {value.shape} {str(value.dtype)[:60]}"
    except Exception:  # a subclass can make `shape` raise anything
        return name
    if kind in (*_SEQUENCES, dict, str, bytes):
        return f"{name} of {len(value):,}"
    if kind is FunctionType:
        return f"function({', '.join(value.__code__.co_varnames[: value.__code__.co_argcount])})"
    return name


@dataclass(frozen=True)
class Sampler:
    show_text: bool
    """If false, text is given by its type and length. No list of names could find every secret."""

    def sample(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind in (str, bytes):
            length = 80 if depth else LONGEST_TEXT
            return _clip(value, length) if self.show_text else f"<{brief(value)}>"
        if kind is int and value.bit_length() > LONGEST_TEXT:
            return f"<int of {value.bit_length():,} bits>"
        if kind in (int, float, complex, bool, range, type(None)):
            return repr(value)
        if kind is Withheld:
            return MASK
        if library(value, "numpy.str_", "numpy.bytes_"):
            return self.sample(value.item(), depth)
        if (fields := _fields(value)) is not None:
            return self._mapping(fields, depth) if depth < len(MOST_ITEMS) else f"<{brief(value)}>"
        package = str(kind.__module__).partition(".")[0]
        is_plain = package in _NUMBER_MODULES or (self.show_text and package in _TEXT_MODULES)
        if is_plain or library(value, *_SCALARS) or is_missing(value):
            return str(value)[:200]
        if depth < len(MOST_ITEMS):
            if issubclass(kind, dict):
                return self._mapping(value, depth)
            if issubclass(kind, _SEQUENCES):
                return self._sequence(value, depth)
            is_opened = package not in _TEXT_MODULES and (depth == 0 or package == "__main__")
            if is_opened and (attributes := _attributes(value)):
                return f"{kind.__name__} {self._mapping(attributes, depth)}"
        return f"<{brief(value)}>"

    def named(self, name: object, value: Any, depth: int) -> str:
        is_withheld = self.show_text and holds_text(value) and names_secret(name)
        return MASK if is_withheld else self.sample(value, depth)

    def _key(self, key: Any, depth: int) -> str:
        """Show a short key as it is, like a column's name, unless it looks like a token."""
        if type(key) is str and len(key) <= LONGEST_FIELD_NAME and not looks_random(key):
            return repr(key)
        return self.sample(key, depth)

    def _mapping(self, value: dict[Any, Any], depth: int) -> str:
        shown = [
            f"{self._key(key, depth + 1)}: {self.named(key, each, depth + 1)}"
            for key, each in islice(value.items(), MOST_ITEMS[depth])
        ]
        return f"{{{_joined(shown, len(value))}}}"

    def _sequence(self, value: Any, depth: int) -> str:
        """Show the first items. A set is sorted, since its order differs between processes."""
        if isinstance(value, set | frozenset):
            samples = (self.sample(each, depth + 1) for each in islice(value, LARGEST_SORTED))
            shown = nsmallest(MOST_ITEMS[depth], samples)
        elif depth and isinstance(value, tuple) and len(value) == 2:  # as `items()` gives them
            shown = [self.sample(value[0], depth + 1), self.named(value[0], value[1], depth + 1)]
        else:
            shown = [self.sample(each, depth + 1) for each in islice(value, MOST_ITEMS[depth])]
        return f"[{_joined(shown, len(value))}]"


def sample(value: Any, depth: int = 1) -> str:
    """A sample of a value from a table or an array, whose text is shown."""
    return Sampler(show_text=True).sample(value, depth)


def cell_text(value: Any) -> str:
    """Return the text for one value of a table or an array."""
    if issubclass(type(value), float) or library(value, "numpy.floating"):
        return _number(float(value))
    return sample(value, 2)


def _number(value: float) -> str:
    """Format a number with six digits, or enough to keep its cents. `~` marks a rounded one."""
    text = f"{value:.2f}".rstrip("0").rstrip(".") if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
    return text if text == "nan" or isclose(float(text), value, rel_tol=1e-12) else f"~{text}"


def _fields(value: Any) -> dict[str, Any] | None:
    """Return the fields of a named tuple or a NumPy record.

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
    """Shorten a text. Secrets are masked first, since the cut could leave half of one."""
    if len(text) <= length:
        return repr(text)
    whole = redact(text[: length + LONGEST_TEXT]) if isinstance(text, str) else text
    return f"{whole[:length]!r}…"


def _joined(shown: list[str], total: int) -> str:
    return ", ".join(shown + [f"… {total - len(shown):,} more"] * (total > len(shown)))


def _attributes(value: object) -> dict[str, Any]:
    try:
        own = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return {name: each for name, each in own.items() if not name.startswith("_")}
