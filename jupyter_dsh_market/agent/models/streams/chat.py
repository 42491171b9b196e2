"""The model for servers that offer an OpenAI-compatible Chat Completions API."""

from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.tools import ToolDefinition


class ChatModel(OpenAIChatModel):
    """The model for DeepSeek, Ollama and any endpoint that is given by its base URL."""

    def __init__(self, name: str, provider: Any) -> None:
        profile = OpenAIModelProfile(openai_chat_streaming_repeats_usage_totals=True)
        if provider.name != "deepseek":  # A server that refuses a schema is asked again without.
            profile["supports_json_schema_output"] = True
        super().__init__(name, provider=provider, profile=profile)
        self._given: dict[str, ToolDefinition] = {}
        self._customized: dict[str, ToolDefinition] = {}

    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        """Pass only new tools to the library, because it copies and walks every schema."""
        tools = model_request_parameters.function_tools
        new = [tool for tool in tools if self._given.get(tool.name) != tool]
        only_new = replace(model_request_parameters, function_tools=new)
        done = super().customize_request_parameters(only_new)
        self._given |= {tool.name: tool for tool in new}
        self._customized |= {tool.name: tool for tool in done.function_tools}
        return replace(done, function_tools=[self._customized[tool.name] for tool in tools])

    def _map_model_response(self, message: ModelResponse) -> Any:
        mapped: Any = super()._map_model_response(message)
        if not mapped:
            return mapped
        # DeepSeek refuses null as the content, and the others accept "".
        mapped = {**mapped, "content": mapped.get("content") or ""}
        for call in mapped.get("tool_calls", ()):
            if "thinking_blocks" in call.get("extra_content", ()):  # `ChunkFixer` put them there.
                mapped |= call.pop("extra_content")
        return mapped
