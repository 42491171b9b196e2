"""Turns words into a call of one command. Only the module that defines it is imported."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from ...display.report import Report
from ...errors import DshError, NotFoundError
from .context import Context
from .spec import Argument, Command

AREAS = {
    "Sources": {"market.sources": "source"},
    "Finding": {"market.finding": "search list info", "market.browse": "market"},
    "Installing": {
        "market.installing": (
            "install uninstall enable disable trust untrust update rollback gc configure"
        )
    },
    "Projects": {"market.projects": "lock sync import"},
    "Skills and context": {
        "agent.skills": "skill",
        "agent.routing": "route context",
        "agent.memory": "memory bridge",
    },
    "MCP": {"mcp.servers": "mcp"},
    "Agent": {
        "agent.conversation": "model session undo reset compact history cost",
        "agent.permissions": "allow ask deny",
        "agent.turns": "code run",
        "agent.engine": "engine serve",
    },
    "Authors": {"market.authors": "validate new"},
    "Other": {"doctor": "doctor", "demo": "demo", "parser.help": "help"},
}
"""Under each heading of the help: the modules, and the first words that each one defines."""

MODULES = {
    word: module
    for modules in AREAS.values()
    for module, words in modules.items()
    for word in words.split()
}
JSON = Argument("--json", "Print the result as JSON.", "flag")
HELP = Argument("--help", "Show this help.", "flag")
VERSION = "--version"
PROGRAMS = {"kernel": "%dsh", "terminal": "jupyter dsh"}


@dataclass(frozen=True)
class Invocation:
    call: partial[Report]
    as_json: bool

    def run(self) -> Report:
        from ...system.files import using_files

        with using_files():
            try:
                return self.call()
            except NotFoundError as error:
                raise _with_plugin(error, self.call.args[0]) from None


def execute(words: Sequence[str], context: Context) -> Report:
    return parse(words, context).run()


def parse(words: Sequence[str], context: Context) -> Invocation:
    words = list(words)
    own = words[: words.index("--")] if "--" in words else words
    as_json, wants_help = JSON.name in own, HELP.name in own or "-h" in own
    words = [word for word in own if word not in (JSON.name, HELP.name, "-h")] + words[len(own) :]
    if words == [VERSION]:
        from .help import version

        return Invocation(partial(version, context), as_json)
    _check_first_word(words, context)
    command = find_command(words)
    if wants_help or command is None:
        from .help import show_help

        return Invocation(partial(show_help, context, words), as_json)
    _check_surface(command, context)
    remaining = words[len(command.name.split()) :]
    arguments = _Binder(command, PROGRAMS[context.surface]).bind(remaining)
    return Invocation(partial(command.run, context, **arguments), as_json)


def family(word: str) -> list[Command]:
    """The commands whose name starts with `word`."""
    if word not in MODULES:
        raise NotFoundError("command", word, MODULES, "`help` lists the commands.")
    commands = import_module(f"..{MODULES[word]}", __package__).COMMANDS
    return [command for command in commands if command.name.split()[0] == word]


def find_command(words: Sequence[str]) -> Command | None:
    """The command that `words` begin with. None for no words, or a group's name alone."""
    if not words:
        return None
    commands = {command.name: command for command in family(words[0])}
    pair = " ".join(words[:2])
    if pair in commands:
        return commands[pair]
    alone = commands.get(words[0])
    if len(words) == 1:
        return alone
    if alone and (len(commands) == 1 or positionals(alone) or words[1].startswith("-")):
        return alone
    raise NotFoundError("command", pair, commands, f"`help {words[0]}` lists its commands.")


def positionals(command: Command) -> list[Argument]:
    return [argument for argument in command.arguments if not argument.name.startswith("-")]


def options(command: Command) -> dict[str, Argument]:
    return {argument.name: argument for argument in command.arguments if argument.name[0] == "-"}


def label(argument: Argument) -> str:
    """How help and errors name an argument: `PLUGIN`, `--ref REF`."""
    value = "|".join(argument.choices) or argument.metavar or _keyword(argument).upper()
    if not argument.name.startswith("-"):
        return value
    return argument.name if argument.count == "flag" else f"{argument.name} {value}"


def usage(command: Command) -> str:
    shapes = {"one": "{}", "many": "{}…", "any": "[{}…]", "rest": "[{}…]", "repeated": "[{}]…"}
    parts = [shapes.get(each.count, "[{}]").format(label(each)) for each in positionals(command)]
    for option in options(command).values():
        parts.append(f"[{label(option)}]" + ("…" if option.count == "repeated" else ""))
    return " ".join([command.name, *parts])


def _keyword(argument: Argument) -> str:
    return argument.name.lstrip("-").replace("-", "_")


def _with_plugin(error: NotFoundError, context: Context) -> DshError:
    """A skill or a server that is missing may be in a plugin that is not installed yet."""
    if error.kind not in ("skill", "MCP server"):
        return error
    from ...market.catalog.index import holders

    absent = [plugin for plugin in context.market.plugins() if not plugin.installed]
    remedy = holders(absent, error.missing.rpartition(":")[2])
    return DshError(error.cause, remedy) if remedy else error


def _check_first_word(words: Sequence[str], context: Context) -> None:
    """It may be the second word of a command, or the first of a prompt."""
    if len(words) < 2 or words[0] in MODULES:
        return
    swapped = f"{words[1]} {words[0]}"
    if words[1] in MODULES and any(each.name == swapped for each in family(words[1])):
        raise NotFoundError("command", " ".join(words[:2]), remedy=f"Did you mean {swapped}?")
    if len(words) > 2 or words[-1].endswith("?"):
        how = "start a cell with %%dsh" if context.surface == "kernel" else "use `jupyter dsh run`"
        raise NotFoundError("command", words[0], MODULES, f"To ask the agent, {how}.")


def _check_surface(command: Command, context: Context) -> None:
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

    def __init__(self, command: Command, program: str) -> None:
        self.command = command
        self.remedy = f"Usage: {program} {usage(command)}"
        self.given: dict[str, list[str]] = {}

    def bind(self, words: Sequence[str]) -> dict[str, Any]:
        self._take_positionals(list(self._take_options(iter(words))))
        parameters = inspect.signature(self.command.run).parameters
        defaulted = {name for name, each in parameters.items() if each.default is not each.empty}
        return {
            _keyword(argument): self._value(argument, self.given.get(argument.name, []))
            for argument in self.command.arguments
            if self.given.get(argument.name) or _keyword(argument) not in defaulted
        }

    def _take_options(self, words: Iterator[str]) -> Iterator[str]:
        """Note each option, and yield the other words."""
        known = options(self.command)
        passes_on = any(argument.count == "rest" for argument in self.command.arguments)
        for word in words:
            name, equals, value = word.partition("=")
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
        if value is None or value in options(self.command):
            raise DshError(f"{option.name} needs a value.", self.remedy)
        return value

    def _take_positionals(self, words: list[str]) -> None:
        for argument in positionals(self.command):
            if not words and argument.count in ("one", "many"):
                raise DshError(f"`{self.command.name}` needs {label(argument)}.", self.remedy)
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
            raise DshError(f"{label(argument)} cannot hold a null character.", self.remedy)
        try:
            return argument.type(word)
        except ValueError as error:
            raise DshError(f"{word!r} is not valid for {label(argument)}.", self.remedy) from error
