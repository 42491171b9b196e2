"""Widgets that wait for an answer while their cell runs. They are closed once they have it."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, Generic, TypeVar

import ipywidgets as widgets

from ...display.html import blocks_html, framed
from ...display.report import Block

T = TypeVar("T")

KEEP_KEYS_IN_DIALOG = """<style onload="
    const dialog = this.closest('.dsh-dialog');
    if (dialog) dialog.tabIndex = -1, dialog.dataset.lmSuppressShortcuts = true;
"></style>"""
"""Stops the notebook from taking keys typed in a dialog for its shortcuts, such as `x` for cut.

ipywidgets cannot set these attributes from Python, and our JupyterLab extension may be absent.
"""

_closed: deque[object] = deque(maxlen=1000)
"""The last comms that we closed. A page's message may cross the closing, which is no fault."""
logging.getLogger("Comm").addFilter(lambda log: not any(id in _closed for id in log.args or ()))


class Dialog(Generic[T]):
    root: Any

    def __init__(self) -> None:
        self.answer: Future[T] = Future()
        self.refused = False
        """A front end that has no widgets closes their comms as soon as they open."""
        self.seen = False
        self.removed_at: float | None = None
        """When its last view went, if none has come since."""
        self._widgets: list[Any] = []
        self._probes = self._make(widgets.Box, css="dsh-unseen")

    def bundle(self) -> dict[str, Any]:
        return {**self.root._repr_mimebundle_(), "text/plain": "Waiting for your answer…"}

    def settle(self, answer: T) -> None:
        with suppress(InvalidStateError):  # a second click, or one after an interrupt
            self.answer.set_result(answer)

    def close(self) -> None:
        for widget in reversed(self._widgets):
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                _closed.append(part.comm and part.comm.comm_id)
                part.close()

    def _when_current(self, act: Callable[[], None]) -> None:
        """Call `act` once the fields hold here what they show there.

        A click overtakes a change that the front end is holding back. By the time that it has
        drawn a new widget, it has heard every acknowledgement, and so has sent every change.
        """
        probe = self._make(widgets.Box, _view_count=0)

        def drawn(_: object) -> None:
            probe.unobserve(drawn, "_view_count")  # it is drawn again if its cell is moved
            act()

        probe.observe(drawn, "_view_count")
        self._probes.children = [probe]

    def _make(self, kind: Any, *arguments: Any, css: str = "", **traits: Any) -> Any:
        widget = kind(*arguments, _dom_classes=css.split(), **traits)
        widget.comm.on_msg(partial(_receive, widget, widget.comm.kernel))
        self._widgets.append(widget)
        return widget

    def _frame(self, children: Sequence[Any]) -> None:
        head = framed("", ("report", "dialog")) + KEEP_KEYS_IN_DIALOG
        style = self._make(widgets.HTML, head, css="dsh-unseen")
        parts = [style, self._probes, *children]
        self.root = self._make(widgets.VBox, parts, css="dsh-dialog", _view_count=0)
        self.root.observe(self._count_views, "_view_count")
        self.root.comm.on_close(lambda _: setattr(self, "refused", True))

    def _count_views(self, change: Any) -> None:
        self.seen = True
        self.removed_at = None if change.new > 0 else monotonic()

    def _text(self, blocks: Sequence[Block]) -> Any:
        return self._make(widgets.HTML, framed(blocks_html(blocks)))

    def _row(self, *children: Any) -> Any:
        return self._make(widgets.HBox, children, css="dsh-actions")

    def _button(self, label: str, act: Callable[[], None], style: str = "") -> Any:
        button = self._make(widgets.Button, description=label, button_style=style)
        button.on_click(lambda _: act())
        return button


def _receive(widget: Any, kernel: Any, message: dict[str, Any]) -> None:
    """Acknowledge each change, which ipykernel does not do while a cell awaits.

    A front end holds a widget's next change back until it hears `idle` for the last one. `busy`
    follows at once, since the cell is still running.
    """
    if message["content"]["data"].get("method") == "update":
        for status in ("idle", "busy"):
            kernel._publish_status(status, "shell", parent=message)
    widget._handle_msg(message)
