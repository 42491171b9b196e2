"""Declares a command: its name, its arguments and the function that runs it."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ...display.report import Report
from ..context import CommandContext

Count = Literal["one", "optional", "many", "any", "rest", "flag", "repeated"]
OnlyOn = Literal["kernel", "terminal", ""]

_USAGE: dict[Count, str] = {"one": "{}", "many": "{}…", "any": "[{}…]", "rest": "[{}…]"}


@dataclass(frozen=True)
class Argument:
    """A positional argument such as `plugin`, or an option such as `--dry-run`."""

    name: str
    help: str
    count: Count = "one"
    """How many words the argument takes.

    A positional takes `one`, an `optional` one, `many` (at least one), `any` number, or the `rest`
    with any unknown options in it. An option takes `one` value, is a `flag`, or is `repeated`.
    """
    metavar: str = ""
    choices: tuple[str, ...] = ()
    type: Callable[[str], object] = str
    complete: Callable[[CommandContext], Iterable[str]] | None = None
    """Lists the values that Tab offers."""
    short: str = ""
    """A second name for an option, such as `-o`."""

    @property
    def is_option(self) -> bool:
        return self.name.startswith("-")

    @property
    def keyword(self) -> str:
        """The parameter of the command's function that receives the value."""
        return self.name.lstrip("-").replace("-", "_")

    @property
    def label(self) -> str:
        """How help and errors name the argument, such as `PLUGIN` or `--ref REF`."""
        value = "|".join(self.choices) or self.metavar or self.keyword.upper()
        if not self.is_option:
            return value
        names = f"{self.short}|{self.name}" if self.short else self.name
        return names if self.count == "flag" else f"{names} {value}"

    @property
    def usage(self) -> str:
        if self.is_option:
            return f"[{self.label}]…" if self.count == "repeated" else f"[{self.label}]"
        return _USAGE.get(self.count, "[{}]").format(self.label)


@dataclass(frozen=True)
class Command:
    """A command that the user can type. Declare one with `@command`."""

    name: str
    run: Callable[..., Report]
    arguments: tuple[Argument, ...] = ()
    only: OnlyOn = ""

    @property
    def first_word(self) -> str:
        return self.name.split()[0]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.run) or ""

    @property
    def positionals(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.is_option]

    @property
    def options(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in self.arguments if argument.is_option}

    @property
    def usage(self) -> str:
        arguments = (*self.positionals, *self.options.values())
        return " ".join([self.name, *(argument.usage for argument in arguments)])

    def works_in(self, context: CommandContext) -> bool:
        return self.only in ("", context.surface)


def command(
    name: str, *arguments: Argument, only: OnlyOn = ""
) -> Callable[[Callable[..., Report]], Command]:
    """Turn a function into a command.

    The function receives the context, and then each argument as a keyword. Its docstring is the
    command's help, and the first line appears in the list of commands.

    Args:
        name: One or two words, such as `install` or `source add`.
        arguments: The positional arguments, in order, and the options.
        only: The surface that the command needs, if it does not work on both.
    """
    return lambda run: Command(name, run, arguments, only)
