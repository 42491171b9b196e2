"""Keeps one client for each model. The model library is slow to import, so it loads late."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from importlib import import_module
from typing import TYPE_CHECKING

from ...system.network import network_variables
from ..settings import AgentSettings
from .choice import ModelChoice

if TYPE_CHECKING:
    from .client import ModelClient

_clients: dict[object, ModelClient] = {}


def preload_model_library() -> None:
    """Start importing the model library on a thread, since that takes a second or two."""
    if f"{__package__}.client" not in sys.modules:
        client = (".client", __package__)
        threading.Thread(
            target=import_module, args=client, name="dsh-preload_model_library", daemon=True
        ).start()


async def connect(choice: ModelChoice, settings: AgentSettings) -> ModelClient:
    """Return the client for `choice`. It is cached, so later turns reuse its connections."""
    choice.check_key()
    url = choice.base_url or settings.provider_urls.get(choice.provider, "")
    place = url or os.getenv(f"{choice.provider.upper()}_BASE_URL", "")
    identity = (choice, place, choice.key, settings.timeout, *network_variables().items())
    if identity not in _clients:
        _clients[identity] = await asyncio.to_thread(_build, choice, url, settings.timeout)
    return _clients[identity]


def _build(choice: ModelChoice, url: str, timeout: float) -> ModelClient:
    from .client import ModelClient

    return ModelClient(choice, url, timeout)
