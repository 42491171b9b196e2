"""Claude Code's permission rules: `Tool` or `Tool(specifier)`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from ...errors import DshError
from ...formats.components.tool_rules import FAMILIES as FAMILIES
from ...formats.components.tool_rules import split_rule
from ...market.loadout.build import aliases, resolve
from ..tools.python_functions.registry import registered_names
from .path_rules import PathPattern
from .shell_rules import readings
from .targets import PATH_ARGUMENTS, host_of, is_folder, real, target

if TYPE_CHECKING:
    from ...market.loadout.loadout import Active
    from ..types.tool import Call, Tool

Behavior = Literal["deny", "ask", "allow"]
BEHAVIORS: tuple[Behavior, ...] = ("deny", "ask", "allow")

NAMED_ARGUMENTS = {"Agent": "subagent_type", "Task": "subagent_type", "Skill": "skill"}
TAKE_SPECIFIERS = ("Bash", "WebFetch", *FAMILIES, *NAMED_ARGUMENTS)

_SPELLINGS = {name.lower(): name for name in (*TAKE_SPECIFIERS, "Python")}


@dataclass(frozen=True)
class PermissionRule:
    tool: str
    specifier: str = ""

    def __str__(self) -> str:
        return f"{self.tool}({self.specifier})" if self.specifier else self.tool

    @property
    def spans_servers(self) -> bool:
        """Whether its name has a wildcard outside one MCP server, which no allow rule may."""
        return "*" in self.tool and not re.match(r"mcp__[^*]+__", self.tool)

    @property
    def is_partial(self) -> bool:
        """Whether it singles out some of a tool's calls."""
        return bool(self.specifier) and self.tool in TAKE_SPECIFIERS

    @property
    def is_relative(self) -> bool:
        """Whether it names files from the project or the working folder."""
        absolute = re.match(r"//|~(/|$)", self.specifier)
        return self.as_meant.tool in FAMILIES and bool(self.specifier) and not absolute

    @property
    def as_meant(self) -> PermissionRule:
        """Despite a tool's name in another case, or no-break spaces copied from a web page."""
        tool = _SPELLINGS.get(self.tool.lower(), self.tool)
        spaced = self.specifier.replace("\xa0", " ")
        return PermissionRule(tool, spaced if tool == "Bash" else self.specifier)

    def names(self, tool: Tool) -> bool:
        return _names(self.tool, tool)

    def concerns(self, tool: Tool) -> bool:
        return self.tool == FAMILIES.get(tool.name) or self.names(tool)


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> PermissionRule:
    return PermissionRule(*split_rule(text))


def check_rule(text: str, behavior: Behavior) -> PermissionRule:
    """Parse a rule that the user adds, refusing one that could never do what it says."""
    rule = parse_rule(text)
    if (meant := rule.as_meant.tool) != rule.tool:
        raise DshError(f"Tool names are case-sensitive: {rule.tool}.", f"Write {meant}.")
    if meant := _misspelt(rule.tool):
        raise DshError(f"There is no tool named {rule.tool}.", f"Did you mean {meant}?")
    if rule.specifier and rule.tool not in TAKE_SPECIFIERS:
        raise DshError(f"{rule.tool} takes no specifier.", f"Write just {rule.tool}.")
    if rule.tool == "WebFetch" and not re.fullmatch(r"(domain:[^/]+)?", rule.specifier):
        raise DshError(f"{rule} does not name a domain.", "Write WebFetch(domain:example.com).")
    if behavior == "allow" and rule.spans_servers:
        raise DshError(
            f"An allow rule cannot be as wide as {rule}.",
            "Name each tool, or each MCP server as mcp__<server>.",
        )
    return rule


def _misspelt(name: str) -> str:
    """Any other unknown name is let through, as its function or server may be added later."""
    from difflib import get_close_matches

    if (
        name in _SPELLINGS.values()
        or name in registered_names()
        or not re.fullmatch("[A-Z][A-Za-z]+", name)
    ):
        return ""
    return next(iter(get_close_matches(name, _SPELLINGS.values(), cutoff=0.75)), "")


def withheld_rule(pattern: str) -> PermissionRule:
    """What a disallowed entry means. A faulty one means its whole tool."""
    with suppress(DshError):
        if (rule := parse_rule(pattern)).is_partial:
            return rule
    return PermissionRule(pattern.partition("(")[0].strip())


def names_tool(pattern: str, tool: Tool) -> bool:
    """Whether a disallowed entry takes all of `tool` away."""
    rule = withheld_rule(pattern)
    return not rule.is_partial and rule.concerns(tool)


def matches(rule: PermissionRule, call: Call) -> bool:
    """Whether `call` does, or may do, what `rule` describes: the reading of a hook's `if`."""
    if not rule.concerns(call.tool):
        return False
    if rule.specifier and call.tool.name == "Bash":
        found = readings(call.arguments["command"])
        return found.has(rule.specifier) or found.may_have(rule.specifier)
    if rule.specifier and call.tool.name in PATH_ARGUMENTS:
        ctx, path = call.ctx, target(call)
        patterns = (PathPattern(rule.specifier, *each, wide=True) for each in ctx.anchors)
        return any(each.matches(path, real(path), folder=is_folder(path)) for each in patterns)
    return subject_matches(rule, call)


def subject_matches(rule: PermissionRule, call: Call) -> bool:
    """For the tools that take neither a command nor a path."""
    if not rule.specifier:
        return True
    if call.tool.name == "WebFetch":
        kind, _, domain = rule.specifier.partition(":")
        labels = domain.strip().strip("[]").rstrip(".").lower().split(".")
        domain = ".".join(each if each.isascii() else host_of(f"http://{each}") for each in labels)
        return kind == "domain" and fnmatchcase(host_of(call.arguments["url"]), domain)
    if call.tool.name not in NAMED_ARGUMENTS:
        return False
    default = "general-purpose" if call.tool.name == "Agent" else ""
    name = str(call.arguments.get(NAMED_ARGUMENTS[call.tool.name]) or default).strip().lstrip("/")
    names = _names_of_component(call, name)
    return any(_same_component(each, one) for each in rule.specifier.split(",") for one in names)


def _names_of_component(call: Call, name: str) -> tuple[str, ...]:
    """It answers to the name of its file and to the one that it declares."""
    loadout = call.ctx.loadout
    among: Mapping[str, Active[Any]] = (
        loadout.skills if call.tool.name == "Skill" else loadout.agents
    )
    try:
        active = resolve(among, name, "component")
    except DshError:  # a built-in subagent, or a call that will fail
        return (name,)
    return (name, active.name, *aliases(active))


def _same_component(pattern: str, name: str) -> bool:
    """Either may be written with its plugin or without."""
    pattern = pattern.strip().removesuffix(" *")
    if ":" in pattern and ":" in name:
        return fnmatchcase(name, pattern)
    return not pattern.endswith(":*") and fnmatchcase(
        name.rpartition(":")[2], pattern.rpartition(":")[2]
    )


def _names(pattern: str, tool: Tool) -> bool:
    return any(
        fnmatchcase(name, pattern)
        or (pattern.startswith("mcp__") and name.startswith(f"{pattern}__"))
        for name in tool.names
    )
