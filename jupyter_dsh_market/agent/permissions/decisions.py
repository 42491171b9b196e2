"""The records of the gate: the permission rules that are in force, and its decision on a call."""

from dataclasses import dataclass

from ..types.permissions import Anchor, Decision
from .rules import Behavior, PermissionRule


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
