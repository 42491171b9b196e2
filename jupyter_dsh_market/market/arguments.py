"""Checks that Python callers pass text where `Market` expects a name or a query."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import DshError
from .results import View


def text(value: object) -> str:
    """Return `value` as text, or raise an error that says what to pass instead."""
    if isinstance(value, str | Path):
        return str(value)
    kind = type(value).__name__
    if isinstance(value, View) and (id := getattr(value, "id", "")):
        raise DshError(f"That is a {kind}, where text is needed.", f"Give its `.id`, {id!r}.")
    raise DshError(
        f"{value!r:.80} is a {kind}, where text is needed.",
        'Give each name as an argument, as in install("a", "b") or install(*names), '
        'and words as one string, as in search("a b").',
    )


def texts(values: Iterable[object]) -> list[str]:
    return list(map(text, values))


def optional_text(value: object) -> str | None:
    return None if value is None else text(value)
