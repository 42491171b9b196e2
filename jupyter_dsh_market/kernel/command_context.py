"""Lets `%dsh` commands show their reports and ask their questions in IPython.

The agent and the widget libraries are slow to import, so they load only when a command uses them.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING

from ..cli.context import TerminalContext
from ..cli.streams import write
from ..display.html import Drawing, draw_blocks, progress_html
from ..display.questions import Questions
from ..display.report import Block, Text
from ..display.text import printable
from .execution.interrupts import read_line
from .notebook.channel import open_page
from .output.area import open_output_area
from .shared_market import shared_market

if TYPE_CHECKING:
    from pathlib import Path

    from IPython.core.interactiveshell import InteractiveShell

    from ..agent.session import AgentSession
    from ..market.api import Market

FRAME_SECONDS = 0.1


class ShellContext(TerminalContext):
    """Runs a command in IPython's terminal, where the session outlives the command."""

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
    """Runs a command in a notebook cell."""

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._area = open_output_area(shell, ("report",))
        self._lock = threading.Lock()
        self._next_frame = 0.0

    def report(self, blocks: Sequence[Block]) -> None:
        self.show(blocks)

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks:
            with self._lock:
                self._area.show_now(draw_blocks(blocks))

    def progress(self, label: str, fraction: float | None = None) -> None:
        with self._lock:
            if monotonic() >= self._next_frame:
                self._next_frame = monotonic() + FRAME_SECONDS
                self._area.show_placeholder(
                    Drawing(progress_html(label, fraction), printable(label))
                )

    def end_progress(self) -> None:
        with self._lock:
            self._area.close()

    def own_notebook(self) -> Path | None:
        from .notebook.reading import saved_notebook

        if page := open_page():
            return page.path
        if path := saved_notebook(self.shell.user_ns):
            self.show([Text(f"This reads {path.name} as it was last saved.", "muted")])
        return path

    def save_if_open(self, notebook: Path) -> None:
        from ..connectors.event_loop import wait_for

        if (page := open_page()) and page.path.resolve() == notebook.resolve():
            wait_for(page.request("save"))

    def open_market(self) -> bool:
        from .market_view.widget import show_market

        show_market(self.market)
        return True

    def _questions(self) -> Questions | None:
        return Questions(self.show, read_line) if self._area.request.accepts_input else None
