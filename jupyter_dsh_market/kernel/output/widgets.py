"""Displays a widget so that the saved notebook shows a sentence in its place, and not an error."""

from typing import Any

from ...display.html import draw_blocks
from ...display.report import Text
from ..notebook.channel import open_page

WIDGET = "application/vnd.jupyter.widget-view+json"
LIVE_WIDGET = "application/vnd.jupyter-dsh-market.live-widget+json"
"""Our extension shows this as a widget while the kernel has it, and as the text otherwise.

It is rendered by `labextension/src/lab/turns/widgets.ts`. Other viewers use the output's HTML.
"""


def widget_bundle(widget: Any, stand_in: str) -> dict[str, Any]:
    """Return the data that displays `widget`. `stand_in` is shown where the widget cannot be."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    text = draw_blocks([Text(stand_in, "muted")]).bundle()
    return {LIVE_WIDGET if open_page() else WIDGET: view, **text}
