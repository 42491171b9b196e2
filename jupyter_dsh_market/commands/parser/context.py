"""What a command may ask of the surface that runs it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ...agent.session import AgentSession
    from ...agent.types.frontend import Answers, Form
    from ...display.report import Block
    from ...market.api import Market


class Context:
    """A surface with nobody to ask. The kernel and the terminal each subclass it."""

    surface: Literal["kernel", "terminal"] = "terminal"
    """A terminal command's session ends with it, so what it sets has to be saved."""
    as_json = False
    """Whether stdout is kept for the result as JSON, so that a report's blocks go unseen."""

    @cached_property
    def market(self) -> Market:
        from ...market.api import Market

        return Market()

    @cached_property
    def session(self) -> AgentSession:
        from ...agent.session import AgentSession

        return AgentSession(market=self.market)

    def show(self, blocks: Sequence[Block]) -> None:
        """Show something before the command ends, such as a link to follow."""

    def reword(self, remedy: str) -> str:
        """With its `%dsh` lines as they are typed here."""
        return remedy

    def progress(self, label: str, fraction: float | None = None) -> None:
        """Report on long work, from any thread."""

    def confirm(self, question: str, blocks: Sequence[Block] = ()) -> bool:
        """Show `blocks` and ask. With nobody to ask, the answer is no."""
        return False

    def ask(self, form: Form) -> Answers:
        return None
