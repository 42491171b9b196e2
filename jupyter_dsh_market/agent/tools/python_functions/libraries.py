"""Recognises the values of libraries that the user may have, and that we never import."""

import sys
from typing import Any


def library(value: object, *names: str) -> bool:
    """Whether `value` is one of these types, such as `pandas.Series`."""
    places = (name.rpartition(".") for name in names)
    return issubclass(type(value), tuple(getattr(sys.modules.get(m), n, ()) for m, _, n in places))


def is_missing(value: object) -> bool:
    """Whether it is one of the objects that stand for no value in a table."""
    if issubclass(type(value), float):
        return value != value
    return value is None or library(
        value,
        "pandas.api.typing.NAType",
        "pandas.api.typing.NaTType",
        "numpy.ma.core.MaskedConstant",
    )


def record_fields(value: Any) -> dict[str, Any] | None:
    """The fields of one element of a structured array."""
    if library(value, "numpy.void", "numpy.ma.mvoid") and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    return None
