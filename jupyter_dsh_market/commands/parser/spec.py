"""How a command is declared. Each area module lists its own in `COMMANDS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ...display.report import Report
from .context import Context


@dataclass(frozen=True)
class Argument:
    """`plugins` is positional and `--dry-run` an option; each is passed as a keyword."""

    name: str
    help: str
    count: Literal["one", "optional", "many", "any", "rest", "flag", "repeated"] = "one"
    """For an option: `one` value, a `flag`, or `repeated`. `rest` takes the remaining words."""
    metavar: str = ""
    choices: tuple[str, ...] = ()
    type: Callable[[str], object] = str
    complete: Callable[[Context], Iterable[str]] | None = None


@dataclass(frozen=True)
class Command:
    name: str
    """One word or two: `install`, `source add`."""
    run: Callable[..., Report]
    """Takes the context, then the arguments. Its docstring is the help."""
    arguments: tuple[Argument, ...] = ()
    only: Literal["kernel", "terminal", ""] = ""
