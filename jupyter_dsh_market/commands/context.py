"""The interface through which a command reaches the market, the session and the user."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pathlib import Path

    from ..agent.session import AgentSession
    from ..agent.types.frontend import Answers, Form
    from ..display.report import Block
    from ..market.api import Market


class CommandContext:
    """This base class shows nothing and has nobody to ask. The terminal and kernel extend it."""

    surface: Literal["kernel", "terminal"] = "terminal"
    """In a terminal, the session ends with the command, so any setting has to be saved."""
    as_json = False
    """This is true under `--json`, where the report's data is printed in place of its blocks."""

    @cached_property
    def market(self) -> Market:
        from ..market.api import Market

        return Market()

    @cached_property
    def session(self) -> AgentSession:
        from ..agent.session import AgentSession

        return AgentSession(market=self.market)

    def show(self, blocks: Sequence[Block]) -> None:
        """Show something before the command ends, such as a link to follow."""

    def progress(self, label: str, fraction: float | None = None) -> None:
        """Show the progress of long work. Any thread may call this."""

    def confirm(self, question: str, blocks: Sequence[Block] = ()) -> bool:
        """Show `blocks` and ask. With nobody to ask, the answer is no."""
        return False

    def ask(self, form: Form) -> Answers:
        """Return the user's answers, or None if the user declines or nobody is there."""
        return None

    def own_notebook(self) -> Path | None:
        """Return the file of the notebook that the command runs in."""
        return None

    def save_if_open(self, notebook: Path) -> None:
        """Save this notebook, if the command runs in it and the front end can."""

    def open_market(self) -> bool:
        """Show the market's interactive view, and return whether this surface can."""
        return False

    def stream_answers(self) -> bool:
        """Show the model's answers as they arrive, and return whether this surface can."""
        return False
