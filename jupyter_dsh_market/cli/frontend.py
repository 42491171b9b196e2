"""Shows a session's turns in a terminal. Answers go to stdout, and everything else to stderr."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..agent.types import events
from ..agent.types.frontend import Answers, Approval, ApprovalRequest, Form, Frontend
from ..display import steps
from ..display.questions import Questions
from ..display.report import Text, Tone
from .streams import is_interactive, read_line, write

if TYPE_CHECKING:
    from rich.live import Live

_TONES: dict[str, Tone] = {"failed": "error", "denied": "warning", "interrupted": "warning"}


class TerminalFrontend(Frontend):
    def __init__(self, *, answers: bool) -> None:
        """If `answers` is false, the caller prints the model's text, and this does not."""
        self.answers = answers
        self._parts: list[str] = []
        self._live: Live | None = None
        self._questions = Questions(lambda blocks: write(blocks, sys.stderr), read_line)

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextDelta(kind="answer", parent="") if self.answers:
                self._parts.append(event.text)
                if not self._live and sys.stdout.isatty():
                    self._live = _start_live(self._parts)
            case events.ReplyEnded(parent=""):
                self._end_reply(event.discarded)
            case events.StepChanged(step=step):
                self._show_step(step)
            case events.Notice():
                _note(event.text, "warning" if event.level == "warning" else "muted")
            case events.TurnEnded():
                self._end_reply(discarded=False)
                if steps.has_footer(event.turn):
                    _note(" · ".join(steps.footer(event.turn)), "muted")

    def review(self, requests: Sequence[ApprovalRequest]) -> list[Approval] | None:
        return self._questions.review(requests) if is_interactive() else None

    def ask(self, form: Form) -> Answers:
        return self._questions.ask(form) if is_interactive() else None

    def _show_step(self, step: events.Step) -> None:
        """Print a line when a step ends. Its start is printed on a terminal, or for a subagent."""
        if step.status != "running" or step.tool == "Agent" or sys.stderr.isatty():
            indent = "  " * step.id.count(".")
            for line in steps.step_lines(step):
                _note(indent + line, _TONES.get(step.status, "muted"))

    def _end_reply(self, discarded: bool) -> None:
        if discarded:
            self._parts.clear()
        if self._live:
            self._live.stop()
        elif text := "".join(self._parts).strip():
            write([Text(text)], sys.stdout)
        self._parts, self._live = [], None


def _note(text: str, tone: Tone) -> None:
    write([Text(text, tone)], sys.stderr)


def _start_live(parts: Sequence[str]) -> Live:
    from rich.live import Live

    from ..display.markdown.terminal import TerminalMarkdown

    live = Live(get_renderable=lambda: TerminalMarkdown("".join(parts)), refresh_per_second=8)
    live.start()
    return live
