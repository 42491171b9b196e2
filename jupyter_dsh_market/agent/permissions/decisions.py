"""The records of the gate: the permission rules that are in force, and its decision on a call."""

from dataclasses import dataclass

from .anchors import Anchor
from .rules import Behavior, PermissionRule


@dataclass(frozen=True)
class Decision:
    """The gate's decision on one call."""

    behavior: Behavior
    explicit: bool = False
    """Whether a permission rule made the decision. If not, it is the default for the tool."""
    reason: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that would let the call through."""


@dataclass(frozen=True)
class ActiveRule:
    """A permission rule that is in force, with its behavior and where it comes from."""

    behavior: Behavior
    rule: PermissionRule
    origin: str
    """`kernel`, `saved`, `project`, `settings`, `administrator`, `skill` or a tool list."""
    anchors: tuple[Anchor, ...] = ()
    """The folders where a relative rule was typed. An allow rule holds only in those."""

    @property
    def restricts(self) -> bool:
        return self.behavior != "allow"

    @property
    def decision(self) -> Decision:
        reason = f"The {self.behavior} rule {self.rule} ({self.origin}) applies."
        return Decision(self.behavior, True, reason)
