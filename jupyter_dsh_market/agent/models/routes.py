"""Builds the pydantic-ai model for a choice, on the API and with the settings that it needs."""

import inspect
import os
import re
from collections.abc import Container
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

import httpx2
from openai import omit
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.deepseek import DeepSeekResponsesModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings

from ...errors import DshError
from ...system.network import http_client
from .choice import OLLAMA_URL, ModelChoice, how_to_choose
from .relays import aws_certificates, older_httpx_client, relay_boto
from .request import ModelRequest
from .streams.chat import ChatModel
from .streams.transport import ModelHttpClient
from .workarounds import Workarounds

PROVIDER_HOSTS = {
    "openrouter.ai": "openrouter",
    "api.openai.com": "openai",
    "api.deepseek.com": "deepseek",
}
"""A base URL at one of these hosts gets that provider's signatures, caching and prices."""
COMPATIBLE_URLS = {"huggingface": "https://router.huggingface.co/v1", "xai": "https://api.x.ai/v1"}
"""Their own libraries cannot use our proxy and certificates, so we use their OpenAI-style APIs."""
CONNECT_SECONDS = 10


class Route:
    """The way to one model. `url` is its base URL, or empty for the provider's own."""

    def __init__(self, choice: ModelChoice, url: str, timeout: float) -> None:
        self._choice, self._timeout = choice, timeout
        self._name = choice.name if choice.base_url else choice.name.partition(":")[2]
        self._kind = choice.provider or PROVIDER_HOSTS.get(urlsplit(url).hostname or "", "")
        self._is_compatible = self._kind in ("", *COMPATIBLE_URLS)
        try:
            self.http, self._provider = self._connect(url or _url_from_environment(self._kind))
            self.model, self.other_api = self._models(self._provider)
        except ImportError as error:
            extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
            remedy = f'Type: %pip install "{extra[0]}"' if extra else str(error)
            cause = f"A library that {choice.name} needs is not installed in this kernel."
            raise DshError(cause, remedy) from error
        except (UserError, ValueError) as error:
            raise DshError(f"{choice.name} cannot be used: {error}", how_to_choose()) from error

    def _connect(self, url: str) -> tuple[ModelHttpClient, Any]:
        """Return our HTTP client, and the provider, whose requests go through such a client."""
        url, _, query = url.partition("?")
        url = url.rstrip("/").removesuffix("/chat/completions")
        kind = None if self._is_compatible else infer_provider_class(self._kind)
        bundle = aws_certificates() if self._kind == "bedrock" else ""
        timeout = httpx2.Timeout(self._timeout, connect=CONNECT_SECONDS)
        params = parse_qsl(query, keep_blank_values=True)
        http = http_client(ModelHttpClient, url, bundle, timeout=timeout, params=params)
        http.provider = self._kind
        # Given no key, a provider would take its own from the environment to this endpoint.
        key = self._choice.key or ("none" if self._choice.base_url else "")
        if kind is None:
            return http, OpenAICompatibleProvider(
                self._kind or "endpoint", base_url=url, api_key=key, http_client=http
            )
        provider = kind(**self._options(inspect.signature(kind).parameters, url, key, http))
        if self._kind == "bedrock":
            relay_boto(provider.client, http_client(httpx2.Client, url, bundle, timeout=timeout))
        return http, provider

    def _options(
        self, accepted: Container[str], url: str, key: str, http: ModelHttpClient
    ) -> dict[str, Any]:
        """Return the arguments for a provider that accepts those with these names."""
        options: dict[str, Any] = {"api_key": key} if key else {}
        if "azure_endpoint" in accepted and url:
            options["azure_endpoint"] = _azure_endpoint(url)
        elif url and "base_url" not in accepted:
            raise UserError(f"{self._kind} takes no URL from provider_urls. Use --base-url.")
        elif url:
            options["base_url"] = url
        if self._kind in ("groq", "cohere"):
            options["http_client"] = older_httpx_client(http)
        elif "http_client" in accepted:
            options["http_client"] = http
        return options

    def _models(self, provider: Any) -> tuple[Model, Model | None]:
        """Return the model and, where a server may offer either of OpenAI's APIs, the other."""
        if self._kind in ("deepseek", "ollama"):
            return ChatModel(self._name, provider), None
        if not (self._is_compatible or self._kind == "azure"):
            return infer_model(f"{self._kind}:{self._name}", lambda _: provider), None
        chat = ChatModel(self._name, provider)
        responses = OpenAIResponsesModel(self._name, provider=provider)
        profile = OpenAIProvider.model_profile(self._name.rpartition("/")[2]) or {}
        if profile.get("openai_chat_function_tools_require_reasoning_off"):
            return responses, chat
        return chat, responses

    def search_model(self) -> Model | None:
        """Return the model to search the web with. An unknown endpoint is not asked to search."""
        if self._kind == "deepseek":
            return DeepSeekResponsesModel(self._name, provider=self._provider)
        return None if isinstance(self.model, ChatModel) or self._is_compatible else self.model

    def settings(
        self, model: Model, request: ModelRequest, workarounds: Workarounds
    ) -> ModelSettings:
        timeout = httpx2.Timeout(self._timeout, connect=CONNECT_SECONDS)
        is_openai = isinstance(model, OpenAIChatModel | OpenAIResponsesModel)
        settings: dict[str, Any] = {
            "timeout": timeout if is_openai else self._timeout,
            "max_retries": 0,
            **self._thinking(model, "" if workarounds.without_effort else request.effort),
        }
        if model.profile.get("supports_cache") and request.may_go_on:
            has_hour = "1h" in model.profile.get("supported_cache_retentions", ())
            settings["cache"] = "1h" if has_hour and request.may_pause else True
        if self._choice.base_url or self._kind in ("deepseek", "ollama", *COMPATIBLE_URLS):
            settings["extra_headers"] = _own_headers(self._choice.key)
        if workarounds.without_usage:
            settings["extra_body"] = settings.get("extra_body", {}) | {"stream_options": omit}
        kept = {k: v for k, v in settings.items() if k not in model.unsupported_settings}
        return cast(ModelSettings, kept)

    def _thinking(self, model: Model, effort: str) -> dict[str, Any]:
        if effort == "off" and self._kind == "deepseek":
            return {"extra_body": {"thinking": {"type": "disabled"}}}
        if effort and self._is_compatible:
            return {"openai_reasoning_effort": "none" if effort == "off" else effort}
        settings: dict[str, Any] = {"thinking": effort != "off" and effort} if effort else {}
        thinks = effort != "off" if effort else model.profile.get("thinking_enabled_by_default")
        if thinks and model.profile.get("anthropic_binds_thinking_blocks"):
            # These models refuse their own thinking once anything before it has changed, as it
            # does when a cell is run again or a tool is loaded, unless they may drop it.
            settings["anthropic_thinking"] = {
                "type": "adaptive",
                "display": "summarized",
                "block_binding": {"prefix_mismatch_behavior": "drop_block"},
            }
        return settings


def _url_from_environment(provider: str) -> str:
    if provider == "ollama":
        return os.environ.get("OLLAMA_BASE_URL", OLLAMA_URL)
    if provider in COMPATIBLE_URLS:
        return COMPATIBLE_URLS[provider]
    if provider.startswith("azure"):
        return os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    is_known = provider in ("openai", "anthropic", "vllm")
    return os.environ.get(f"{provider.upper()}_BASE_URL", "") if is_known else ""


def _azure_endpoint(url: str) -> str:
    """Use Azure's v1 API, which needs no version, unless the user has chosen a version."""
    is_complete = url.endswith(("/v1", ".models.ai.azure.com"))
    if is_complete or os.environ.get("OPENAI_API_VERSION"):
        return url
    return f"{url.removesuffix('/openai')}/openai/v1"


def _own_headers(key: str) -> dict[str, object]:
    """Withhold the headers that the OpenAI SDK takes from the environment for OpenAI alone."""
    custom = re.findall(r"^\s*([^:\n]+?)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.M)
    withheld = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], omit)
    return {**withheld, "Authorization": f"Bearer {key or 'none'}"}
