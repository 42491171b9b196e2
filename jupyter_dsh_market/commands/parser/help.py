"""`help` and `--help`, which are built from the commands' declarations."""

from collections.abc import Sequence
from typing import Any

from ...display.report import Block, Code, Report, Table, Text
from ...remedies import CommandLine
from ..context import CommandContext
from .spec import Argument, Command, command
from .table import AREAS, command_group, commands_in, find_command, first_words

JSON = Argument("--json", "Print the result as JSON.", "flag")
HELP = Argument("--help", "Show this help.", "flag")


@command(
    "help",
    Argument(
        "words", "The command to describe.", "any", "COMMAND", complete=lambda _: first_words()
    ),
)
def show_help(context: CommandContext, words: Sequence[str]) -> Report:
    """List the commands, or describe one."""
    if not words:
        return _overview(context)
    found = find_command(words)
    others = [each for each in command_group(words[0]) if each is not found]
    related = others if found is None or found.name == words[0] else []
    blocks = _details(found) if found else []
    if related:
        blocks.append(_listing(related))
    return Report([_data(each) for each in (found, *related) if each], blocks)


def _overview(context: CommandContext) -> Report:
    data: list[dict[str, Any]] = []
    rows: list[Sequence[str | Text]] = []
    for area in AREAS:
        usable = [each for each in commands_in(area) if each.works_in(context)]
        data += map(_data, usable)
        rows += [(Text(area, "heading"), ""), *_listing(usable).rows]
    closing = f"`{CommandLine('COMMAND --help')}` describes a command. Every command takes --json."
    if context.surface == "kernel":
        closing += " Start a cell with %%dsh to ask the agent."
    return Report(data, [Table((), rows), Text(closing, "muted")])


def _listing(commands: Sequence[Command]) -> Table:
    return Table((), [(each.name, each.description.partition("\n")[0]) for each in commands])


def _details(command: Command) -> list[Block]:
    return [
        Code(str(CommandLine(command.usage))),
        Text(command.description),
        Table((), [(argument.label, argument.help) for argument in (*command.arguments, JSON)]),
    ]


def _data(command: Command) -> dict[str, Any]:
    return {
        "name": command.name,
        "usage": command.usage,
        "help": command.description,
        "arguments": [{"name": each.name, "help": each.help} for each in command.arguments],
    }
