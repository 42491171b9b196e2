"""A notebook cell as a session's front end."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from ...agent.types.events import Event, TurnEnded, TurnStarted
from ...agent.types.frontend import Answers, Approval, ApprovalRequest, Form, Frontend
from ...display.html import draw_blocks
from ...display.questions import Questions
from ...display.steps import request_title
from ..execution.interrupts import read_line
from ..request import current_request
from .drawings import WORKING
from .page import Page, Slot, open_page
from .turn_view import TurnView, attention

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ...agent.replay.places import Places
    from ..dialogs.dialog import Dialog

SHEETS = ("report", "turn")
FRAME = 0.05
DRAWING_SHARE = 0.1
"""A long answer is redrawn less often, so that drawing takes no more of the time than this."""
PATIENCE = 15
"""Seconds for buttons to appear, after which the front end is taken to have no widgets."""
REMINDER = 2
"""Seconds between signs that a dialog is open, by which a page that lacks it draws it again."""
GRACE = 2
"""Seconds that a dialog may be off the page, as it is while its cell is moved."""
ABANDONED = Approval("deny", "They left the turn before they answered.")


@dataclass
class Pending:
    dialog: Dialog[Any]
    slot: Slot
    typed: Callable[[], Any]
    """Asks the same through `input()`."""
    unanswered: Any
    """The answer if its cell is run again, cleared or deleted."""
    deadline: float
    next_reminder: float


class CellFrontend(Frontend, threading.local):
    """Each thread has its own state: the sidebar uses the session while a cell does."""

    awaited = False
    """Whether the cell awaits the turn. Only then does the kernel hear a click."""

    def __init__(self, shell: InteractiveShell, places: Callable[[], Places]) -> None:
        self._shell = shell
        self._places = places
        self._view = TurnView(open_page(shell, SHEETS))
        self._pending: list[Pending] = []
        self._next_frame = 0.0

    @property
    def page(self) -> Page:
        return self._current_view().page

    def show(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._view = TurnView(open_page(self._shell, SHEETS), self._places().shorten)
        if isinstance(event, TurnEnded):
            self.abandoned = False
            for pending in self._pending:
                pending.dialog.answer.cancel()
        self._put_away_answered()
        self._current_view().show(event)

    def tick(self) -> None:
        self._put_away_answered()
        began = monotonic()
        if began >= self._next_frame:
            self._view.page.flush()
            if self._view.waiting and not self._pending:
                self._view.page.placeholder(WORKING)
            self._next_frame = began + max(FRAME, (monotonic() - began) / DRAWING_SHARE)
        for pending in list(self._pending):
            self._watch(pending, began)

    def review(
        self, requests: Sequence[ApprovalRequest]
    ) -> list[Approval] | Future[list[Approval]] | None:
        denials = [ABANDONED] * len(requests)
        if self.abandoned:
            return denials
        note = attention("The agent needs your approval", request_title(requests[0]))
        typed = partial(self._questions(note).review, requests)
        if not self._has_buttons():
            return typed() if self.page.request.attended else None
        from ..dialogs.approval import Review

        return self._open(Review(requests), typed, denials, note)

    def ask(self, form: Form) -> Answers | Future[Answers]:
        if self.abandoned:
            return None
        note = attention("The agent has a question", form.title)
        typed = partial(self._questions(note).ask, form)
        if not self._has_buttons():
            return typed() if self.page.request.attended else None
        from ..dialogs.form import Questionnaire

        return self._open(Questionnaire(form), typed, None, note)

    def _current_view(self) -> TurnView:
        """Commands send events too, from cells that hold no turn."""
        request = current_request(self._shell)
        if not self.awaited and request.id != self._view.page.request.id:
            self._view = TurnView(open_page(self._shell, SHEETS))
        return self._view

    def _has_buttons(self) -> bool:
        return self.awaited and self.page.request.attended and bool(self.page.request.cell)

    def _questions(self, note: Any) -> Questions:
        return Questions(lambda blocks: self.page.show_now(draw_blocks(blocks), **note), read_line)

    def _open(
        self, dialog: Dialog[Any], typed: Callable[[], Any], unanswered: Any, note: Any
    ) -> Future[Any]:
        slot = self.page.add_bundle(dialog.bundle)
        slot.transient = note
        self.page.flush()
        now = monotonic()
        self._pending.append(
            Pending(dialog, slot, typed, unanswered, now + PATIENCE, now + REMINDER)
        )
        return dialog.answer

    def _watch(self, pending: Pending, now: float) -> None:
        """Never go on waiting for buttons that nobody can see."""
        dialog = pending.dialog
        if dialog.refused or (now > pending.deadline and not dialog.seen):
            self._put_away(pending)
            dialog.settle(pending.typed())
        elif dialog.removed_at is not None:
            if now > dialog.removed_at + GRACE:
                self.abandoned = True
                dialog.settle(pending.unanswered)
        elif now > pending.next_reminder:
            pending.next_reminder = now + REMINDER
            self._view.page.signal(dsh_waiting=dialog.root.model_id)

    def _put_away_answered(self) -> None:
        for pending in list(self._pending):
            if pending.dialog.answer.done():
                self._put_away(pending)

    def _put_away(self, pending: Pending) -> None:
        self._pending.remove(pending)
        self._view.page.remove(pending.slot)
        self._view.page.signal(dsh_waiting="")
        pending.dialog.close()
