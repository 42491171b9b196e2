"""The fixed points of a turn at which skills, MCP, memory and the rest take part in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .tool import Call, Image, Result, Tool

if TYPE_CHECKING:
    from ..runtime.run_context import RunContext


@dataclass(frozen=True)
class Passage:
    """Text for the model that the user did not type.

    Passages are only ever appended to the conversation, so providers' prefix caches stay valid.
    """

    origin: str
    """What `%dsh context` files it under, such as `skills`, `instructions` or `variables`."""
    text: str
    key: str = ""
    """With a key, it is sent only if the conversation's last passage of that key differs."""
    images: tuple[Image, ...] = ()
    replay: Literal["fresh", "compare", "reuse"] = "fresh"
    """Set by the session. `fresh` text is never recorded; replay checks or reuses the rest."""


class Extension:
    """Every method runs on the background loop, for the main agent and for each subagent."""

    async def tools(self, ctx: RunContext) -> Sequence[Tool]:
        """Its tools. Asked before each request, so a usual call has to be nearly free."""
        return ()

    def offer(self, ctx: RunContext, tools: Sequence[Tool]) -> Sequence[Tool]:
        """Which of all the tools the request describes. The rest can still be called by name."""
        return tools

    async def expand(self, ctx: RunContext, name: str, arguments: str) -> Sequence[Passage] | None:
        """What a prompt that starts `/name` stands for, or None if the name is not its own."""
        return None

    async def mention(self, ctx: RunContext, name: str) -> Passage | None:
        """What `@name` in a prompt attaches, or None if the name is not its own."""
        return None

    async def context(self, ctx: RunContext, prompt: str) -> Sequence[Passage]:
        """What to send ahead of the prompt. When `ctx.preview` is set, it changes nothing."""
        return ()

    async def after(self, call: Call, result: Result) -> Sequence[Passage]:
        """What to send after a call that ran, such as diagnostics for an edited file."""
        return ()

    def completions(self, ctx: RunContext) -> Sequence[str]:
        """The `/name` and `@name` words that it answers to. Called on the user's thread."""
        return ()

    async def close(self) -> None:
        pass
