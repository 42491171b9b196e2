"""Turns the words of a command line into a call of one command."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...display.report import Report, Text
from ...errors import DshError, NotFoundError
from ...remedies import CommandLine, spelled_for
from ...system.files import using_files
from ...version import __version__
from ..context import CommandContext
from .help import HELP, JSON, show_help
from .spec import Argument, Command
from .table import command_group, find_command, first_words


@dataclass(frozen=True)
class Invocation:
    """A command with its arguments bound, which is ready to run."""

    call: partial[Report]
    as_json: bool

    def run(self) -> Report:
        context: CommandContext = self.call.args[0]
        with spelled_for(context.surface), using_files():
            try:
                return self.call()
            except NotFoundError as error:
                raise _suggest_plugin(error, context) from None


def execute(words: Sequence[str], context: CommandContext) -> Report:
    return parse(words, context).run()


def parse(words: Sequence[str], context: CommandContext) -> Invocation:
    """Find the command and bind its arguments, or raise a DshError that shows the right usage."""
    words = list(words)
    own = words[: words.index("--")] if "--" in words else words
    as_json, wants_help = JSON.name in own, HELP.name in own or "-h" in own
    words = [word for word in own if word not in (JSON.name, HELP.name, "-h")] + words[len(own) :]
    if words == ["--version"]:
        return Invocation(partial(_version, context), as_json)
    _check_first_word(words, context)
    command = find_command(words)
    if wants_help or command is None:
        return Invocation(partial(show_help.run, context, words), as_json)
    _check_surface(command, context)
    with spelled_for(context.surface):
        arguments = _Binder(command).bind(words[len(command.name.split()) :])
    return Invocation(partial(command.run, context, **arguments), as_json)


def _version(context: CommandContext) -> Report:
    return Report({"version": __version__}, [Text(__version__)])


def _suggest_plugin(error: NotFoundError, context: CommandContext) -> DshError:
    """Suggest an uninstalled plugin that has the missing skill or server."""
    if error.kind not in ("skill", "MCP server"):
        return error
    from ...market.catalog.index import holders

    absent = [plugin for plugin in context.market.plugins() if not plugin.installed]
    remedy = holders(absent, error.missing.rpartition(":")[2])
    return DshError(error.cause, remedy) if remedy else error


def _check_first_word(words: Sequence[str], context: CommandContext) -> None:
    """Explain an unknown first word that looks like swapped words, or like a prompt."""
    if len(words) < 2 or command_group(words[0]):
        return
    swapped = f"{words[1]} {words[0]}"
    if any(each.name == swapped for each in command_group(words[1])):
        raise NotFoundError("command", " ".join(words[:2]), remedy=f"Did you mean {swapped}?")
    if len(words) > 2 or words[-1].endswith("?"):
        how = "start a cell with %%dsh" if context.surface == "kernel" else "use `jupyter dsh run`"
        raise NotFoundError("command", words[0], first_words(), f"To ask the agent, {how}.")


def _check_surface(command: Command, context: CommandContext) -> None:
    if command.only == "terminal" != context.surface:
        raise DshError(
            f"`{command.name}` works only in a terminal.",
            f"Run `jupyter dsh {command.name}` there.",
        )
    if command.only == "kernel" != context.surface:
        raise DshError(
            f"`{command.name}` works only in a notebook.",
            f"Run `%load_ext jupyter_dsh_market` there, then `%dsh {command.name}`.",
        )


class _Binder:
    """Matches words to a command's arguments.

    argparse cannot find a command's own options among words that are otherwise passed on, as in
    `skill NAME --verbose --show`.
    """

    def __init__(self, command: Command) -> None:
        self.command = command
        self.remedy = f"Usage: {CommandLine(command.usage)}"
        self.given: dict[str, list[str]] = {}

    def bind(self, words: Sequence[str]) -> dict[str, Any]:
        self._take_positionals(list(self._take_options(iter(words))))
        parameters = inspect.signature(self.command.run).parameters
        defaulted = {name for name, each in parameters.items() if each.default is not each.empty}
        return {
            argument.keyword: self._value(argument, self.given.get(argument.name, []))
            for argument in self.command.arguments
            if self.given.get(argument.name) or argument.keyword not in defaulted
        }

    def _take_options(self, words: Iterator[str]) -> Iterator[str]:
        """Record each option, and yield the other words."""
        known = self.command.options
        long_names = {option.short: name for name, option in known.items() if option.short}
        passes_on = any(argument.count == "rest" for argument in self.command.arguments)
        for word in words:
            name, equals, value = word.partition("=")
            name = long_names.get(name, name)
            if word == "--":
                yield from words
            elif name in known:
                taken = self._option_value(known[name], value if equals else None, words)
                self.given.setdefault(name, []).append(taken)
            elif not passes_on and name[:1] == "-" and name.lstrip("-")[:1].isalpha():
                raise NotFoundError("option", name, [*known, JSON.name, HELP.name], self.remedy)
            else:
                yield word

    def _option_value(self, option: Argument, attached: str | None, words: Iterator[str]) -> str:
        if option.count == "flag":
            if attached is not None:
                raise DshError(f"{option.name} takes no value.", self.remedy)
            return ""
        value = next(words, None) if attached is None else attached
        if value is None or value in self.command.options:
            raise DshError(f"{option.name} needs a value.", self.remedy)
        return value

    def _take_positionals(self, words: list[str]) -> None:
        for argument in self.command.positionals:
            if not words and argument.count in ("one", "many"):
                raise DshError(f"`{self.command.name}` needs {argument.label}.", self.remedy)
            size = 1 if argument.count in ("one", "optional") else len(words)
            self.given[argument.name], words = words[:size], words[size:]
        if words:
            raise DshError(f"`{self.command.name}` did not expect {words[0]!r}.", self.remedy)

    def _value(self, argument: Argument, words: list[str]) -> object:
        if argument.count == "flag":
            return bool(words)
        values = [self._convert(argument, word) for word in words]
        if argument.count in ("one", "optional"):
            return values[-1] if values else None
        return values

    def _convert(self, argument: Argument, word: str) -> object:
        if argument.choices and word not in argument.choices:
            raise NotFoundError("choice", word, argument.choices, self.remedy)
        if "\0" in word:
            raise DshError(f"{argument.label} cannot contain a null character.", self.remedy)
        try:
            return argument.type(word)
        except ValueError as error:
            raise DshError(f"{word!r} is not valid for {argument.label}.", self.remedy) from error
