"""What a tool is, what it is called with, and what it returns."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...formats.validation import validator

if TYPE_CHECKING:
    from ..runtime.run_context import RunContext

NO_OUTPUT = "(no output)"
LOGGED = "\n\nLogged meanwhile:\n"
"""Heads the last part of a result, which replay does not compare: logs mostly tell the time."""


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Result:
    """What the model is told. The session masks secrets in it and bounds its length."""

    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    data: Any = None
    """The same as plain JSON values, for hooks and for display."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[Call], Awaitable[Result]]
    """Runs on the background loop, with valid arguments. An exception is an error result."""
    effect: Literal["none", "read", "local", "remote"] = "local"
    """`none` needs no permission, and `read` only for some paths. Both run in parallel.

    Replay runs a tool again unless it is `remote`, whose recorded result stands in for it.
    """
    plugin: str = ""
    aliases: tuple[str, ...] = ()
    """Other names that matchers, rules and tool lists know it by."""
    deferrable: bool = False
    """Whether it may be left out of a request until the model searches for it."""
    read_only: bool = False
    """Lets a `remote` tool run in parallel too."""
    recorded: bool = False
    """Replay takes its result from the recording although it is not `remote`."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def acts_remotely(self) -> bool:
        """Whether a call does something elsewhere, which must not be done twice."""
        return self.effect == "remote" and not self.read_only

    @cached_property
    def validator(self) -> Any:
        return validator(self.schema)


@dataclass(frozen=True)
class Call:
    id: str
    tool: Tool
    arguments: Mapping[str, Any]
    ctx: RunContext = field(repr=False)
    folder: Path = Path()
    """The working folder when it was made, which is the one that hooks and the user judged."""
    previewed: str | None = None
    """For an edit that the user approved, the hash of what they were shown that it replaces.

    It is empty if no diff could be shown, and None if the user was not asked.
    """

    def __post_init__(self) -> None:
        if not self.folder.is_absolute():
            object.__setattr__(self, "folder", self.ctx.cwd)
