"""A subagent's `tools`, and its or a skill's disallowed ones. They only ever take calls away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...errors import DshError
from .decisions import ActiveRule, Decision
from .file_policy import FilePolicy
from .rules import PermissionRule, parse_rule, subject_matches, withheld_rule
from .shell_policy import decide_line
from .targets import PATH_ARGUMENTS, is_folder, real, target

if TYPE_CHECKING:
    from ..types.tool import Call, Tool


def lists_tool(listed: Iterable[str], tool: Tool) -> bool:
    """Whether the list has any call of `tool`."""
    return any(rule.names(tool) for rule in _rules(listed))


def withheld_calls(withheld: Iterable[str]) -> list[ActiveRule]:
    """As deny rules, the entries that do more or less than take a tool away.

    Without `Edit` or `Write`, a shell's redirection may not write either.
    """
    rules = map(withheld_rule, withheld)
    denied = (rule for rule in rules if rule.is_partial or rule.tool in ("Edit", "Write"))
    return [ActiveRule("deny", rule, "disallowed tools") for rule in denied]


def beyond_lists(call: Call) -> Decision | None:
    """A denial, unless the call is in the list of its subagent and of each one above that."""
    for listed in call.ctx.tool_lists:
        entries = [ActiveRule("allow", rule, "tools") for rule in _rules(listed)]
        own = [entry for entry in entries if entry.rule.names(call.tool)]
        if not _covers(own, call, FilePolicy(entries, call.ctx)):
            only = ", ".join(str(entry.rule) for entry in own) or f"no {call.tool.name}"
            return Decision("deny", True, f"This subagent is limited to {only}.")
    return None


def _covers(entries: Sequence[ActiveRule], call: Call, files: FilePolicy) -> bool:
    if not all(entry.rule.is_partial for entry in entries):
        return True
    if call.tool.name == "Bash":
        return decide_line(call.arguments["command"], entries, files).behavior == "allow"
    if call.tool.name in PATH_ARGUMENTS:
        path = real(target(call))
        return any(files.names(entry, path, folder=is_folder(path)) for entry in entries)
    return any(subject_matches(entry.rule, call) for entry in entries)


def _rules(texts: Iterable[str]) -> Iterator[PermissionRule]:
    """Real lists also name other hosts' tools, such as `github/*`."""
    for text in texts:
        with suppress(DshError):
            yield parse_rule(text)
