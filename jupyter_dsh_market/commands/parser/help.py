"""Help, drawn from the grammar."""

import inspect
from collections.abc import Sequence
from typing import Any

from ...display.report import Block, Code, Report, Table, Text
from ...version import __version__
from . import grammar
from .context import Context
from .spec import Argument, Command


def show_help(context: Context, words: Sequence[str]) -> Report:
    """List the commands, or describe one."""
    if not words:
        return _overview(context)
    command = grammar.find_command(words)
    group = [each for each in grammar.family(words[0]) if each is not command]
    related = group if command is None or command.name == words[0] else []
    blocks = _details(command, grammar.PROGRAMS[context.surface]) if command else []
    if related:
        blocks.append(_listing(related))
    return Report([_data(each) for each in (command, *related) if each], blocks)


def version(context: Context) -> Report:
    return Report({"version": __version__}, [Text(__version__)])


def by_area() -> dict[str, list[Command]]:
    return {
        heading: [
            command
            for word in " ".join(modules.values()).split()
            for command in grammar.family(word)
        ]
        for heading, modules in grammar.AREAS.items()
    }


def description(command: Command) -> str:
    return inspect.getdoc(command.run) or ""


def _overview(context: Context) -> Report:
    program = grammar.PROGRAMS[context.surface]
    data: list[dict[str, Any]] = []
    rows: list[Sequence[str | Text]] = []
    for heading, commands in by_area().items():
        usable = [command for command in commands if command.only in ("", context.surface)]
        data += map(_data, usable)
        rows += [(Text(heading, "heading"), ""), *_listing(usable).rows]
    closing = f"`{program} COMMAND --help` describes a command. Every command takes --json."
    if context.surface == "kernel":
        closing += " Start a cell with %%dsh to ask the agent."
    return Report(data, [Table((), rows), Text(closing, "muted")])


def _listing(commands: Sequence[Command]) -> Table:
    return Table((), [(each.name, description(each).partition("\n")[0]) for each in commands])


def _details(command: Command, program: str) -> list[Block]:
    arguments = (*command.arguments, grammar.JSON)
    return [
        Code(f"{program} {grammar.usage(command)}"),
        Text(description(command)),
        Table((), [(grammar.label(argument), argument.help) for argument in arguments]),
    ]


def _data(command: Command) -> dict[str, Any]:
    return {
        "name": command.name,
        "usage": grammar.usage(command),
        "help": description(command),
        "arguments": [{"name": each.name, "help": each.help} for each in command.arguments],
    }


COMMANDS = (
    Command(
        "help",
        show_help,
        (Argument("words", "The command.", "any", "COMMAND", complete=lambda _: grammar.MODULES),),
    ),
)
