"""What the permission gate answers, and the part of it that tools may consult."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Behavior = Literal["deny", "ask", "allow"]


class Anchor(NamedTuple):
    """The folders that a relative path in a permission rule starts from."""

    folder: Path
    project: Path
    """Where a pattern that begins with `/` starts."""


class Caution(Enum):
    """A reason to ask about a file when no rule decides. The value is what the user reads."""

    SECRET = "Files of this name usually hold secrets."
    CONTROL = "This file can change how the agent works, or what may run."
    OUTSIDE_READ = "This is outside the project and the active plugins."
    OUTSIDE_EDIT = "This is outside the project."


@dataclass(frozen=True)
class Decision:
    """What the gate says about a call."""

    behavior: Behavior
    explicit: bool = False
    """Whether it comes from a permission rule rather than from the default."""
    reason: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that would let the call through."""
    caution: Caution | None = None
    """Why the default is to ask about this file."""
    deciding_rule: str = ""
    """The permission rule that made the decision, if a single rule did."""


class FileRules(Protocol):
    """The permission rules for files at one moment. `tool` is a name such as `Read`."""

    def on_path(self, tool: str, path: Path, *, resolved: Path | None = None) -> Decision:
        """Decide whether `tool` may be used on `path`, whose links lead to `resolved`."""

    def restriction(self, tool: str, path: Path, resolved: Path) -> Decision | None:
        """Return the decision of the first deny or ask rule that applies, if any."""
