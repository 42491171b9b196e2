"""Parses, checks and matches permission rules, which are written `Tool` or `Tool(specifier)`."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ...errors import DshError
from ...formats.components.tool_rules import FAMILIES as FAMILIES
from ...formats.components.tool_rules import split_rule
from ...market.loadout.build import aliases, resolve
from ..types.contexts import PermissionContext
from ..types.permissions import Anchor, Decision
from ..types.permissions import Behavior as Behavior
from .anchors import anchors_of
from .path_rules import PathPattern, meant_path
from .shell_rules import possible_commands
from .targets import host_of, is_folder, real, target

if TYPE_CHECKING:
    from ...market.loadout.loadout import Active
    from ..types.tool import Call, Tool

logger = logging.getLogger(__name__)

BEHAVIORS: tuple[Behavior, ...] = ("deny", "ask", "allow")

PATH_ARGUMENTS = {
    "Read": "file_path", "Write": "file_path", "Edit": "file_path",
    "NotebookEdit": "notebook_path", "Glob": "path", "Grep": "path",
}  # fmt: skip
"""The path argument of each file tool, for rules and recordings that know only a tool's name."""
NAMED_ARGUMENTS = {"Agent": "subagent_type", "Task": "subagent_type", "Skill": "skill"}
TAKE_SPECIFIERS = ("Bash", "WebFetch", *FAMILIES, *NAMED_ARGUMENTS)

_SPELLINGS = {name.lower(): name for name in (*TAKE_SPECIFIERS, "Python")}
_ARGUMENT_NAMES = {
    "Bash": ("command", "description", "run_in_background", "timeout"),
    "Agent": ("model", "subagent_type"),
    **{tool: (name,) for tool, name in PATH_ARGUMENTS.items()},
}
"""The arguments that could be mistaken for the start of the tool's ordinary specifier."""


@dataclass(frozen=True)
class PermissionRule:
    """A rule in Claude Code's syntax. With no `specifier` it covers every call of its tool."""

    tool: str
    specifier: str = ""

    def __str__(self) -> str:
        return f"{self.tool}({self.specifier})" if self.specifier else self.tool

    @property
    def spans_servers(self) -> bool:
        """Whether the name has a wildcard outside one MCP server, which an allow rule may not."""
        return "*" in self.tool and not re.match(r"mcp__[^*]+__", self.tool)

    @property
    def is_partial(self) -> bool:
        """Whether the rule covers only some of its tool's calls."""
        return bool(self.specifier) and self.tool in TAKE_SPECIFIERS

    @property
    def is_relative(self) -> bool:
        """Whether the rule's path is relative to the project or the working folder."""
        absolute = re.match(r"//|~(/|$)", self.specifier)
        return self.as_meant.tool in FAMILIES and bool(self.specifier) and not absolute

    @property
    def as_meant(self) -> PermissionRule:
        """The rule that its author must have meant, which a deny or ask rule also stands for.

        This corrects a tool's name, no-break spaces copied from a web page, and a main argument
        that is given by name, as in `Bash(command:rm *)`.
        """
        tool = _SPELLINGS.get(self.tool.lower()) or _intended_tool(self.tool) or self.tool
        specifier = self.specifier.replace("\xa0", " ") if tool == "Bash" else self.specifier
        name, value = self.argument or ("", "")
        is_main = name == ("command" if tool == "Bash" else PATH_ARGUMENTS.get(tool))
        return PermissionRule(tool, value if is_main else specifier)

    @property
    def argument(self) -> tuple[str, str] | None:
        """The name and the pattern of a rule such as `Bash(run_in_background:true)`."""
        found = re.fullmatch(r"(?s)([\w-]+) *: *(.+)", self.specifier)
        # In these two, the word before `:*` is the name of a program.
        if not found or str(self) in ("Bash(timeout:*)", "Bash(command:*)"):
            return None
        return found[1], found[2]

    def names(self, tool: Tool) -> bool:
        """Return whether the rule names `tool`, one of its aliases, or its MCP server."""
        return _names(self.tool, tool)

    def concerns(self, tool: Tool) -> bool:
        """Return whether the rule names `tool` or its family, as `Edit` does for Write."""
        return self.tool == tool.family or self.names(tool)


@dataclass(frozen=True)
class ActiveRule:
    """A permission rule that is in force, with its behavior and where it comes from."""

    behavior: Behavior
    rule: PermissionRule
    origin: str
    """`kernel`, `saved`, `project`, `settings`, `administrator`, `skill` or a tool list."""
    anchors: tuple[Anchor, ...] = ()
    """The folders where a relative rule was typed. An allow rule holds only in those."""
    written: str = ""
    """The text that it was read from, which may be spelled otherwise than the rule is listed."""

    @property
    def restricts(self) -> bool:
        return self.behavior != "allow"

    @property
    def decision(self) -> Decision:
        reason = f"The {self.behavior} rule {self.rule} ({self.origin}) applies."
        return Decision(self.behavior, True, reason, deciding_rule=str(self.rule))


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> PermissionRule:
    return PermissionRule(*split_rule(text))


def check_rule(text: str, behavior: Behavior, functions: Container[str] = ()) -> PermissionRule:
    """Parse a rule that the user adds. Raise DshError if it could never do what it says."""
    rule = parse_rule(text)
    if (meant := _SPELLINGS.get(rule.tool.lower(), rule.tool)) != rule.tool:
        raise DshError(f"Tool names are case-sensitive: {rule.tool}.", f"Write {meant}.")
    if rule.tool not in functions and (meant := _intended_tool(rule.tool)):
        raise DshError(f"There is no tool named {rule.tool}.", f"Did you mean {meant}?")
    if fault := specifier_fault(rule, None if behavior != "allow" else ()):
        raise fault
    if behavior == "allow":
        _check_allow_rule(rule)
    return rule


def specifier_fault(rule: PermissionRule, arguments: Container[str] | None) -> DshError | None:
    """Return why the rule's specifier can match no call, or None if it can match some.

    `arguments` are the names that the specifier may test, or None if the tool is not known yet.
    """
    if rule.tool == "WebFetch" and arguments is None:
        arguments = ("url", "prompt")
    if not rule.specifier or (
        rule.argument and (arguments is None or rule.argument[0] in arguments)
    ):
        return None
    if rule.tool not in TAKE_SPECIFIERS:
        return DshError(
            f"{rule.tool} takes no specifier such as {rule.specifier!r}.",
            f"Write just {rule.tool}. A deny or ask rule may also test one of the tool's "
            f"arguments, as in {rule.tool}(name:value).",
        )
    if rule.tool == "WebFetch" and not re.fullmatch(r"domain:([^/:]+|.*:.*:.*)", rule.specifier):
        return DshError(f"{rule} does not name a domain.", "Write WebFetch(domain:example.com).")
    return None


def _check_allow_rule(rule: PermissionRule) -> None:
    """Raise DshError for the forms that work only in deny and ask rules."""
    if rule.argument and rule.argument[0] in _ARGUMENT_NAMES.get(rule.tool, ()):
        raise DshError(f"Only deny and ask rules can test an argument, as {rule} does.")
    if rule.tool in FAMILIES and (meant := meant_path(rule.specifier)) != rule.specifier:
        raise DshError(f"{rule} is not a gitignore pattern.", f"Write {rule.tool}({meant}).")
    if rule.spans_servers:
        raise DshError(
            f"An allow rule cannot be as wide as {rule}.",
            "Name each tool, or each MCP server as mcp__<server>.",
        )


def _intended_tool(name: str) -> str:
    """Return the built-in tool that `name` is a misspelling of, or an empty string.

    Other unknown names are accepted, because their function or server may be added later.
    """
    from difflib import get_close_matches

    if (
        name in (*_SPELLINGS.values(), "NotebookRead")  # Claude Code once had this tool.
        or not re.fullmatch("[A-Z][A-Za-z]+", name)
    ):
        return ""
    return next(iter(get_close_matches(name, _SPELLINGS.values(), cutoff=0.75)), "")


def parse_disallowed(pattern: str) -> PermissionRule:
    """Parse an entry of a list of disallowed tools. A faulty entry disallows its whole tool."""
    try:
        if (rule := parse_rule(pattern)).is_partial:
            return rule
    except DshError as error:
        logger.info("The disallowed entry %r covers its whole tool. %s", pattern, error.cause)
    return PermissionRule(pattern.partition("(")[0].strip())


def names_tool(pattern: str, tool: Tool) -> bool:
    """Return whether an entry of a list of disallowed tools removes `tool` altogether."""
    rule = parse_disallowed(pattern)
    return not rule.is_partial and rule.concerns(tool)


def matches(rule: PermissionRule, call: Call[PermissionContext]) -> bool:
    """Return whether `call` does, or may do, what `rule` describes. A hook's `if` uses this."""
    if not rule.concerns(call.tool):
        return False
    if argument_matches(rule, call):
        return True
    if rule.specifier and call.tool.command_argument:
        found = possible_commands(call.arguments[call.tool.command_argument])
        return found.has(rule.specifier) or found.may_have(rule.specifier)
    if rule.specifier and call.tool.path_argument:
        ctx, path = call.ctx, target(call)
        patterns = (PathPattern(rule.specifier, *each, wide=True) for each in anchors_of(ctx))
        return any(each.matches(path, real(path), folder=is_folder(path)) for each in patterns)
    return subject_matches(rule, call)


def argument_matches(rule: PermissionRule, call: Call[PermissionContext]) -> bool:
    """Return whether the rule tests an argument, and the call passes a value that matches."""
    if not rule.argument or rule.argument[0] not in call.arguments:
        return False
    name, pattern = rule.argument
    value = call.arguments[name]
    text = value if isinstance(value, str) else json.dumps(value)
    return fnmatchcase(text.casefold(), pattern.casefold().replace("[", "[[]"))


def subject_matches(rule: PermissionRule, call: Call[PermissionContext]) -> bool:
    """Match a call of a tool that takes neither a command nor a path, such as WebFetch."""
    if not rule.specifier:
        return True
    if call.tool.url_argument:
        kind, _, domain = rule.specifier.partition(":")
        labels = domain.strip().strip("[]").rstrip(".").lower().split(".")
        domain = ".".join(each if each.isascii() else host_of(f"http://{each}") for each in labels)
        return kind == "domain" and fnmatchcase(
            host_of(call.arguments[call.tool.url_argument]), domain
        )
    if call.tool.name not in NAMED_ARGUMENTS:
        return False
    default = "general-purpose" if call.tool.name == "Agent" else ""
    name = str(call.arguments.get(NAMED_ARGUMENTS[call.tool.name]) or default).strip().lstrip("/")
    names = _names_of_component(call, name)
    return any(_same_component(each, one) for each in rule.specifier.split(",") for one in names)


def _names_of_component(call: Call[PermissionContext], name: str) -> tuple[str, ...]:
    """Return the names of a skill or subagent: that of its file, and the one that it declares."""
    loadout = call.ctx.loadout
    among: Mapping[str, Active[Any]] = (
        loadout.skills if call.tool.name == "Skill" else loadout.agents
    )
    try:
        active = resolve(among, name, "component")
    except DshError:  # This is a built-in subagent, or the call will fail.
        return (name,)
    return (name, active.name, *aliases(active))


def _same_component(pattern: str, name: str) -> bool:
    """Compare two names, either of which may be written with or without its plugin."""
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
