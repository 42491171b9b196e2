"""One request to a model, and the late import of the library that sends it."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import DshError
from ..settings import AgentSettings
from ..types.messages import BYTES_PER_TOKEN, Message, Reply, count_tokens
from ..types.tool import Tool
from .choice import ModelChoice

if TYPE_CHECKING:
    from .client import Client

_clients: dict[tuple[ModelChoice, str, str], Client] = {}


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


def warm() -> None:
    """Start importing the model library, which takes a second or two."""
    if f"{__package__}.client" not in sys.modules:
        client = (".client", __package__)
        threading.Thread(target=import_module, args=client, name="dsh-warm", daemon=True).start()


async def connect(choice: ModelChoice, settings: AgentSettings) -> Client:
    """The client for `choice`. It is kept, so that later turns reuse its connections."""
    choice.check_key()
    url = choice.base_url or settings.provider_urls.get(choice.provider, "")
    identity = (choice, url or os.getenv(f"{choice.provider.upper()}_BASE_URL", ""), choice.key)
    if identity not in _clients:
        _clients[identity] = await asyncio.to_thread(_build, choice, url)
    return _clients[identity]


def _build(choice: ModelChoice, url: str) -> Client:
    from .client import Client

    return Client(choice, url)
