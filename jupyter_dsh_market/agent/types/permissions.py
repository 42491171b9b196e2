"""What the permission gate answers, and the part of it that tools may consult."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Behavior = Literal["deny", "ask", "allow"]


class Anchor(NamedTuple):
    """The folders that a relative path in a permission rule starts from."""

    folder: Path
    project: Path
    """Where a pattern that begins with `/` starts."""


@dataclass(frozen=True)
class Decision:
    """What the gate says about a call."""

    behavior: Behavior
    explicit: bool = False
    """Whether it comes from a permission rule rather than from the default."""
    reason: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that would let the call through."""
    only_outside: bool = False
    """Whether the only reason to ask is that the file is outside the project."""


class FileRules(Protocol):
    """The permission rules for files at one moment. `tool` is a name such as `Read`."""

    def on_path(self, tool: str, path: Path) -> Decision:
        """Decide whether `tool` may be used on `path`."""

    def restriction(self, tool: str, path: Path, resolved: Path) -> Decision | None:
        """Return the decision of the first deny or ask rule that applies, if any."""
