"""Computes a checksum of a table or an array, by which replay knows that its data has changed.

It covers the values and not their storage, so it is the same on another machine and in another
version of the library.
"""

import json
from collections.abc import Callable
from functools import partial
from hashlib import pbkdf2_hmac, sha256
from importlib import import_module
from itertools import count
from math import gcd
from typing import Any
from zlib import crc32

from ...agent.tools.python_functions.libraries import is_missing, library
from .frames import as_frame, is_arrow, is_table, shape
from .samples import names_secret, sample

DROPPED_BITS = 20
"""A float loses this many bits, which leaves nine digits. The rest differ between processors."""
MOST_TEXTS = 1_000_000
MOST_ELEMENTS = 10_000_000
"""With over twice as many, texts and elements are sampled. A table's numbers never are."""
ROUNDS = 50_000
MISSING = 2**63 - 1
_MIXER = 0x9E3779B97F4A7C15

Columns = list[tuple[Any, Any]]
"""The name and the values of each column."""


def checksum(value: Any) -> str:
    try:
        return _checksum(value)
    except Exception:  # a column's type may be anybody's, and can raise anything
        return "unknown"


def whole_hash(value: Any) -> str | None:
    """Hash all of a table, an array or plain data. Returns "" if that fails, and None for others.

    Unlike `checksum`, this takes no sample and includes secret columns. It is slow on purpose, so
    that a password cannot be guessed from it.
    """
    try:
        if not (_has_data(value) or type(value) in (str, list, tuple, dict, set)):
            return None
        data = _as_text(value)
    except Exception:  # The same holds as in `checksum`.
        return ""
    return pbkdf2_hmac("sha256", data.encode(errors="replace"), b"replay", ROUNDS).hex()[:12]


def _has_data(value: Any) -> bool:
    return is_table(value) or library(value, "numpy.ndarray")


def _as_text(value: Any) -> str:
    """Return text that changes with any part of a value, however deep its containers are."""
    if _has_data(value):
        return _checksum(value, whole=True)
    if type(value) in (set, frozenset):
        return str(sorted(map(_as_text, value)))
    if isinstance(value, str | list | tuple | dict):
        return json.dumps(value, default=_as_text, skipkeys=True)
    return sample(value)


def _checksum(value: Any, *, whole: bool = False) -> str:
    rows_of = partial(_rows, whole=whole)
    frame = as_frame(value)
    if library(value, "numpy.ndarray"):
        length, columns = _array_columns(value, whole)
        rows = rows_of(columns, length, _numpy_numbers)
    elif library(frame, "pandas.DataFrame"):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns = [*((level.name, level) for level in levels), *frame.items()]
        rows = rows_of(columns, len(frame), _pandas_numbers)
    elif is_arrow(frame):
        columns = list(zip(frame.column_names, frame.columns, strict=True))
        rows = rows_of(columns, len(frame), _arrow_numbers)
    else:
        columns = [(column.name, column) for column in frame]
        rows = rows_of(columns, len(frame), _polars_numbers)
        rows.sort()  # polars gives groups in any order
    digest = sha256(repr((shape(value), [str(name) for name, _ in columns])).encode())
    digest.update(rows)
    return digest.hexdigest()[: None if whole else 8]


def _array_columns(array: Any, whole: bool) -> tuple[int, Columns]:
    import numpy as np

    from .arrays import without_subclass

    # A step that shares a factor with the shape would pass over whole columns.
    steps = count(1 if whole else array.size // MOST_ELEMENTS | 1)
    flat = without_subclass(array).flat[:: next(n for n in steps if gcd(n, array.size) == 1)]
    fields = [(name, flat[name]) for name in array.dtype.names or ()] or [("", flat)]
    if isinstance(flat, np.ma.MaskedArray):
        masks = [(name, np.ma.getmaskarray(each)) for name, each in fields]
        fields = [(name, each.filled(np.zeros((), each.dtype))) for name, each in fields] + masks
    return len(flat), [(name, part) for name, each in fields for part in _parts(each)]


def _rows(columns: Columns, length: int, numbers: Callable[[Any], Any], whole: bool) -> Any:
    """Hash each row to a number. `numbers` gives a column as an array, or None if it is text."""
    import numpy as np

    rows, spare = np.zeros(length, "<u8"), np.empty(length)
    texts = []
    for name, column in columns:
        if (array := numbers(column)) is not None:
            rows *= np.uint64(_MIXER)
            rows += _number_codes(array, spare)
        elif whole or not names_secret(name):  # a weak password could be found from its checksum
            texts.append(column)
    is_sampled = not whole and length * len(texts) > 2 * MOST_TEXTS
    step = length * len(texts) // MOST_TEXTS | 1 if is_sampled else 1
    code = partial(_text_code, _as_text if whole else sample)
    for column in texts:
        rows *= np.uint64(_MIXER)
        rows[::step] += np.fromiter(map(code, _every(column, step)), "u8")
    return rows


def _number_codes(array: Any, spare: Any) -> Any:
    import numpy as np

    if array.dtype.kind in "mM":  # pandas 2 keeps nanoseconds, and pandas 3 microseconds
        return array.astype(f"{array.dtype.kind}8[us]").view("u8")
    if array.dtype.kind != "f":
        return array.astype("i8", copy=False).view("u8")
    np.add(array, 0.0, out=spare)  # which also makes -0.0 zero
    spare[np.isnan(spare)] = np.nan  # its sign differs between processors
    codes = spare.view("u8")
    codes += np.uint64(1 << DROPPED_BITS - 1)
    codes >>= np.uint64(DROPPED_BITS)
    return codes


def _text_code(describe: Callable[[Any], str], value: Any) -> int:
    if type(value) is bytes:
        return crc32(value)
    if type(value) is not str:
        value = "\0" if is_missing(value) else describe(value)
    return crc32(value.encode(errors="replace"))


def _every(column: Any, step: int) -> Any:
    some = getattr(column, "iloc", column)[::step]
    method = next(name for name in ("tolist", "to_list", "to_pylist") if hasattr(some, name))
    return getattr(some, method)()


def _parts(field: Any) -> Any:
    """Split a field of a record, which may itself be an array, into columns."""
    return field.reshape(len(field), -1).T if field.ndim > 1 and field.size else [field.ravel()]


def _numpy_numbers(column: Any) -> Any:
    return column if column.dtype.kind in "biufmM" else None


def _pandas_numbers(column: Any) -> Any:
    kind = column.dtype.kind
    if kind not in "biufmM":
        return None
    if library(column.dtype, "numpy.dtype"):
        return column.to_numpy()
    if library(column.dtype, "pandas.ArrowDtype"):
        return _arrow_numbers(import_module("pyarrow").array(column.array))
    if kind in "mM":
        return column.to_numpy(f"{kind}8[us]")
    if kind == "f":
        return column.to_numpy("f8", na_value=float("nan"))
    return column.to_numpy("u8" if kind == "u" else "i8", na_value=MISSING)


def _arrow_numbers(column: Any) -> Any:
    types, kind = import_module("pyarrow.types"), column.type
    if types.is_floating(kind):
        return column.cast("float64").to_numpy(zero_copy_only=False)
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return column.to_numpy(zero_copy_only=False)
    if types.is_integer(kind) or types.is_boolean(kind):
        return column.cast("int64", safe=False).fill_null(MISSING).to_numpy()
    return None


def _polars_numbers(column: Any) -> Any:
    if column.dtype.is_float():
        return column.to_numpy()
    if column.dtype.is_integer() or column.dtype.is_temporal():
        return column.to_physical().cast(int, wrap_numerical=True).fill_null(MISSING).to_numpy()
    return None
