"""The table of commands, and how a command is looked up in it."""

from collections.abc import Sequence
from importlib import import_module

from ...errors import NotFoundError
from .spec import Command

AREAS = {
    "Sources": ["market.sources", "market.directory"],
    "Finding": ["market.search"],
    "Installing": ["market.install", "market.needs", "market.update"],
    "Projects": ["market.lock"],
    "Handing over": ["handover"],
    "Authors": ["market.authoring", "evaluation.commands"],
    "Agent": [
        "agent.model",
        "agent.conversation",
        "agent.permissions",
        "agent.run",
        "agent.code",
        "engine",
    ],
    "Skills and context": [
        "agent.skills",
        "agent.routing",
        "agent.memory",
        "agent.bridge",
        "agent.notes",
    ],
    "MCP": ["mcp.status", "mcp.config_files", "mcp.servers"],
    "Other": ["doctor", "demo", "parser.help"],
}
"""Each heading of the help, with the modules of `commands` that define its commands.

Commands that share a first word belong under one heading. A lookup imports the areas in order and
stops at the one it needs, so the market's commands never wait for the agent to be imported.
"""


def commands_in(area: str) -> list[Command]:
    """Return the commands under one heading, in the order in which they are defined."""
    found: list[Command] = []
    for name in AREAS[area]:
        module = import_module(f"..{name}", __package__)
        found += [value for value in vars(module).values() if isinstance(value, Command)]
    return found


def all_commands() -> list[Command]:
    return [command for area in AREAS for command in commands_in(area)]


def first_words() -> list[str]:
    return list(dict.fromkeys(command.first_word for command in all_commands()))


def command_group(word: str) -> list[Command]:
    """Return the commands whose first word is `word`. The list is empty for an unknown word."""
    for area in AREAS:
        if group := [command for command in commands_in(area) if command.first_word == word]:
            return group
    return []


def find_command(words: Sequence[str]) -> Command | None:
    """Return the command that `words` begin with, or None for no words or only a group's name."""
    if not words:
        return None
    group = {command.name: command for command in command_group(words[0])}
    if not group:
        raise NotFoundError("command", words[0], first_words(), "`help` lists the commands.")
    pair = " ".join(words[:2])
    if pair in group:
        return group[pair]
    alone = group.get(words[0])
    if len(words) == 1:
        return alone
    if alone and (len(group) == 1 or alone.positionals or words[1].startswith("-")):
        return alone
    raise NotFoundError("command", pair, group, f"`help {words[0]}` lists its commands.")
