"""Applies a subagent's `tools` list, and the disallowed tools of a subagent or a skill.

These lists can only forbid calls. They never allow one.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...errors import DshError
from ..types.contexts import PermissionContext
from ..types.permissions import Decision
from .file_policy import FilePolicy
from .rules import ActiveRule, PermissionRule, parse_disallowed, parse_rule, subject_matches
from .shell_policy import decide_line
from .targets import is_folder, real, target

if TYPE_CHECKING:
    from ..types.tool import Call, Tool

logger = logging.getLogger(__name__)


def lists_tool(listed: Iterable[str], tool: Tool) -> bool:
    """Return whether the list includes `tool`, or some of its calls."""
    return any(rule.names(tool) for rule in _rules(listed))


def disallowed_rules(withheld: Iterable[str]) -> list[ActiveRule]:
    """Return deny rules for the disallowed entries that removing a tool cannot enforce.

    Those are entries with a specifier, and `Edit` and `Write`, which also forbid a shell's
    redirections.
    """
    rules = map(parse_disallowed, withheld)
    denied = (rule for rule in rules if rule.is_partial or rule.tool in ("Edit", "Write"))
    return [ActiveRule("deny", rule, "disallowed tools") for rule in denied]


def deny_if_unlisted(call: Call[PermissionContext]) -> Decision | None:
    """Return a denial unless the call is in the `tools` of its subagent and of all its parents."""
    for listed in call.ctx.tool_lists:
        entries = [ActiveRule("allow", rule, "tools") for rule in _rules(listed)]
        own = [entry for entry in entries if entry.rule.names(call.tool)]
        if not _covers(own, call, FilePolicy(entries, call.ctx)):
            only = ", ".join(str(entry.rule) for entry in own) or f"no {call.tool.name}"
            return Decision("deny", True, f"This subagent is limited to {only}.")
    return None


def _covers(
    entries: Sequence[ActiveRule], call: Call[PermissionContext], files: FilePolicy
) -> bool:
    if not all(entry.rule.is_partial for entry in entries):
        return True
    if call.tool.command_argument:
        return (
            decide_line(call.arguments[call.tool.command_argument], entries, files).behavior
            == "allow"
        )
    if call.tool.path_argument:
        path = real(target(call))
        return any(files.names(entry, path, folder=is_folder(path)) for entry in entries)
    return any(subject_matches(entry.rule, call) for entry in entries)


def _rules(texts: Iterable[str]) -> Iterator[PermissionRule]:
    """Parse the entries, skipping those that name another program's tools, such as `github/*`."""
    for text in texts:
        try:
            yield parse_rule(text)
        except DshError as error:
            logger.debug("An entry of a list of tools is skipped. %s", error.cause)
