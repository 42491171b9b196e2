"""Recognises values of libraries such as pandas and NumPy without importing those libraries."""

import sys
from typing import Any

_PLAIN = set(map(id, (bool, int, float, str, list, tuple, dict, set)))
"""Most variables have one of these types, and every turn looks at every variable."""


def library(value: object, *names: str) -> bool:
    """Return whether `value` is an instance of one of the named types, such as `pandas.Series`."""
    return id(type(value)) not in _PLAIN and issubclass(type(value), library_types(*names))


def library_types(*names: str) -> tuple[Any, ...]:
    """Return the named types for `issubclass`, without those whose library is not imported."""
    places = (name.rpartition(".") for name in names)
    return tuple(getattr(sys.modules.get(module), name, ()) for module, _, name in places)


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, or another marker of a missing value in a table."""
    if issubclass(type(value), float):
        return value != value
    return value is None or library(
        value,
        "pandas.api.typing.NAType",
        "pandas.api.typing.NaTType",
        "numpy.ma.core.MaskedConstant",
    )


def record_fields(value: Any) -> dict[str, Any] | None:
    """Return the fields of an element of a structured array, or None for any other value."""
    if library(value, "numpy.void", "numpy.ma.mvoid") and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    return None
