"""Summarises NumPy arrays."""

from typing import Any

import numpy as np

from ...system.secrets import MASK
from .columns import sample_places
from .samples import cell_text, sample

LARGEST_SCANNED = 20_000_000
SAMPLED_ELEMENTS = 100_000


def describe_array(array: Any, *, secret: bool) -> str:
    """Return the array's first values and its range. With `secret`, any text is withheld."""
    values, kind = without_subclass(array), array.dtype.kind
    first = MASK if secret and kind in "OSTUV" else sample(list(values.flat[:8]))
    if not values.size or kind not in "biufmM":
        return f"first values: {first}"
    if values.size <= LARGEST_SCANNED:
        return f"first values: {first}\n{_facts(values)}"
    some = values.flat[sample_places(values.size, SAMPLED_ELEMENTS)]
    return f"first values: {first}\nin a sample of {some.size:,}: {_facts(some)}"


def without_subclass(array: Any) -> Any:
    """Return a plain array, since a matrix stays two-dimensional when cut. A mask is kept."""
    plain = np.asarray(array)
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.MaskedArray(plain, np.ma.getmask(array))
    return plain


def _facts(values: Any) -> str:
    facts = []
    if isinstance(values, np.ma.MaskedArray):
        size, values = values.size, values.compressed()
        facts.append(f"{size - values.size:,} masked")
    kind = values.dtype.kind
    missing = np.count_nonzero(np.isnan(values)) if kind in "fmM" else 0
    facts.append(f"{missing:,} {'NaT' if kind in 'mM' else 'NaN'}")
    if missing < values.size:
        ends = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        facts.append(" to ".join(map(cell_text, ends)))
    return "; ".join(facts)
