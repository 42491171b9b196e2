"""`%dsh market`: the sidebar's view in a cell, answered by the kernel and not by the server."""

import atexit
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any
from weakref import WeakSet

from anywidget import AnyWidget
from IPython.display import display

from ...api.dispatch import Dispatcher
from ...commands.parser.context import Context
from ...market.api import Market
from .notebook_panel import answer_words

STATIC = Path(__file__).parents[2] / "static"

_widgets: WeakSet["MarketWidget"] = WeakSet()


class MarketWidget(AnyWidget):
    _esm = (STATIC / "market.js").read_text("utf-8")
    _css = (STATIC / "market.css").read_text("utf-8")

    def __init__(self, market: Market) -> None:
        super().__init__()
        self._dispatcher = _dispatcher(market)
        self.on_msg(self._received)
        _widgets.add(self)

    def __repr__(self) -> str:
        return (
            "The plugin market. It needs a running kernel, and anywidget where JupyterLab is "
            "installed. `%dsh list` gives plain text."
        )

    def _received(self, _: AnyWidget, request: dict[str, Any], buffers: list[bytes]) -> None:
        """On a thread, so that the user's cells never wait for the market."""
        Thread(target=self._reply, args=(request,), name="dsh-request", daemon=True).start()

    def _reply(self, request: dict[str, Any]) -> None:
        if "words" in request:
            answer = answer_words(request["words"])
        else:
            answer = self._dispatcher.dispatch(
                request["method"], request["target"], request.get("body")
            )
        self.send({"ticket": request["ticket"], "answer": answer})


def show_market(context: Context) -> None:
    display(MarketWidget(context.market))


@cache
def _dispatcher(market: Market) -> Dispatcher:
    """One for all of a kernel's widgets, however often their cells are run."""
    dispatcher = Dispatcher(market, _announce)
    atexit.register(dispatcher.close)
    return dispatcher


def _announce(event: dict[str, Any]) -> None:
    for widget in list(_widgets):
        widget.send({"event": event})
