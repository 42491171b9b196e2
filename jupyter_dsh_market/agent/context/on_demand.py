"""Says which built-in tools wait until they are needed, and when a waiting tool is loaded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ..types.messages import Input, Message
from ..types.tool import Tool

ON_DEMAND = {
    "Inspect": "a variable",
    "Write": "",
    "Edit": "",
    "Glob": "",
    "Grep": "",
    "WebFetch": "",
    "WebSearch": "",
    "TodoWrite": "",
    **dict.fromkeys(("TaskCreate", "TaskUpdate", "TaskGet", "TaskList"), ""),
    "TaskOutput": "",
    "TaskStop": "",
    "AskUserQuestion": "",
    "SaveSkill": "",
    "Agent": "subagents",
    "Memory": "lasting notes",
    "PostNote": "",
}
"""The built-in tools that a first request only names, with a hint where the name says little."""

INSTRUCTING_ORIGINS = ("skill", "rule", "instructions", "hooks")
"""Passages from these origins tell the model what to do, so the tools that they name are loaded."""

_TOOL_NAME = re.compile(
    r"""\bmcp__[\w-]+ | \b(?:[A-Z][a-z]+){2,}\b
    | \b[A-Z][a-z]+(?=`|\(|\**\ tool) | (?<=[a-z,]\ )[A-Z][a-z]+\b""",
    re.VERBOSE,
)
"""It matches "use Write" and "the Write tool", but not a sentence that starts with "Write"."""


def is_on_demand(tool: Tool) -> bool:
    return tool.name in ON_DEMAND and not tool.plugin


def listing(tools: Iterable[Tool]) -> str:
    hints = ((tool.name, ON_DEMAND[tool.name]) for tool in tools)
    return ", ".join(f"{name} ({hint})" if hint else name for name, hint in hints)


def loaded_tools(messages: Sequence[Input], waiting: Iterable[Tool]) -> list[Tool]:
    """Return the waiting tools that ToolSearch found or that instructions named.

    They come in the order in which that happened, so a later request only adds tools.
    """
    by_name = {name: tool for tool in waiting for name in tool.names}
    named = (
        by_name[name] for message in messages for name in _names_in(message) if name in by_name
    )
    return list({tool.name: tool for tool in named}.values())


def arrivals(messages: Sequence[Message], tools: Iterable[Tool]) -> dict[str, int]:
    """Return the index of the message that loaded each late tool, unless that is the first."""
    late = {name: tool.name for tool in tools if tool.is_late for name in tool.names}
    found: dict[str, int] = {}
    for index, message in enumerate(messages if late else ()):
        for name in _names_in(message) if isinstance(message, Input) else ():
            if name in late:
                found.setdefault(late[name], index)
    return {name: index for name, index in found.items() if index}


def _names_in(message: Input) -> Iterator[str]:
    """Yield the names that load a tool, if there is a waiting tool with such a name."""
    for outcome in message.outcomes:
        result = outcome.result
        if outcome.tool == "ToolSearch" and isinstance(result.data, dict):
            yield from result.data.get("tools", ())
        elif outcome.tool == "Skill" and not result.is_error:
            yield from _possible_names(result.text)
    for passage in message.passages:
        if passage.origin in INSTRUCTING_ORIGINS:
            yield from _possible_names(passage.text)


@lru_cache(maxsize=256)
def _possible_names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_TOOL_NAME.findall(text)))
