"""Runs commands in a terminal. Results go to stdout, and questions and progress to stderr.

The agent and rich are slow to import, so they load only when a command needs them.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..commands.context import CommandContext
from ..display.report import Block
from ..display.text import printable
from .streams import is_interactive, read_line, write

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..agent.session import AgentSession
    from ..agent.types.frontend import Answers, Form
    from ..display.questions import Questions


class TerminalContext(CommandContext):
    _bar: Progress | None = None

    @cached_property
    def session(self) -> AgentSession:
        from ..agent.session import AgentSession
        from .frontend import TerminalFrontend

        return AgentSession(market=self.market, frontend=TerminalFrontend(answers=False))

    def show(self, blocks: Sequence[Block]) -> None:
        self.end_progress()
        write(blocks, sys.stderr)

    def progress(self, label: str, fraction: float | None = None) -> None:
        if not sys.stderr.isatty():
            return
        bar = self._bar = self._bar or _start_bar()
        total = None if fraction is None else 1
        bar.update(bar.task_ids[0], description=printable(label), total=total, completed=fraction)

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def confirm(self, question: str, blocks: Sequence[Block] = ()) -> bool:
        questions = self._questions()
        return questions is not None and questions.confirm(question, blocks)

    def ask(self, form: Form) -> Answers:
        questions = self._questions()
        return questions.ask(form) if questions else None

    def stream_answers(self) -> bool:
        from .frontend import TerminalFrontend

        streamed = not self.as_json and sys.stdout.isatty()
        self.session.frontend = TerminalFrontend(answers=streamed)
        return streamed

    def close(self) -> None:
        self.end_progress()
        if "session" in vars(self):
            self.session.close()

    def _questions(self) -> Questions | None:
        from ..display.questions import Questions

        self.end_progress()
        return Questions(self.show, read_line) if is_interactive() else None


def _start_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    label = TextColumn("{task.description}", markup=False)
    bar = Progress(label, BarColumn(), console=Console(stderr=True), transient=True)
    bar.add_task("", total=None)
    bar.start()
    return bar
