"""Translates an engine's call of its own tool into calls that permission rules can match."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...agent.extensions.mcp.content import for_model
from ...agent.runtime.run_context import RunContext
from ...agent.tools.builtin import BuiltinTools
from ...agent.types.tool import Call, Result, Tool
from ...formats.text.values import table, text
from .program import SERVER_NAME

_BY_NAME = {
    "bash": "Bash", "read": "Read", "read_image": "Read", "write": "Write", "edit": "Edit",
    "glob": "Glob", "grep": "Grep", "web_fetch": "WebFetch",
}  # fmt: skip
_BY_KIND = {
    "execute": "Bash", "read": "Read", "edit": "Edit", "delete": "Edit", "move": "Edit",
    "search": "Grep", "fetch": "WebFetch",
}  # fmt: skip
_OURS = {tool.name: tool for tool in BuiltinTools().all}
"""Calls are only checked against these tools. The engine runs its own."""
_SERVED_TOOL = re.compile(rf"(mcp__|Tool: )?{SERVER_NAME}(__|[/.])[\w-]+")
_DEFAULT_ARGUMENTS = {
    "Write": {"content": ""},
    "Edit": {"old_string": "", "new_string": ""},
    "Glob": {"pattern": ""},
}
"""The gate and the preview of a change expect these arguments, so they get defaults."""


@dataclass
class EngineToolCall:
    fields: dict[str, Any] = field(default_factory=dict)
    """The fields of the call, under the protocol's names. Each update replaces some of them."""

    @property
    def is_served_by_us(self) -> bool:
        """Return whether the call goes to our MCP server, which checks and shows it by itself."""
        return self.fields.get("kind", "other") == "other" and bool(
            _SERVED_TOOL.fullmatch(self._name)
        )

    @property
    def tool(self) -> str:
        """Return the name of our equivalent tool, or else a name that none of ours can have."""
        return self._equivalent_tool or self._own_name

    @property
    def arguments(self) -> dict[str, Any]:
        raw = self.fields.get("rawInput")
        given = raw if isinstance(raw, dict) or not raw else {"input": raw}
        return dict(given or {"description": self.fields.get("title", "")})

    def result(self) -> Result:
        content = self.fields.get("content", ())
        output, images = for_model(each["content"] for each in content if "content" in each)
        changed = (f"Changed {each['path']}" for each in self._diffs)
        output = "\n".join(filter(None, [output, *changed])) or str(
            self.fields.get("rawOutput", "")
        )
        return Result(output, images, is_error=self.fields.get("status") == "failed")

    def as_gate_calls(self, ctx: RunContext, step: str) -> list[Call[RunContext]]:
        """Return the calls that must all be allowed. An unknown call keeps the engine's name."""
        equivalent = self._equivalent_tool
        calls = [(_OURS[name], arguments) for name, arguments in self._equivalent_calls()]
        if not calls or equivalent == "Grep":  # Its search would not skip secret or denied files.
            calls.append((_tool(self._own_name, equivalent), self.arguments))
        return [
            Call(f"{step}:{index}", tool, arguments, ctx)
            for index, (tool, arguments) in enumerate(calls)
        ]

    def _equivalent_calls(self) -> Iterator[tuple[str, dict[str, Any]]]:
        equivalent, given = self._equivalent_tool, self.arguments
        if equivalent == "Bash" and (line := _command_line(given)):
            yield equivalent, given | {"command": line}
        elif equivalent == "WebFetch" and text(given.get("url")):
            yield equivalent, given
        elif equivalent and (path_argument := _OURS[equivalent].path_argument):
            for each in self._diffs:
                path, old, new = {"file_path": each["path"]}, each.get("oldText"), each["newText"]
                if old:
                    yield "Edit", path | {"old_string": old, "new_string": new}
                else:
                    yield "Write", path | {"content": new}
            defaults = _DEFAULT_ARGUMENTS.get(equivalent, {})
            texts = {key: given[key] for key in defaults if isinstance(given.get(key), str)}
            for name in self._paths():
                yield equivalent, given | defaults | texts | {path_argument: name}

    def _paths(self) -> list[str]:
        """Return the paths that the call names and that no diff covers."""
        named = [self.arguments.get(key) for key in ("file_path", "path")]
        named += (table(each).get("path") for each in self.fields.get("locations", ()))
        paths = dict.fromkeys(each for each in named if each and isinstance(each, str))
        if not paths and self._equivalent_tool in ("Glob", "Grep"):
            return ["."]
        return [path for path in paths if all(path != each["path"] for each in self._diffs)]

    @property
    def _diffs(self) -> list[dict[str, Any]]:
        return [each for each in self.fields.get("content", ()) if each.get("type") == "diff"]

    @property
    def _name(self) -> str:
        return str(self.fields.get("name") or self.fields.get("title") or "tool")

    @property
    def _own_name(self) -> str:
        return "engine__" + re.sub(r"[^A-Za-z0-9_-]+", "_", self._name)[:56]

    @property
    def _equivalent_tool(self) -> str:
        kind = self.fields.get("kind", "other")
        return _BY_NAME.get(self._name, "") if kind == "other" else _BY_KIND.get(kind, "")


def _command_line(arguments: dict[str, Any]) -> str:
    command = arguments.get("command")
    line = shlex.join(map(str, command)) if isinstance(command, list) else text(command)
    folder = text(arguments.get("workdir"))
    return f"cd {shlex.quote(folder)} && {line}" if line and folder else line


def _tool(name: str, *aliases: str) -> Tool:
    async def run(call: Call) -> Result:
        raise AssertionError("The engine runs its own tools.")

    return Tool(name, "", {}, run, aliases=tuple(filter(None, aliases)))
