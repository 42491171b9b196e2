"""IPython as a surface for commands."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from time import monotonic
from typing import TYPE_CHECKING

from ..cli.terminal import TerminalContext, write
from ..display.html import Drawing, draw_blocks, progress_html
from ..display.report import Block
from ..display.text import printable
from .execution.interrupts import read_line
from .output.page import open_page

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..agent.session import AgentSession
    from ..display.questions import Questions
    from ..market.api import Market

FRAME = 0.1


@cache
def shared_market() -> Market:
    """One for the whole kernel, so that what it has read stays read."""
    from ..market.api import Market

    return Market()


class ShellContext(TerminalContext):
    """Terminal IPython, where the session outlives the command."""

    surface = "kernel"

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell

    @cached_property
    def market(self) -> Market:
        return shared_market()

    @cached_property
    def session(self) -> AgentSession:
        from .session import current_session

        return current_session()

    def report(self, blocks: Sequence[Block]) -> None:
        self.end_progress()
        write(blocks, sys.stdout)

    def close(self) -> None:
        self.end_progress()


class KernelContext(ShellContext):
    """A cell of a notebook."""

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._page = open_page(shell, ("report",))
        self._lock = threading.Lock()
        self._next_frame = 0.0

    def report(self, blocks: Sequence[Block]) -> None:
        self.show(blocks)

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks:
            with self._lock:
                self._page.show_now(draw_blocks(blocks))

    def progress(self, label: str, fraction: float | None = None) -> None:
        with self._lock:
            if monotonic() >= self._next_frame:
                self._next_frame = monotonic() + FRAME
                self._page.placeholder(Drawing(progress_html(label, fraction), printable(label)))

    def end_progress(self) -> None:
        with self._lock:
            self._page.close()

    def open_market(self) -> bool:
        from .market_view.widget import show_market

        show_market(self)
        return True

    def _questions(self) -> Questions | None:
        from ..display.questions import Questions

        return Questions(self.show, read_line) if self._page.request.attended else None
