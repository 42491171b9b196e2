"""Converts JSON and YAML values, as authors write them, to the types that records need.

These functions never raise. A value of the wrong type gives an empty result.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_SHAPE_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
_NOT_IN_NAME = re.compile(r"[^\w.-]+")
_LIST_TOKEN = re.compile(r"[(){}]|[,\s]+|[^(){},\s]+")


def text(value: Any) -> str:
    """Return a scalar as text, and "" for anything else."""
    if isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, int | float) else ""


def keyword(value: Any) -> str:
    """Return text in lower case and without surrounding spaces, for comparing with fixed words."""
    return text(value).strip().lower()


def flag(value: Any, default: bool = False) -> bool:
    """Read true, yes, on and 1, or their opposites. Anything else gives `default`."""
    return default if value is None else _TRUTH.get(keyword(value), default)


def is_flag(value: Any) -> bool:
    return keyword(value) in _TRUTH


def number(value: Any) -> float | None:
    try:
        result = float(text(value))
    except ValueError:
        return None
    return result if math.isfinite(result) else None


def count(value: Any) -> int | None:
    """Return a whole number that is zero or more, or None."""
    result = number(value)
    return None if result is None or result < 0 else int(result)


def seconds(value: Any, per_second: int = 1) -> float | None:
    """Return a positive duration in seconds, or None. `per_second` is 1000 for milliseconds."""
    result = number(value)
    return result / per_second if result and result > 0 else None


def listed(value: Any) -> list[Any]:
    """Return a list as it is, a single value as a list of one, and None as an empty list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, listed(value)))


def table(value: Any) -> dict[str, Any]:
    """Return a JSON object as it is, and an empty one for anything else."""
    return value if isinstance(value, dict) else {}


def text_table(value: Any) -> dict[str, str]:
    return {key: text(item) for key, item in table(value).items()}


def words(value: Any, *, spaces: bool = True) -> tuple[str, ...]:
    """Split a list or text into items, at the commas and spaces that are outside brackets."""
    if value is None:
        return ()
    if not isinstance(value, str):
        return tuple(word for item in texts(value) for word in words(item, spaces=False))
    parts: list[list[str]] = [[]]
    depth = 0
    for token in _LIST_TOKEN.findall(value):
        depth = max(0, depth + (token in "({") - (token in ")}"))
        if not depth and ("," in token or (spaces and token.isspace())):
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(word for part in parts if (word := "".join(part).strip()))


def misshapen(data: Mapping[str, Any], shapes: Mapping[str, type]) -> list[str]:
    """Describe each key of `data` whose value has the wrong JSON type."""
    return [
        f"`{key}` is not {_SHAPE_NAMES[shapes[key]]}"
        for key, value in data.items()
        if key in shapes and value is not None and not isinstance(value, shapes[key])
    ]


def slug(value: Any) -> str:
    """Make a name safe for a command line, an id and a path. A safe name stays as it is."""
    name = text(value).strip()
    safe = _NOT_IN_NAME.sub("-", name).strip("-.")[:128]
    return name if safe == name else safe.lower()
