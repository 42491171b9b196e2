"""One request to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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
    """Whether a reply that is cut short is of no use, as a summary would be."""

    @property
    def tokens(self) -> int:
        """An estimate. The provider's own counts take in the system prompt and the tools."""
        if any(isinstance(each, Reply) and each.usage.input_tokens for each in self.messages):
            return count_tokens(self.messages)
        standing = [self.system, *((tool.description, tool.schema) for tool in self.tools)]
        return count_tokens(self.messages) + int(len(str(standing)) / BYTES_PER_TOKEN)


class ContextOverflowError(DshError):
    """The conversation no longer fits the model."""
