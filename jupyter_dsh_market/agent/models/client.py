"""Streams one reply from a provider through pydantic-ai, and retries where that can help."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from openai import omit
from pydantic_ai import exceptions as failures
from pydantic_ai import messages as library
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ...errors import DshError
from ...system.secrets import map_strings, redact
from ..settings import AgentSettings
from ..types.events import Event, Notice, ReplyEnded, TextDelta, Usage
from ..types.messages import Input, Reply
from ..types.tool import Image
from . import ollama
from .chat import ChatModel
from .choice import ModelChoice, how_to_choose
from .convert import to_messages, to_reply, to_usage
from .errors import explain_error, may_be_about_an_image, retry_delay
from .request import ContextOverflowError, ModelRequest


class ModelClient:
    """The connection to one model. It remembers what it learns of the model's limits."""

    def __init__(self, choice: ModelChoice, url: str) -> None:
        self.choice = choice
        try:
            self._model = _build_model(choice, url)
        except ImportError as error:
            install = f'pip install "pydantic-ai-slim[{choice.provider}]"'
            cause = f"The library for {choice.provider} is not installed in this kernel."
            raise DshError(cause, f"Type: %{install}") from error
        except (failures.UserError, ValueError) as error:
            raise DshError(f"{choice.name} cannot be used: {error}", how_to_choose()) from error
        self.context_window = self._model.context_window
        self._asks_ollama = ollama.is_ollama(choice)
        self._silent_limit: int | None = None
        """The number of tokens above which the server truncates a request without an error."""
        self._takes_images = self._model.profile.get("supports_image_input", True)
        self._refused_images: set[int] = set()
        """The hashes of images that the model refused. It may still accept other images."""

    async def reply(
        self,
        request: ModelRequest,
        settings: AgentSettings,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
    ) -> Reply:
        """Return the model's reply. `count` gets the usage of each request that may be billed."""
        if self._is_truncated(request):
            raise self._overflow_error()
        reply = await self._reply_with_retries(request, settings, emit, count)
        if self._asks_ollama:
            self._asks_ollama = False
            await self._learn_limit(emit)
        if self._is_truncated(request, reply.usage.input_tokens):
            emit(ReplyEnded(discarded=True))
            raise self._overflow_error()
        return reply

    async def _learn_limit(self, emit: Callable[[Event], None]) -> None:
        url, name = self._model.base_url or "", self._model.model_name
        if size := await ollama.context_size(url, name, self.choice.key):
            self.context_window = self._silent_limit = size
            if size < ollama.SMALL_CONTEXT_TOKENS:
                emit(
                    Notice(f"{name} has room for only {size:,} tokens. {ollama.REMEDY}", "warning")
                )

    def _is_truncated(self, request: ModelRequest, counted: int = 0) -> bool:
        """Checks our estimate too, as Ollama's count leaves out the messages that it drops."""
        limit = self._silent_limit
        return limit is not None and max(request.tokens, counted) >= limit

    def _overflow_error(self) -> DshError:
        cause = f"{self.choice.name} has room for {self._silent_limit:,} tokens, and needs more."
        return ContextOverflowError(cause, ollama.REMEDY)

    async def _reply_with_retries(
        self,
        request: ModelRequest,
        settings: AgentSettings,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
    ) -> Reply:
        """Retries after a temporary error, and without images if they may be the cause."""
        attempt = 0
        withheld: set[int] = set()
        while True:
            try:
                reply = await self._stream(request, settings, emit, count, withheld)
            except (failures.AgentRunError, failures.UserError) as error:
                emit(ReplyEnded(discarded=True))
                sent = {hash(each) for each in _images(request) if self._can_send(withheld, each)}
                if sent and may_be_about_an_image(error):
                    withheld = sent
                    continue
                delay = retry_delay(error, attempt)
                explained = explain_error(error, self.choice, self._model.base_url or "")
                if delay is None or attempt >= settings.retries:
                    raise explained from error
                attempt += 1
                emit(Notice(f"{explained.cause} Trying again in {delay:.1f} s."))
                await asyncio.sleep(delay)
            else:
                if withheld:
                    emit(Notice(f"{self.choice.name} refused an image, and went on without it."))
                self._refused_images |= withheld
                return reply

    def _can_send(self, withheld: set[int], image: Image) -> bool:
        return self._takes_images and hash(image) not in self._refused_images | withheld

    async def _stream(
        self,
        request: ModelRequest,
        settings: AgentSettings,
        emit: Callable[[Event], None],
        count: Callable[[Usage], None],
        withheld: set[int],
    ) -> Reply:
        parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool.name,
                    description=redact(tool.description),
                    parameters_json_schema=map_strings(dict(tool.schema), redact),
                    strict=False,
                )
                for tool in request.tools
            ],
            instruction_parts=[library.InstructionPart(content=redact(request.system))],
        )
        stream = None
        try:
            async with model_request_stream(
                self._model,
                to_messages(request.messages, partial(self._can_send, withheld)),
                model_settings=self._settings(request.effort, settings.timeout),
                model_request_parameters=parameters,
                instrument=False,
            ) as stream:
                async for event in stream:
                    if delta := _delta(event):
                        emit(delta)
        except BaseException as error:
            # A provider bills a request that breaks off, but not one that it refuses.
            if stream is not None:
                count(to_usage(stream.get()))
            elif isinstance(error, asyncio.CancelledError):
                count(Usage(requests=1))
            raise
        response = stream.get()
        reply = to_reply(response, self.choice.name)
        count(reply.usage)
        if response.finish_reason in ("length", "content_filter"):
            reason = {"length": "its limit on output", "content_filter": "its content filter"}
            cut = f"The reply was cut by {reason[response.finish_reason]}."
            if request.whole:
                raise DshError(cut, "It was not used. Try again, or with a lower --effort.")
            emit(Notice(cut, "warning"))
        elif not (reply.text.strip() or reply.calls or _follows_results(request)):
            raise failures.ModelEmptyResponseError(self.choice.name, "the reply was empty")
        return reply

    def _settings(self, effort: str, timeout: float) -> ModelSettings:
        settings: dict[str, Any] = {"timeout": timeout, "max_retries": 0}
        if self._model.profile.get("supports_cache"):
            settings["cache"] = True
        if isinstance(self._model, ChatModel):
            settings["extra_headers"] = _own_headers(self.choice.key)
        if effort == "off" and self.choice.provider == "deepseek":
            settings["extra_body"] = {"thinking": {"type": "disabled"}}
        elif effort and self.choice.base_url:
            settings["openai_reasoning_effort"] = "none" if effort == "off" else effort
        elif effort:
            settings["thinking"] = effort != "off" and effort
        return cast(ModelSettings, settings)


def _build_model(choice: ModelChoice, url: str) -> Model:
    if choice.base_url:
        endpoint = OpenAICompatibleProvider("endpoint", base_url=url, api_key=choice.key)
        return ChatModel(choice.name, endpoint)
    if choice.provider == "ollama":
        url = url or os.environ.get("OLLAMA_BASE_URL", ollama.URL)
    options = {name: value for name, value in [("base_url", url), ("api_key", choice.key)] if value}
    provider = infer_provider_class(choice.provider)(**options)
    if choice.provider in ("deepseek", "ollama"):
        return ChatModel(choice.name.partition(":")[2], provider)
    return infer_model(choice.name, lambda _: provider)


def _own_headers(key: str) -> dict[str, object]:
    """Withholds the headers that the OpenAI SDK takes from the environment for OpenAI alone."""
    custom = re.findall(r"^\s*([^:\n]+?)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.M)
    withheld = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], omit)
    return {**withheld, "Authorization": f"Bearer {key or 'none'}"}


def _delta(event: library.ModelResponseStreamEvent) -> TextDelta | None:
    match event:
        case (
            library.PartStartEvent(part=library.TextPart(content=text))
            | library.PartDeltaEvent(delta=library.TextPartDelta(content_delta=text))
        ) if text:
            return TextDelta(text)
        case (
            library.PartStartEvent(part=library.ThinkingPart(content=thought))
            | library.PartDeltaEvent(delta=library.ThinkingPartDelta(content_delta=thought))
        ) if thought:
            return TextDelta(thought, "reasoning")
    return None


def _follows_results(request: ModelRequest) -> bool:
    """Whether the request ends in tool results, after which an empty reply is acceptable."""
    last = request.messages[-1]
    return isinstance(last, Input) and bool(last.outcomes)


def _images(request: ModelRequest) -> Iterator[Image]:
    for message in request.messages:
        if isinstance(message, Input):
            yield from (image for each in message.outcomes for image in each.result.images)
            yield from (image for each in message.passages for image in each.images)
