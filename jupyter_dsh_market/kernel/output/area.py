"""Writes the outputs of a running cell in batches, and redraws them in place."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ...display.html import Drawing
from ...system.secrets import masking_many
from ..request import current_request

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .runs import CellRun

Bundle = Mapping[str, Any]


@dataclass(eq=False)
class Output:
    """One output of a cell, which can be redrawn until it is final."""

    draw: Callable[[], Bundle]
    final: bool = False
    display_id: str = ""
    transient: dict[str, Any] = field(default_factory=dict)
    """Data that is sent with the next drawing, and is not saved in the notebook."""
    metadata: dict[str, Any] = field(default_factory=dict)


def open_output_area(shell: InteractiveShell, style_sheets: Sequence[str]) -> OutputArea:
    """Return the kind of output area that suits the front end of the running cell."""
    return (OutputArea if current_request(shell).can_update_displays else AppendOnlyOutputArea)(
        shell, style_sheets
    )


class OutputArea:
    """The outputs of a cell whose front end can update a display.

    Changes are collected and sent by `flush`. Jupyter cannot remove a single output, so we blank a
    temporary one and let the next output reuse its display id. That leaves no gap in the cell.
    """

    def __init__(self, shell: InteractiveShell, style_sheets: Sequence[str]) -> None:
        self.request = current_request(shell)
        self.style_sheets = style_sheets
        self.run: CellRun | None = None
        """If it is set, it keeps a copy of all that is sent."""
        self._publisher = shell.display_pub
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._changed: dict[Output, None] = {}
        self._output_with_styles: Output | None = None
        self._last_id = ""
        self._reusable_id = ""
        self._placeholder: Drawing | None = None

    def add(self, draw: Callable[[], Drawing], *, final: bool = False) -> Output:
        """Add an output that `draw` renders. Only the first one carries the style sheets."""
        style_sheets = () if self._output_with_styles else self.style_sheets
        output = self.add_bundle(masking_many()(lambda: draw().bundle(style_sheets)), final=final)
        self._output_with_styles = self._output_with_styles or output
        return output

    def add_bundle(self, draw: Callable[[], Bundle], *, final: bool = False) -> Output:
        output = Output(draw, final)
        self.change(output, final=final)
        return output

    def change(self, output: Output, *, final: bool = False) -> None:
        """Mark `output` to be drawn again at the next flush."""
        output.final = final
        self._changed[output] = None

    def remove(self, output: Output) -> None:
        self._changed.pop(output, None)
        if output is self._output_with_styles:
            self._output_with_styles = None
        if output.display_id:
            self._send({}, output.display_id, update=True)
            if output.display_id == self._last_id:
                self._reusable_id = output.display_id

    def show_now(self, drawing: Drawing, **transient: Any) -> None:
        """Show `drawing` without waiting for the next flush, as is needed before a question."""
        self.add(lambda: drawing, final=True).transient = transient
        self.flush()

    def show_placeholder(self, drawing: Drawing) -> None:
        """Show `drawing` at the end of the cell until the next output replaces it."""
        if self.request.accepts_input and drawing != self._placeholder:
            self._reusable_id = self._place(
                drawing.bundle(() if self._output_with_styles else self.style_sheets), {}
            )
            self._placeholder = drawing

    def flush(self) -> None:
        """Send the outputs that are new or have changed."""
        changed, self._changed = self._changed, {}
        for output in changed:
            transient, output.transient = output.transient, {}
            if output.display_id:
                self._send(output.draw(), output.display_id, True, transient, output.metadata)
            else:
                output.display_id = self._place(output.draw(), transient, output.metadata)

    def close(self) -> None:
        """Send what is left and clear the placeholder. Later outputs appear below it."""
        self.flush()
        if self._placeholder:
            self._send({}, self._reusable_id, update=True)
        self._last_id, self._reusable_id, self._placeholder = "", "", None

    def write(self, stream: str, text: str) -> None:
        """Pass on what the agent's code printed."""
        self._pass_on(partial(self._write, stream, text))

    def display(self, data: Bundle, **options: Any) -> None:
        """Pass on what the agent's code displayed."""
        self._pass_on(partial(self._publish, data, **options))

    def flush_streams(self) -> None:
        for stream in self._streams.values():
            stream.flush()

    def _write(self, stream: str, text: str) -> None:
        with self.run.sending_text(stream, text) if self.run else nullcontext():
            self._streams[stream].write(text)

    def _pass_on(self, send: Callable[[], object]) -> None:
        self.close()
        send()

    def _place(self, data: Bundle, transient: Bundle, metadata: Bundle | None = None) -> str:
        self._last_id = self._reusable_id or uuid4().hex
        self._send(data, self._last_id, bool(self._reusable_id), transient, metadata)
        self._reusable_id, self._placeholder = "", None
        return self._last_id

    def _send(
        self,
        data: Bundle,
        display_id: str,
        update: bool,
        transient: Bundle | None = None,
        metadata: Bundle | None = None,
    ) -> None:
        transient = {"display_id": display_id, **(transient or {})}
        self._publish(data, metadata=metadata, transient=transient, update=update)

    def _publish(self, data: Bundle, **options: Any) -> None:
        for stream in self._streams.values():
            if stream not in (sys.stdout, sys.stderr):  # The publisher flushes those two itself.
                stream.flush()
        with self.run.sending_display(data, options) if self.run else nullcontext():
            self._publisher.publish(dict(data), **options)


class AppendOnlyOutputArea(OutputArea):
    """The outputs of a cell whose front end may ignore display updates, such as a console.

    Each output is sent once, in order, when it is final. Until then its drafts are sent as updates
    to an empty output, which such a front end never shows.
    """

    def __init__(self, shell: InteractiveShell, style_sheets: Sequence[str]) -> None:
        super().__init__(shell, style_sheets)
        self._queue: deque[Output | Callable[[], object]] = deque()
        self._draft_id = ""

    def add_bundle(self, draw: Callable[[], Bundle], *, final: bool = False) -> Output:
        output = super().add_bundle(draw, final=final)
        self._queue.append(output)
        return output

    def remove(self, output: Output) -> None:
        super().remove(output)
        self._queue.remove(output)
        self._end_draft()

    def show_now(self, drawing: Drawing, **transient: Any) -> None:
        self.flush()
        self._publish(drawing.bundle(self.style_sheets), transient=transient)

    def show_placeholder(self, drawing: Drawing) -> None:
        pass

    def flush(self) -> None:
        changed, self._changed = self._changed, {}
        while self._queue:
            head = self._queue[0]
            if isinstance(head, Output) and not head.final:
                if head in changed and self.request.accepts_input:
                    self._draw_draft(head)
                return
            self._queue.popleft()
            self._end_draft()
            if isinstance(head, Output):
                self._publish(head.draw(), metadata=head.metadata)
            else:
                head()

    def _pass_on(self, send: Callable[[], object]) -> None:
        self._queue.append(send)
        self.flush()

    def _draw_draft(self, output: Output) -> None:
        self._draft_id = self._draft_id or self._place({}, {})
        self._send(output.draw(), self._draft_id, update=True)

    def _end_draft(self) -> None:
        if self._draft_id:
            self._send({}, self._draft_id, update=True)
            self._draft_id = ""
