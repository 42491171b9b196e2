"""Describes what a turn did, in the form that its outputs save in their metadata.

A notebook can therefore be frozen as it was saved, whether or not it has a recording.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

METADATA_KEY = "dsh"
"""An output has `answer`, `actions`, `rows` or `turn` under this key."""

_WORKING_TOOLS = ("Python", "Bash", "Write", "Edit", "NotebookEdit", "WebFetch", "Skill")
_TRACEBACK = re.compile(
    r"^(?:(?:.+, )?line \d+, in .*\n)+(?:line \d+: .*\n)?(?P<error>\w+):(?: |$)", re.MULTILINE
)
_TOP_FRAME = re.compile(r"line (\d+), in <module>: ")


@dataclass(frozen=True)
class Action:
    """A tool call that ran, and that did more than look at this machine's files."""

    tool: str
    arguments: Mapping[str, Any]
    status: str = "done"
    plugin: str = ""
    error: str = ""
    """The name of the exception that ended a Python call."""
    line: int = 0
    """The line of the call's own code that raised it, or 0 if the traceback does not say."""


def action_of(
    tool: str, arguments: Mapping[str, Any], status: str, plugin: str, result: str
) -> Action | None:
    """Return None for a call that a frozen notebook has no use for."""
    if status in ("running", "denied") or not (tool in _WORKING_TOOLS or tool.startswith("mcp__")):
        return None
    if tool == "Python" and status == "failed" and (found := list(_TRACEBACK.finditer(result))):
        top = _TOP_FRAME.match(found[-1][0])
        return Action(
            tool, arguments, status, plugin, found[-1]["error"], int(top[1]) if top else 0
        )
    return Action(tool, arguments, status, plugin)


def hash_words(texts: Sequence[str]) -> str:
    """Ignore how words are spaced. It is CRC-32, which a page served over HTTP can compute too."""
    joined = "\n".join(" ".join(text.split()) for text in texts)
    return f"{crc32(joined.encode(errors='replace')):08x}"
