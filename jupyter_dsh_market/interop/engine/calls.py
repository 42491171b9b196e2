"""An outside agent's call of one of its own tools, read as the calls that our rules speak of."""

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
from .program import SERVER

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
_LENT = re.compile(rf"(mcp__|Tool: )?{SERVER}(__|[/.])[\w-]+")
_BLANKS = {
    "Write": {"content": ""},
    "Edit": {"old_string": "", "new_string": ""},
    "Glob": {"pattern": ""},
}
"""Arguments that the gate and the preview of a change expect to find."""


@dataclass
class ForeignCall:
    fields: dict[str, Any] = field(default_factory=dict)
    """As the protocol names them. Each update replaces some."""

    @property
    def is_lent(self) -> bool:
        """Whether it is a call to our own server, which rules on it and shows it."""
        return self.fields.get("kind", "other") == "other" and bool(_LENT.fullmatch(self._name))

    @property
    def tool(self) -> str:
        """Our name for a tool that does the same, else one that no tool of ours can have."""
        return self._like or self._own_name

    @property
    def arguments(self) -> dict[str, Any]:
        raw = self.fields.get("rawInput")
        given = raw if isinstance(raw, dict) or not raw else {"input": raw}
        return dict(given or {"description": self.fields.get("title", "")})

    def result(self) -> Result:
        content = self.fields.get("content", ())
        said, images = for_model(each["content"] for each in content if "content" in each)
        changed = (f"Changed {each['path']}" for each in self._diffs)
        said = "\n".join(filter(None, [said, *changed])) or str(self.fields.get("rawOutput", ""))
        return Result(said, images, is_error=self.fields.get("status") == "failed")

    def for_the_gate(self, ctx: RunContext, step: str) -> list[Call[RunContext]]:
        """All of these have to be allowed. A call that we cannot read asks under its own name."""
        like = self._like
        calls = [(_OURS[name], arguments) for name, arguments in self._readings()]
        if not calls or like == "Grep":  # its search would not skip secrets and denied files
            calls.append((_tool(self._own_name, like), self.arguments))
        return [
            Call(f"{step}:{index}", tool, arguments, ctx)
            for index, (tool, arguments) in enumerate(calls)
        ]

    def _readings(self) -> Iterator[tuple[str, dict[str, Any]]]:
        like, given = self._like, self.arguments
        if like == "Bash" and (line := _command_line(given)):
            yield like, given | {"command": line}
        elif like == "WebFetch" and text(given.get("url")):
            yield like, given
        elif like and (path_argument := _OURS[like].path_argument):
            for each in self._diffs:
                path, old, new = {"file_path": each["path"]}, each.get("oldText"), each["newText"]
                if old:
                    yield "Edit", path | {"old_string": old, "new_string": new}
                else:
                    yield "Write", path | {"content": new}
            blanks = _BLANKS.get(like, {})
            texts = {key: given[key] for key in blanks if isinstance(given.get(key), str)}
            for name in self._paths():
                yield like, given | blanks | texts | {path_argument: name}

    def _paths(self) -> list[str]:
        """Those that no diff covers."""
        named = [self.arguments.get(key) for key in ("file_path", "path")]
        named += (table(each).get("path") for each in self.fields.get("locations", ()))
        paths = dict.fromkeys(each for each in named if each and isinstance(each, str))
        if not paths and self._like in ("Glob", "Grep"):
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
    def _like(self) -> str:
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
