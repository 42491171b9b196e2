"""Summarises one of the user's variables for the model, without running any of its code."""

import inspect
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from ...agent.tools.python_functions.libraries import library
from ...errors import DshError
from ...system.secrets import redact
from .frames import is_table
from .samples import LONGEST_TEXT, Sampler, brief, names_secret
from .tables import describe_table

LONGEST_SUMMARY = 14_000
LAZY_FRAME = (
    "A lazy query, which was not run. Even finding its columns can read files and call the user's "
    "functions, so use Python for that: `collect_schema()`."
)


def summarise(name: str, value: Any, columns: Sequence[str] = (), *, show_text: bool = True) -> str:
    """Summarise a value. Without `show_text`, text outside tables and arrays is left out."""
    try:
        details = _details(name, value, columns, show_text)
    except DshError:
        raise
    except Exception as error:  # a user's object can raise anything
        details = f"It could not be summarised: {type(error).__name__}: {error}"
    text = redact(f"{brief(value)}\n{details}")
    if len(text) > LONGEST_SUMMARY:
        text = f"{text[:LONGEST_SUMMARY]}\n[the rest was cut]"
    return f"{name}: {text}"


def _details(name: str, value: Any, columns: Sequence[str], show_text: bool) -> str:
    if is_table(value):
        return describe_table(value, columns, secret=names_secret(name))
    if library(value, "polars.LazyFrame"):
        return LAZY_FRAME
    if library(value, "numpy.ndarray"):
        from .arrays import describe_array  # it imports NumPy

        return describe_array(value, secret=names_secret(name))
    if type(value) is FunctionType:
        return (inspect.getdoc(value) or "")[:LONGEST_TEXT]
    return Sampler(show_text).named(name, value, 0)
