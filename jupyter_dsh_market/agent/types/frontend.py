"""What a session needs of whoever shows it: a cell, a terminal, or nobody."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

from .events import Event


@dataclass(frozen=True)
class ApprovalRequest:
    """A call that waits for the user's permission."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    plugin: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that "always" adds. Empty where only "once" can be offered."""
    reason: str = ""
    diff: str = ""
    """For a call that changes a file, the change as a unified diff."""


@dataclass(frozen=True)
class Approval:
    choice: Literal["once", "always", "deny"]
    reason: str = ""


@dataclass(frozen=True)
class Form:
    """Questions for the user, as the JSON Schema of a flat object. `writeOnly` hides an answer."""

    title: str
    message: str
    schema: Mapping[str, Any]


Answers = dict[str, Any] | None


class Frontend:
    """Shows nothing and has nobody to ask.

    Every method is called on the thread that began the turn. One that waits for a button returns
    a future, which is cancelled if the turn ends first.
    """

    abandoned = False
    """Whether the turn's output has gone from the page, where no question would be seen."""

    def show(self, event: Event) -> None:
        pass

    def tick(self) -> None:
        """Called whenever no event is waiting, so that drawing can be put off and batched."""

    def review(
        self, requests: Sequence[ApprovalRequest]
    ) -> list[Approval] | Future[list[Approval]] | None:
        """One decision for each request, or None when nobody is there."""
        return None

    def ask(self, form: Form) -> Answers | Future[Answers]:
        """The answers, or None when the user declines or nobody is there."""
        return None
