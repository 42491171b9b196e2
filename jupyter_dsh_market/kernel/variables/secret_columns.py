"""Gives the secret filter the values of the columns, such as `password`, in the user's tables.

This runs before each text is masked, so a column is read again only once it has changed.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ...agent.tools.python_functions.libraries import library, library_types
from ...system.secrets import index_secrets, name_kind
from .samples import names_secret

MOST_LOGINS = 20
"""In a table with more rows or columns than this, a column such as `token` is data."""
MOST_LISTED_ROWS = 60
"""The values of a longer column go into the index, as they are too many to search for in turn."""
ROWS_AT_ONCE = 20_000

_Place = tuple[int, str]
"""The position and the name of a column that may hold secrets."""


class SecretColumns:
    """Reads the frames and series of pandas and polars. It keeps only what its last call met."""

    def __init__(self) -> None:
        self._copies: dict[tuple[int, int, str], _Copy] = {}
        self._labels: dict[int, tuple[object, list[_Place]]] = {}
        """What each pandas `Index` holds, by its id. Reading one is slow, and it never changes."""

    def types(self) -> tuple[type, ...]:
        return library_types(
            "pandas.DataFrame", "pandas.Series", "polars.DataFrame", "polars.Series"
        )

    def read(self, tables: Iterable[Any]) -> list[tuple[str, object]]:
        """Index the long columns, and return the cells of the short ones under their names."""
        old_copies, self._copies = self._copies, {}
        old_labels, self._labels = self._labels, {}
        for table in tables:
            with suppress(Exception):  # A subclass can raise anything, and so can a changing table.
                for at, name, column in self._columns(table, old_labels):
                    key, values = (id(table), at, name), _values(column)
                    old = old_copies.get(key)
                    self._copies[key] = old if old and old.equals(values) else _Copy(values)
        return [(name, cell) for (*_, name), copy in self._copies.items() for cell in copy.cells]

    def _columns(
        self, table: Any, old_labels: dict[int, tuple[object, list[_Place]]]
    ) -> Iterator[tuple[int, str, Any]]:
        is_pandas, is_series = hasattr(type(table), "iloc"), not hasattr(type(table), "columns")
        labels = [table.name] if is_series else table.columns
        self._labels[id(labels)] = old_labels.get(id(labels)) or (labels, _places(labels))
        for at, name in self._labels[id(labels)][1]:
            if name_kind(name) == "certain" or max(table.shape) <= MOST_LOGINS:
                if is_series:
                    yield at, name, table
                else:
                    yield at, name, table.iloc[:, at] if is_pandas else table.to_series(at)


class _Copy:
    """A column as it was when it was read. It shares the column's text."""

    def __init__(self, values: Any) -> None:
        self._values = values.clone() if library(values, "polars.Series") else values.copy()
        self._addresses = self._values.tobytes() if library(values, "numpy.ndarray") else None
        """Objects are compared by address, which is fast. The copy keeps those addresses in use."""
        self.cells = _cells(self._values) if len(values) <= MOST_LISTED_ROWS else []
        for start in () if self.cells else range(0, len(values), ROWS_AT_ONCE):
            index_secrets(_cells(self._values[start : start + ROWS_AT_ONCE]))

    def equals(self, values: Any) -> bool:
        if type(values) is not type(self._values) or len(values) != len(self._values):
            return False
        if self._addresses is None:
            return bool(values.equals(self._values))
        addresses = values if values.flags.contiguous else values.tobytes()
        return bool(self._addresses.startswith(addresses))


def _places(labels: Iterable[object]) -> list[_Place]:
    """Find the labels that name secrets. A label of several levels is a tuple."""
    return [
        (at, name if name_kind(name) else name.removesuffix("s"))
        for at, label in enumerate(labels)
        for name in (label if isinstance(label, tuple) else (label,))
        if isinstance(name, str) and names_secret(name)
    ]


def _values(column: Any) -> Any:
    """Return a polars column as it is, and the array behind a pandas one, without copying it."""
    if library(column, "polars.Series"):
        return column
    values = column.array
    if library(values, "pandas.Categorical") and len(values) > MOST_LISTED_ROWS:
        values = values.categories.array
    return values.__array__() if library(values, "pandas.arrays.NumpyExtensionArray") else values


def _cells(values: Any) -> list[object]:
    return list(values.to_list() if library(values, "polars.Series") else values.__array__())
