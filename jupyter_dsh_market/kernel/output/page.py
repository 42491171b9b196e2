"""The outputs of a running cell: drawn in batches, redrawn in place, and leaving no gaps."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ...display.html import Drawing
from ..request import current_request

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

Bundle = Mapping[str, Any]


@dataclass(eq=False)
class Slot:
    """An output that may change until it is settled."""

    draw: Callable[[], Bundle]
    settled: bool = False
    id: str = ""
    transient: dict[str, Any] = field(default_factory=dict)
    """Sent with its next drawing, and never saved."""


def open_page(shell: InteractiveShell, sheets: Sequence[str]) -> Page:
    return (Page if current_request(shell).redraws else Scroll)(shell, sheets)


class Page:
    """Jupyter cannot remove one output, so the next one takes the place of a temporary one."""

    def __init__(self, shell: InteractiveShell, sheets: Sequence[str]) -> None:
        self.request = current_request(shell)
        self.sheets = sheets
        self._publisher = shell.display_pub
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._changed: dict[Slot, None] = {}
        self._styled: Slot | None = None
        self._last = ""
        self._spare = ""
        self._placeholder: Drawing | None = None

    def add(self, draw: Callable[[], Drawing], *, settled: bool = False) -> Slot:
        """Only the first output carries the style sheets."""
        sheets = () if self._styled else self.sheets
        slot = self.add_bundle(lambda: draw().bundle(sheets), settled=settled)
        self._styled = self._styled or slot
        return slot

    def add_bundle(self, draw: Callable[[], Bundle], *, settled: bool = False) -> Slot:
        slot = Slot(draw, settled)
        self.change(slot, settled=settled)
        return slot

    def change(self, slot: Slot, *, settled: bool = False) -> None:
        slot.settled = settled
        self._changed[slot] = None

    def remove(self, slot: Slot) -> None:
        self._changed.pop(slot, None)
        if slot is self._styled:
            self._styled = None
        if slot.id:
            self._send({}, slot.id, update=True)
            if slot.id == self._last:
                self._spare = slot.id

    def show_now(self, drawing: Drawing, **transient: Any) -> None:
        """Show something that the user is about to be asked about."""
        self.add(lambda: drawing, settled=True).transient = transient
        self.flush()

    def placeholder(self, drawing: Drawing) -> None:
        """Show `drawing` at the end, until the next output comes."""
        if self.request.attended and drawing != self._placeholder:
            self._spare = self._place(drawing.bundle(() if self._styled else self.sheets), {})
            self._placeholder = drawing

    def signal(self, **transient: Any) -> None:
        """Tell every front end of this kernel something, and change no output."""
        self._send({}, uuid4().hex, update=True, **transient)

    def flush(self) -> None:
        changed, self._changed = self._changed, {}
        for slot in changed:
            transient, slot.transient = slot.transient, {}
            if slot.id:
                self._send(slot.draw(), slot.id, update=True, **transient)
            else:
                slot.id = self._place(slot.draw(), transient)

    def close(self) -> None:
        """Draw what is left. Whatever is shown next goes after it all."""
        self.flush()
        if self._placeholder:
            self._send({}, self._spare, update=True)
        self._last, self._spare, self._placeholder = "", "", None

    def write(self, stream: str, text: str) -> None:
        """Pass on what the agent's code printed."""
        self._pass_on(partial(self._streams[stream].write, text))

    def display(self, data: Bundle, **options: Any) -> None:
        """Pass on what the agent's code displayed."""
        self._pass_on(partial(self._publish, data, **options))

    def _pass_on(self, send: Callable[[], object]) -> None:
        self.close()
        send()

    def _place(self, data: Bundle, transient: Mapping[str, Any]) -> str:
        self._last = self._spare or uuid4().hex
        self._send(data, self._last, update=bool(self._spare), **transient)
        self._spare, self._placeholder = "", None
        return self._last

    def _send(self, data: Bundle, display_id: str, *, update: bool, **transient: Any) -> None:
        self._publish(data, transient={"display_id": display_id, **transient}, update=update)

    def _publish(self, data: Bundle, **options: Any) -> None:
        for stream in self._streams.values():
            if stream not in (sys.stdout, sys.stderr):  # the publisher waits for those
                stream.flush()
        self._publisher.publish(dict(data), **options)


class Scroll(Page):
    """For a front end that may ignore redrawing: each output is sent once, when it is settled.

    Until then it is offered as updates to an empty output, which such a front end never sees.
    """

    def __init__(self, shell: InteractiveShell, sheets: Sequence[str]) -> None:
        super().__init__(shell, sheets)
        self._queue: deque[Slot | Callable[[], object]] = deque()
        self._draft = ""

    def add_bundle(self, draw: Callable[[], Bundle], *, settled: bool = False) -> Slot:
        slot = super().add_bundle(draw, settled=settled)
        self._queue.append(slot)
        return slot

    def remove(self, slot: Slot) -> None:
        super().remove(slot)
        self._queue.remove(slot)
        self._end_draft()

    def show_now(self, drawing: Drawing, **transient: Any) -> None:
        self.flush()
        self._publish(drawing.bundle(self.sheets), transient=transient)

    def placeholder(self, drawing: Drawing) -> None:
        pass

    def flush(self) -> None:
        changed, self._changed = self._changed, {}
        while self._queue:
            head = self._queue[0]
            if isinstance(head, Slot) and not head.settled:
                if head in changed and self.request.attended:
                    self._draw_draft(head)
                return
            self._queue.popleft()
            self._end_draft()
            if isinstance(head, Slot):
                self._publish(head.draw())
            else:
                head()

    def _pass_on(self, send: Callable[[], object]) -> None:
        self._queue.append(send)
        self.flush()

    def _draw_draft(self, slot: Slot) -> None:
        self._draft = self._draft or self._place({}, {})
        self._send(slot.draw(), self._draft, update=True)

    def _end_draft(self) -> None:
        if self._draft:
            self._send({}, self._draft, update=True)
            self._draft = ""
