"""Presents an MCP server as a Python object whose attributes call its tools, with no model."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, Protocol

from ....connectors.mcp.records import Json
from ....errors import DshError, NotFoundError
from ....system.secrets import redact
from ...tools.python_functions.values import json_value
from .content import for_model, python_value
from .tools import ServerTool

_TYPES = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


class NoSuchToolError(NotFoundError, AttributeError):
    pass


class ToolCaller(Protocol):
    """The part of `McpExtension` that a proxy uses."""

    def tools_of(self, server: str) -> dict[str, ServerTool]: ...

    def find_tool(self, server: str, name: str) -> ServerTool: ...

    def call(self, tool: ServerTool, arguments: Json) -> Json: ...


class ServerProxy:
    """Call a tool as `server.tool_name(**arguments)`, or as `server["tool-name"](...)`."""

    def __init__(self, caller: ToolCaller, name: str) -> None:
        self._caller, self._name = caller, name
        self._functions: dict[str, Callable[..., Any]] = {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._functions:
            self._functions[name] = self._function(self._caller.find_tool(self._name, name))
        return self._functions[name]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):  # IPython probes for its display methods.
            raise AttributeError(name)
        return self[name]

    def __dir__(self) -> list[str]:
        return [identifier(name) for name in self._caller.tools_of(self._name)]

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._caller.tools_of(self._name))

    def __repr__(self) -> str:
        return f"<MCP server {self._name}: {', '.join(dir(self))}>"

    def _function(self, tool: ServerTool) -> Callable[..., Any]:
        name, fields = tool.listed["name"], tool.fields
        spelling = {identifier(key): key for key in fields} | {key: key for key in fields}

        def function(**arguments: Any) -> Any:
            given = {spelling.get(key, key): value for key, value in arguments.items()}
            current = self._caller.find_tool(self._name, name)
            answer = self._caller.call(current, json_value(given))
            if answer.get("isError"):
                raise DshError(redact(f"{name} failed: {for_model(answer['content'])[0]}"))
            return python_value(answer)

        function.__name__ = function.__qualname__ = identifier(name)
        function.__doc__ = _docstring(tool.tool.description, fields)
        function.__signature__ = _signature(tool)  # type: ignore[attr-defined]
        return function


def identifier(name: str) -> str:
    """Make a Python name: `get-sum` becomes `get_sum`, `from` `from_`, and `3d` `n3d`."""
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    word = word if word.isidentifier() else f"n{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def _signature(tool: ServerTool) -> Signature:
    required = tool.tool.schema.get("required") or ()
    parameters = {
        identifier(name): Parameter(
            identifier(name),
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if name in required else field.get("default", ...),
            annotation=_TYPES.get(str(field.get("type")), Parameter.empty),
        )
        for name, field in tool.fields.items()
    }
    return Signature(list(parameters.values()))


def _docstring(description: str, fields: dict[str, Json]) -> str:
    lines = [
        f"    {identifier(name)}: {field.get('description', '')}"
        + (f" One of {field['enum']}." if "enum" in field else "")
        for name, field in fields.items()
    ]
    return "\n".join([description, "", "Args:", *lines]) if lines else description
