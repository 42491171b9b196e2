"""The records that the MCP client shares with its callers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Json = dict[str, Any]
Progress = Callable[[str, float | None], None]
"""A callback that takes a message and the fraction that is done."""


class ServerState(StrEnum):
    """The state of a server. Each value is the word that `mcp list` shows."""

    NOT_STARTED = "not started"
    IDLE = "idle"
    """It is not running, but its tools are known from an earlier run."""
    STARTING = "starting"
    CONNECTED = "connected"
    LOGGING_IN = "logging in"
    NEEDS_LOGIN = "needs login"
    NEEDS_SETUP = "needs setup"
    NEEDS_TRUST = "needs trust"
    FAILED = "failed"
    DISABLED = "disabled"


@dataclass(frozen=True)
class Listing:
    """The tools, prompts and resources that a server offers, in the protocol's own JSON."""

    tools: list[Json] = field(default_factory=list)
    prompts: list[Json] = field(default_factory=list)
    resources: list[Json] = field(default_factory=list)
    templates: list[Json] = field(default_factory=list)
    has_resources: bool = False
    instructions: str = ""
    protocol: str = ""
    invalid_tools: dict[str, str] = field(default_factory=dict)
    """What is wrong with each tool that was left out of `tools`."""


@dataclass(frozen=True)
class Caller:
    """The callbacks of whoever sent a request, for its progress and for the server's questions."""

    progress: Progress | None = None
    elicit: Callable[[Json], Awaitable[Json]] | None = None
    """It takes the parameters of an `elicitation/create` request, and returns the answer."""
