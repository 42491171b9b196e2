"""What the gate holds, and what it answers."""

from dataclasses import dataclass

from .anchors import Anchor
from .rules import Behavior, PermissionRule


@dataclass(frozen=True)
class Decision:
    behavior: Behavior
    explicit: bool = False
    """Whether a rule said so, and not the default."""
    reason: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that would let the call through."""


@dataclass(frozen=True)
class ActiveRule:
    behavior: Behavior
    rule: PermissionRule
    origin: str
    """`kernel`, `saved`, `project`, `settings`, `administrator`, `skill` or a tool list."""
    anchors: tuple[Anchor, ...] = ()
    """Where a relative rule was typed. If it allows, it holds only there."""

    @property
    def restricts(self) -> bool:
        return self.behavior != "allow"

    @property
    def decision(self) -> Decision:
        reason = f"The {self.behavior} rule {self.rule} ({self.origin}) applies."
        return Decision(self.behavior, True, reason)
