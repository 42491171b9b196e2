"""The front end that shows a session's turns, and asks its questions, in a notebook cell.

ipywidgets is slow to import, so the dialogs load when the first one opens.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from ..agent.extensions.skills.uninstalled import Suggestion
from ..agent.types.events import Event, TurnEnded, TurnStarted
from ..agent.types.frontend import Answers, Approval, ApprovalRequest, Form, Frontend
from ..display.html import draw_blocks
from ..display.questions import Questions
from ..display.steps import request_title
from .compat import receives_clicks_while_awaiting
from .execution.interrupts import read_line
from .notebook.channel import open_page
from .output.area import Output, OutputArea, open_output_area
from .output.drawings import WORKING
from .output.metadata import TurnHashes
from .output.runs import begin_run
from .output.turn_view import TurnView, notification
from .request import current_request

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..agent.conversation import Conversation
    from ..agent.replay.paths.marks import PathMarks
    from .dialogs.dialog import Dialog

STYLE_SHEETS = ("report", "turn")
FRAME_SECONDS = 0.05
DRAWING_SHARE = 0.1
"""Drawing takes at most this share of the time, so a long answer is redrawn less often."""
APPEAR_SECONDS = 15
"""If a dialog has not appeared after this long, we assume that the front end has no widgets."""
ABSENCE_SECONDS = 2
"""A dialog may be off the page for this long, as it is while its cell is being moved."""


@dataclass
class OpenDialog:
    """A dialog that is waiting for the user's answer."""

    dialog: Dialog[Any]
    output: Output
    ask_by_input: Callable[[], Any]
    """Asks the same question through `input()`."""
    deadline: float


class CellFrontend(Frontend, threading.local):
    """Shows turns in the running cell, and asks with widgets or, failing that, with `input()`.

    Each thread has its own state, because the sidebar can use the session while a cell does.
    """

    awaited = False
    """Whether the cell awaits the turn. The kernel receives clicks only if it does."""

    def __init__(
        self,
        shell: InteractiveShell,
        marks: Callable[[], PathMarks],
        conversation: Callable[[], Conversation],
    ) -> None:
        self._shell = shell
        self._marks = marks
        self._hashes = TurnHashes(conversation)
        self._view = TurnView(open_output_area(shell, STYLE_SHEETS))
        self._pending: list[OpenDialog] = []
        self._next_frame = 0.0

    @property
    def output_area(self) -> OutputArea:
        return self._current_view().area

    def show(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            area = open_output_area(self._shell, STYLE_SHEETS)
            area.run = begin_run(self._shell, area.flush_streams)
            self._view = TurnView(area, self._marks(), self._hashes)
        if isinstance(event, TurnEnded):
            self.abandoned = False
            for pending in self._pending:
                pending.dialog.answer.cancel()
        self._close_answered()
        self._current_view().show(event)
        if isinstance(event, Suggestion) and self.output_area.request.cell_id:
            from .dialogs.install import InstallButton

            self.output_area.add_bundle(InstallButton(event.skill).bundle, final=True)

    def tick(self) -> None:
        """Draw what has changed, and check on the dialogs that are open."""
        self._close_answered()
        began = monotonic()
        if began >= self._next_frame:
            self._view.area.flush()
            if self._view.waiting and not self._pending:
                self._view.area.show_placeholder(WORKING)
            self._next_frame = began + max(FRAME_SECONDS, (monotonic() - began) / DRAWING_SHARE)
        for pending in list(self._pending):
            self._watch(pending, began)
        run = self._view.area.run
        if run and run.abandoned and self._view.running:
            self.abandoned = True

    def review(
        self, requests: Sequence[ApprovalRequest]
    ) -> list[Approval] | Future[list[Approval]] | None:
        title = request_title(requests[0])
        transient = notification("The agent needs your approval", title)
        ask_by_input = partial(self._questions(transient).review, requests)
        if not self._can_use_widgets():
            return ask_by_input() if self.output_area.request.accepts_input else None
        from .dialogs.approval import ApprovalDialog

        return self._open(ApprovalDialog(requests), ask_by_input, title, transient)

    def ask(self, form: Form) -> Answers | Future[Answers]:
        transient = notification("The agent has a question", form.title)
        ask_by_input = partial(self._questions(transient).ask, form)
        if not self._can_use_widgets():
            return ask_by_input() if self.output_area.request.accepts_input else None
        from .dialogs.form import FormDialog

        return self._open(FormDialog(form), ask_by_input, form.title, transient)

    def _current_view(self) -> TurnView:
        """Return the running cell's view. A command can send events from a cell with no turn."""
        request = current_request(self._shell)
        if not self.awaited and request.id != self._view.area.request.id:
            self._view = TurnView(open_output_area(self._shell, STYLE_SHEETS))
        return self._view

    def _can_use_widgets(self) -> bool:
        return (
            self.awaited
            and receives_clicks_while_awaiting()
            and self.output_area.request.accepts_input
            and bool(self.output_area.request.cell_id)
        )

    def _questions(self, transient: Any) -> Questions:
        return Questions(
            lambda blocks: self.output_area.show_now(draw_blocks(blocks), **transient), read_line
        )

    def _open(
        self, dialog: Dialog[Any], ask_by_input: Callable[[], Any], title: str, transient: Any
    ) -> Future[Any]:
        area = self.output_area
        output = area.add_bundle(dialog.bundle)
        output.transient = transient
        area.flush()
        self._pending.append(OpenDialog(dialog, output, ask_by_input, monotonic() + APPEAR_SECONDS))
        if area.run:
            area.run.announce(waiting=title)
        return dialog.answer

    def _watch(self, pending: OpenDialog, now: float) -> None:
        """Stop waiting for a dialog that nobody will see.

        A page with our extension reports what becomes of the cell, and shows the dialog again when
        the user returns. Of any other front end, we know only whether it is drawing the dialog.
        """
        dialog = pending.dialog
        if self._view.area.run and not dialog.refused:
            return
        never_drawn = now > pending.deadline and not dialog.seen
        if dialog.refused or (never_drawn and not open_page()):
            self._close(pending)
            dialog.resolve(pending.ask_by_input())
        elif never_drawn or (dialog.removed_at and now > dialog.removed_at + ABSENCE_SECONDS):
            self.abandoned = True

    def _close_answered(self) -> None:
        for pending in list(self._pending):
            if pending.dialog.answer.done():
                self._close(pending)

    def _close(self, pending: OpenDialog) -> None:
        self._pending.remove(pending)
        self._view.area.remove(pending.output)
        if run := self._view.area.run:
            run.announce()
        pending.dialog.close()
