"""The interface through which a session shows its turns and asks the user questions."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

from .events import Event


@dataclass(frozen=True)
class ApprovalRequest:
    """A tool call that is waiting for the user's approval."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    plugin: str = ""
    rules: tuple[str, ...] = ()
    """The allow rules that "always" would add. If it is empty, only "once" is offered."""
    reason: str = ""
    diff: str = ""
    """For a call that changes a file, the change as a unified diff."""
    editable: str = ""
    """The argument that the user may edit before allowing the call."""


@dataclass(frozen=True)
class Approval:
    """The user's answer to an `ApprovalRequest`. The model is told the `reason`."""

    choice: Literal["once", "always", "deny"]
    reason: str = ""
    edited: str | None = None
    """The user's version of the request's `editable` argument, if they changed it."""


@dataclass(frozen=True)
class Form:
    """Questions for the user, as the JSON Schema of a flat object. `writeOnly` hides an answer."""

    title: str
    message: str
    schema: Mapping[str, Any]


Answers = dict[str, Any] | None


class Frontend:
    """A front end that shows nothing and has nobody to ask. Cells and terminals subclass it.

    Every method is called on the thread that began the turn. A method that waits for a button
    returns a future, which is cancelled if the turn ends first.
    """

    abandoned = False
    """Whether the turn's output has left the page. An awaited turn then ends as interrupted."""

    def show(self, event: Event) -> None:
        pass

    def tick(self) -> None:
        """Draw what has been put off. This is called whenever no event is waiting."""

    def review(
        self, requests: Sequence[ApprovalRequest]
    ) -> list[Approval] | Future[list[Approval]] | None:
        """Return one approval for each request, or None if nobody is there to ask."""
        return None

    def ask(self, form: Form) -> Answers | Future[Answers]:
        """Return the answers, or None if the user declines or nobody is there to ask."""
        return None
