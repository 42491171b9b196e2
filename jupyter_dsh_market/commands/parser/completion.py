"""Lists the words that Tab can complete in a `%dsh` line."""

from collections.abc import Iterable, Sequence

from ...errors import DshError
from ..context import CommandContext
from .help import HELP, JSON
from .spec import Argument, Command
from .table import all_commands, command_group, find_command


def complete(words: Sequence[str], prefix: str, context: CommandContext) -> list[str]:
    """Return the words that start with `prefix` and can follow `words`."""
    try:
        return sorted(
            {word for word in _next_words(words, prefix, context) if word.startswith(prefix)}
        )
    except DshError:
        return []


def _next_words(words: Sequence[str], prefix: str, context: CommandContext) -> Iterable[str]:
    if not words:
        yield from (each.first_word for each in all_commands() if each.works_in(context))
        return
    if len(words) == 1:
        yield from (word for each in command_group(words[0]) for word in each.name.split()[1:])
    command = find_command(words)
    if command and prefix.startswith("-"):
        yield from (*command.options, JSON.name, HELP.name)
    elif command and (argument := _next_argument(command, words[len(command.name.split()) :])):
        yield from argument.complete(context) if argument.complete else argument.choices


def _next_argument(command: Command, words: Sequence[str]) -> Argument | None:
    valued = {name: each for name, each in command.options.items() if each.count != "flag"}
    if words and words[-1] in valued:
        return valued[words[-1]]
    given = sum(not word.startswith("-") for word in words) - sum(word in valued for word in words)
    for position, argument in enumerate(command.positionals):
        if position == given or argument.count not in ("one", "optional"):
            return argument
    return None
