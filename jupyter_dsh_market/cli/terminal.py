"""The terminal as a surface. Results go to stdout; questions and progress go to stderr."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from ..commands.parser.context import Context
from ..commands.remedies import for_terminal
from ..display.report import Block
from ..display.text import Plain, printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..agent.session import AgentSession
    from ..agent.types.frontend import Answers, Form
    from ..display.questions import Questions


def plain_for(stream: TextIO) -> Plain:
    if not stream.isatty():
        return Plain()
    from shutil import get_terminal_size

    return Plain(get_terminal_size().columns, colour=not os.environ.get("NO_COLOR"))


def write(blocks: Sequence[Block], stream: TextIO) -> None:
    if blocks:
        print(plain_for(stream).render(blocks), file=stream, flush=True)


def attended() -> bool:
    """Whether somebody is at this terminal to answer."""
    return bool(sys.stdin and sys.stdin.isatty())


def read_line(prompt: str, hidden: bool) -> str:
    if hidden:
        from getpass import getpass

        return getpass(prompt)
    print(prompt, end="", file=sys.stderr, flush=True)
    return input()


class TerminalContext(Context):
    _bar: Progress | None = None

    @cached_property
    def session(self) -> AgentSession:
        from ..agent.session import AgentSession
        from .console import Console

        return AgentSession(market=self.market, frontend=Console(answers=False, reword=self.reword))

    def show(self, blocks: Sequence[Block]) -> None:
        self.end_progress()
        write(blocks, sys.stderr)

    def reword(self, remedy: str) -> str:
        return for_terminal(remedy) if self.surface == "terminal" else remedy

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

    def open_market(self) -> bool:
        """Show the market's own view, if this surface can."""
        return False

    def close(self) -> None:
        self.end_progress()
        if "session" in vars(self):
            self.session.close()

    def _questions(self) -> Questions | None:
        from ..display.questions import Questions

        self.end_progress()
        return Questions(self.show, read_line) if attended() else None


def _start_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    label = TextColumn("{task.description}", markup=False)
    bar = Progress(label, BarColumn(), console=Console(stderr=True), transient=True)
    bar.add_task("", total=None)
    bar.start()
    return bar
