"""The commands that a message tells the user to run, which each surface spells its own way.

Put a `CommandLine` in the f-string that builds a message, and it is spelled for the surface that is
running. A command that works only in a notebook is simply written as `%dsh NAME`.
"""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Surface = Literal["kernel", "terminal", "script", "view"]
"""Where the user works: in IPython, with `jupyter dsh`, in a program, or in the market view."""

PROGRAMS: dict[Surface, str] = {
    "kernel": "%dsh",
    "terminal": "jupyter dsh",
    "script": "jupyter dsh",
    "view": "%dsh",
}

_surface: ContextVar[Surface] = ContextVar("surface", default="kernel")


@contextmanager
def spelled_for(surface: Surface) -> Iterator[None]:
    """Spell commands for `surface` inside the block, and in the tasks that the block starts."""
    token = _surface.set(surface)
    try:
        yield
    finally:
        _surface.reset(token)


def advice(typed: str, *, view: str) -> str:
    """Return `typed`, which names commands or flags, or else `view` if the market view is asking.

    The result depends on who asks, so it must not be cached.
    """
    return view if _surface.get() == "view" else typed


class CommandLine:
    """A command for the user to type, such as `CommandLine("trust", plugin_id)`.

    `command` is written as it is. Each of `arguments` is quoted if a shell would split it.
    """

    def __init__(self, command: str, *arguments: str) -> None:
        self.command = command
        self.arguments = arguments

    def __str__(self) -> str:
        quoted = map(shlex.quote, self.arguments)
        return " ".join([PROGRAMS[_surface.get()], self.command, *quoted])


@dataclass(frozen=True)
class HowToAllow:
    """The sentence that tells the user how to add these allow rules for the current session."""

    rules: Sequence[str]

    def __str__(self) -> str:
        match _surface.get():
            case "kernel" | "view":
                return f"To permit it, run first: {CommandLine('allow', *self.rules)}"
            case "script":
                return f"To permit it, run first: session.gate.add('allow', {list(self.rules)})"
            case "terminal":  # `jupyter dsh allow` would save the rules permanently.
                options = (word for rule in self.rules for word in ("--allow", rule))
                return f"To permit it, add: {shlex.join(options)}"
