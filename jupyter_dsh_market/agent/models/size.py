"""Finds how many parameters a model has, from its name or from the local server that runs it."""

import logging
import os
import re
from http import HTTPStatus
from typing import Any

from ...system.network import http_client
from ..settings import AgentSettings
from .choice import OLLAMA_URL, ModelChoice

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3

_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+(?:\.\d+)?)b|(\d{3}(?:\.\d+)?)m)(?![a-z\d])", re.I)
"""It matches `qwen3:1.7b` and `granite-350m`. The `1m` in a name is the size of a context."""
_answers: dict[tuple[str, str], float | None] = {}


async def billions_of_parameters(choice: ModelChoice, settings: AgentSettings) -> float | None:
    """Return the model's size, or None if unknown. Only a server at `http://` is asked."""
    url, name = choice.base_url, choice.name
    if choice.provider == "ollama":
        url = settings.provider_urls.get("ollama") or os.getenv("OLLAMA_BASE_URL", OLLAMA_URL)
        name = name.partition(":")[2]
    if (billions := _billions_in(name)) or not url.startswith("http://"):
        return billions
    if (url, name) not in _answers:
        await _ask_server(url, name, choice.key)
    return _answers.get((url, name))


def _billions_in(name: str) -> float | None:
    sizes = (float(b) if b else float(m) / 1000 for b, m in _SIZE.findall(name))
    return max(sizes, default=None)


async def _ask_server(url: str, name: str, key: str) -> None:
    """Keep the server's answer. One that is not running yet, or still loading, is asked again."""
    import httpx2  # It is slow to import.

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with http_client(
            httpx2.AsyncClient, url, base_url=url, headers=headers, timeout=TIMEOUT_SECONDS
        ) as http:
            response = await http.get("models")
            if response.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
                return
            model = _find(response.json()["data"], name)
            if model.get("owned_by") == "library":  # Ollama gives sizes in its own API.
                tags = (await http.get("../api/tags")).json()["models"]
                sizes = {each["name"]: each["details"]["parameter_size"] for each in tags}
                _answers[url, name] = _billions_in(sizes[model["id"]])
            else:
                _answers[url, name] = model["meta"]["n_params"] / 1e9
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        log.debug("The server of %s could not be reached: %r", name, error)
    except Exception as error:  # Most servers do not say, and each has its own way of that.
        log.debug("The server did not give the size of %s: %r", name, error)
        _answers[url, name] = None


def _find(models: list[Any], name: str) -> Any:
    """Return the model of this name, or the only one, which llama.cpp serves under any name."""
    by_id = {each["id"].removesuffix(":latest"): each for each in models}
    return models[0] if len(models) == 1 else by_id[name.removesuffix(":latest")]
