"""Defines a request to a model, without importing the library that sends it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...errors import DshError
from ..types.messages import BYTES_PER_TOKEN, Message, Reply, count_tokens
from ..types.tool import Tool


@dataclass(frozen=True)
class ModelRequest:
    system: str
    tools: Sequence[Tool]
    messages: Sequence[Message]
    effort: str = ""
    whole: bool = False
    """Whether a truncated reply is an error, as it is for a summary."""
    may_pause: bool = False
    """Whether the user may work for some minutes before the conversation goes on."""
    arrivals: Mapping[str, int] = field(default_factory=dict)
    """For each tool that was loaded on demand, the index of the message that loaded it."""
    output_schema: Mapping[str, Any] | None = None
    """The JSON schema that the server is asked to hold the reply to."""

    @property
    def may_go_on(self) -> bool:
        """Whether a later request is likely to start with this one, so that caching it pays."""
        return not self.whole and (self.may_pause or bool(self.tools) or len(self.messages) > 1)

    @property
    def tokens(self) -> int:
        """Estimate the request's size. A provider's count includes the system prompt and tools."""
        if any(isinstance(each, Reply) and each.usage.input_tokens for each in self.messages):
            return count_tokens(self.messages)
        fixed = [self.system, *((tool.description, tool.schema) for tool in self.tools)]
        return count_tokens(self.messages) + int(len(str(fixed)) / BYTES_PER_TOKEN)


class ContextOverflowError(DshError):
    """The conversation no longer fits the model."""


class ToolsUnsupportedError(DshError):
    """The server takes no request that offers tools to this model."""
