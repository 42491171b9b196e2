"""The base of the dialogs: widgets that wait for an answer while their cell runs."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from time import monotonic
from typing import Any, Generic, TypeVar

import ipywidgets as widgets

from ...display.html import blocks_html, framed
from ...display.report import Block
from .. import compat
from ..output.widgets import widget_bundle

T = TypeVar("T")

STAND_IN = "The turn stopped here to wait for an answer. If no buttons appear, run the cell again."

HANDLE_KEYS = """<style onload="
    const dialog = this.closest('.dsh-dialog');
    dialog?.setAttribute('tabindex', -1);
    dialog?.addEventListener('focusin', ({ target }) => target.dataset.lmSuppressShortcuts = true);
    dialog?.addEventListener('keydown', ({ key, isComposing, target }) => {
        if (key === 'Enter' && !isComposing && target.matches('input')) {
            dialog.querySelector('.dsh-submit')?.click();
        }
    }, true);
"></style>"""
"""Makes Enter submit a form, and stops the notebook from taking a key such as `x` for a shortcut.

It is a script because ipywidgets can do neither from Python, and our JupyterLab extension may not
be installed.
"""

_closed_comm_ids: deque[object] = deque(maxlen=1000)
"""The ids of the comms that we closed last. A late message for one of them needs no warning."""
logging.getLogger("Comm").addFilter(
    lambda log: not any(id in _closed_comm_ids for id in log.args or ())
)


class Dialog(Generic[T]):
    """A group of widgets that sets the future `answer`. A subclass calls `_set_content`."""

    root: Any

    def __init__(self) -> None:
        self.answer: Future[T] = Future()
        self.refused = False
        """Whether the front end closed the dialog's comm, as one without widgets does."""
        self.seen = False
        self.removed_at: float | None = None
        """When the dialog's last view left the page. It is None while there is a view."""
        self._widgets: list[Any] = []
        self._probes = self._make(widgets.Box, css="dsh-unseen")

    def bundle(self) -> dict[str, Any]:
        return widget_bundle(self.root, STAND_IN)

    def resolve(self, answer: T) -> None:
        with suppress(InvalidStateError):  # The user clicked twice, or after an interrupt.
            self.answer.set_result(answer)

    def close(self) -> None:
        for widget in reversed(self._widgets):
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                _closed_comm_ids.append(part.comm and part.comm.comm_id)
                part.close()

    def _after_sync(self, act: Callable[[], None]) -> None:
        """Call `act` once the kernel has the values that the fields show in the browser.

        A click can overtake a change that the front end is holding back. So we display an empty
        widget: when the front end has drawn it, it has had every acknowledgement, and has therefore
        sent every change.
        """
        done = False

        def drawn(_: int) -> None:
            nonlocal done
            if not done:  # The probe is drawn again if its cell is moved.
                done = True
                act()

        self._probes.children = [self._make(widgets.Box, on_view_count=drawn)]

    def _make(self, kind: Any, *arguments: Any, css: str = "", **traits: Any) -> Any:
        """Create a widget that is closed together with the dialog."""
        widget = compat.create_widget(kind, *arguments, classes=css.split(), **traits)
        compat.acknowledge_changes(widget)
        self._widgets.append(widget)
        return widget

    def _set_content(self, children: Sequence[Any]) -> None:
        head = framed("", ("report", "dialog")) + HANDLE_KEYS
        style = self._make(widgets.HTML, head, css="dsh-unseen")
        parts = [style, self._probes, *children]
        self.root = self._make(
            widgets.VBox, parts, css="dsh-dialog", on_view_count=self._count_views
        )
        self.root.comm.on_close(lambda _: setattr(self, "refused", True))

    def _count_views(self, count: int) -> None:
        self.seen = True
        self.removed_at = None if count > 0 else monotonic()

    def _text(self, blocks: Sequence[Block]) -> Any:
        return self._make(widgets.HTML, framed(blocks_html(blocks)))

    def _row(self, *children: Any) -> Any:
        return self._make(widgets.HBox, children, css="dsh-actions")

    def _button(self, label: str, act: Callable[[], None], style: str = "", css: str = "") -> Any:
        button = self._make(widgets.Button, description=label, button_style=style, css=css)
        button.on_click(lambda _: act())
        return button
