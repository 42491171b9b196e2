"""Whoever waits for a request, and so hears of its progress and answers its questions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .tool_cache import Json

Progress = Callable[[str, float | None], None]
"""Takes a message and the fraction done."""


@dataclass(frozen=True)
class Caller:
    progress: Progress | None = None
    elicit: Callable[[Json], Awaitable[Json]] | None = None
    """Takes the parameters of an `elicitation/create` request, and gives its result."""
