"""Works around the faults of servers that offer an OpenAI-compatible chat completions API."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.tools import ToolDefinition

_FAILED_FINISH_REASONS = ("insufficient_system_resource", "error", "abort")
"""DeepSeek, OpenRouter and vLLM give these finish reasons for a half-written reply."""


class ChatModel(OpenAIChatModel):
    """The model for DeepSeek, Ollama and any endpoint that is given by its base URL."""

    def __init__(self, name: str, provider: Any) -> None:
        profile = OpenAIModelProfile(openai_chat_streaming_repeats_usage_totals=True)
        super().__init__(name, provider=provider, profile=profile)
        self._given: dict[str, ToolDefinition] = {}
        self._customized: dict[str, ToolDefinition] = {}

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _CheckedStream

    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        """Passes only new tools to the library, because it copies and walks every schema."""
        tools = model_request_parameters.function_tools
        new = [tool for tool in tools if self._given.get(tool.name) != tool]
        only_new = replace(model_request_parameters, function_tools=new)
        done = super().customize_request_parameters(only_new)
        self._given |= {tool.name: tool for tool in new}
        self._customized |= {tool.name: tool for tool in done.function_tools}
        return replace(done, function_tools=[self._customized[tool.name] for tool in tools])

    def _map_model_response(self, message: ModelResponse) -> Any:
        """Sends "" instead of null content. DeepSeek requires that, and the others accept it."""
        mapped: Any = super()._map_model_response(message)
        return mapped and {**mapped, "content": mapped.get("content") or ""}


class _CheckedStream(OpenAIStreamedResponse):
    """A streamed reply that raises an error if it stops before it is complete."""

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        calls, is_complete = _ToolCallFixer(), False
        async for chunk in super().validate_chunks():
            if not chunk.choices:  # The token count comes in the last chunk.
                is_complete |= bool(chunk.usage and chunk.usage.completion_tokens)
            for choice in chunk.choices or ():
                if (reason := str(choice.finish_reason or "")) in _FAILED_FINISH_REASONS:
                    raise ModelAPIError(self.model_name, f"it gave up on its reply ({reason})")
                is_complete |= bool(reason)
                for piece in (choice.delta and choice.delta.tool_calls) or ():
                    calls.fix(piece)
            yield chunk
        if not (is_complete or self.cancelled):
            raise ModelAPIError(self.model_name, "its reply stopped with no `finish_reason`")


class _ToolCallFixer:
    """Fixes the indexes and names of streamed tool calls.

    Some servers give every call the index 0, and some repeat a call's name in each of its pieces.
    """

    def __init__(self) -> None:
        self._names: list[str] = []
        self._latest: dict[int, tuple[str | None, int]] = {}
        """Maps each of the server's indexes to the id of its latest call and our own index."""

    def fix(self, piece: ChoiceDeltaToolCall) -> None:
        name = piece.function and piece.function.name
        id, index = self._latest.get(piece.index, (None, -1))
        if index < 0 or (name and piece.id and piece.id != id):
            index = len(self._names)
            self._latest[piece.index] = piece.id, index
            self._names.append("")
        elif name and piece.function and name == self._names[index]:
            name = piece.function.name = None
        self._names[index] += name or ""
        piece.index = index
