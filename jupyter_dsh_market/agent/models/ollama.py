"""Asks Ollama for a model's context size.

Ollama silently drops whatever does not fit in the context, which is often only 4,096 tokens.
"""

import logging
from urllib.parse import urlsplit

import httpx2

from .choice import ModelChoice

log = logging.getLogger(__name__)

PORT = 11434
URL = f"http://localhost:{PORT}/v1"
SMALL_CONTEXT_TOKENS = 16_000
"""In a smaller context, the tools and one skill leave little room for a conversation."""
REMEDY = "Give it more: restart Ollama with OLLAMA_CONTEXT_LENGTH=32768, then this kernel."


def is_ollama(choice: ModelChoice) -> bool:
    host = urlsplit(choice.base_url).netloc
    return host.endswith(f":{PORT}") if host else choice.provider == "ollama"


async def context_size(http: httpx2.AsyncClient, url: str, model: str, key: str) -> int | None:
    """Returns the size in tokens, or None. Ollama knows it only once the model has answered."""
    address = f"{url.rstrip('/').removesuffix('/v1')}/api/ps"
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        loaded = (await http.get(address, headers=headers, timeout=2)).json()["models"]
        for each in loaded:
            if each["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                return int(each["context_length"])
    except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
        # A proxy may not forward this route.
        log.debug("Ollama did not give the context size of %s: %r", model, error)
    return None
