"""Makes the definition that a model is sent for each tool."""

from collections.abc import Callable, Sequence

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from ...system.secrets import redact
from ..types.events import Event, Notice
from ..types.tool import Tool
from .tool_schemas import portable_schema


class ToolDefinitions:
    """Keeps each definition with what it was made from, since making one walks a whole schema."""

    def __init__(self) -> None:
        self._made: dict[str, tuple[object, ToolDefinition | None]] = {}

    def of(
        self, tools: Sequence[Tool], model: Model, plain: bool, emit: Callable[[Event], None]
    ) -> list[ToolDefinition]:
        """Return the tools' definitions. One whose schema cannot be sent is left out and named."""
        for tool in tools:
            source = (tool.description, tool.schema, plain)
            if self._made.get(tool.name, (None,))[0] == source:
                continue
            try:
                self._made[tool.name] = source, _define(tool, model, plain)
            except (UserError, ValueError, RecursionError) as error:
                self._made[tool.name] = source, None
                emit(Notice(redact(f"The tool {tool.name} is left out: {error}"), "warning"))
        return [each for tool in tools if (each := self._made[tool.name][1])]


def _define(tool: Tool, model: Model, plain: bool) -> ToolDefinition:
    definition = ToolDefinition(
        name=tool.name,
        description=redact(tool.description),
        parameters_json_schema=portable_schema(tool, plain),
        strict=False,
    )
    # This raises an error if the library cannot adapt the schema to the model.
    model.customize_request_parameters(ModelRequestParameters(function_tools=[definition]))
    return definition
