"""The widget of `%dsh market`, which shows the sidebar's view in a cell."""

import atexit
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any
from weakref import WeakSet

from anywidget import AnyWidget
from IPython.core.getipython import get_ipython
from IPython.display import display

from ...api.dispatch import Dispatcher
from ...market.api import Market
from ..output.widgets import widget_bundle
from .notebook_panel import output_restorer, run_command

STATIC = Path(__file__).parents[2] / "static"
STAND_IN = (
    "Run this cell to open the plugin market. It needs anywidget where JupyterLab is installed. "
    "`%dsh list` gives plain text."
)

_widgets: WeakSet["MarketWidget"] = WeakSet()


class MarketWidget(AnyWidget):
    """The market view, with its requests answered by the kernel instead of the server."""

    _esm = (STATIC / "market.js").read_text("utf-8")
    _css = (STATIC / "market.css").read_text("utf-8")

    def __init__(self, market: Market) -> None:
        super().__init__()
        self._dispatcher = _dispatcher(market)
        self.on_msg(self._received)
        _widgets.add(self)

    def _received(self, _: AnyWidget, request: dict[str, Any], buffers: list[bytes]) -> None:
        """Answer on a thread, so that the user's cells never wait for the market."""
        output_restorer(get_ipython())()
        Thread(target=self._reply, args=(request, buffers), name="dsh-request", daemon=True).start()

    def _reply(self, request: dict[str, Any], buffers: list[bytes]) -> None:
        if "words" in request:
            answer = run_command(request["words"], buffers)
        else:
            answer = self._dispatcher.dispatch(
                request["method"], request["target"], request.get("body")
            )
        self.send({"ticket": request["ticket"], "answer": answer})


def show_market(market: Market) -> None:
    display(widget_bundle(MarketWidget(market), STAND_IN), raw=True)


@cache
def _dispatcher(market: Market) -> Dispatcher:
    """Return the dispatcher that all of this kernel's market widgets share."""
    dispatcher = Dispatcher(market, _announce)
    atexit.register(dispatcher.close)

    def cell_ended(_: object) -> None:
        if dispatcher.is_watched:  # The Notebook page shows what a cell may have changed.
            _announce({"kind": "cell"})

    shell: Any = get_ipython()
    shell.events.register("post_run_cell", cell_ended)
    return dispatcher


def _announce(event: dict[str, Any]) -> None:
    for widget in list(_widgets):
        widget.send({"event": event})
