"""Whoever waits for a request, and so hears of its progress and answers its questions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Progress = Callable[[str, float | None], None]
"""Takes a message and the fraction done."""


@dataclass(frozen=True)
class Listing:
    """What a server offers, in the protocol's own JSON."""

    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    resources: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)
    has_resources: bool = False
    instructions: str = ""
    protocol: str = ""


@dataclass(frozen=True)
class Caller:
    progress: Progress | None = None
    elicit: Callable[[Json], Awaitable[Json]] | None = None
    """Takes the parameters of an `elicitation/create` request, and gives its result."""
