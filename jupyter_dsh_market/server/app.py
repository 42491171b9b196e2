"""The server extension. The market itself is imported when it is first needed."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, TypeVar

from jupyter_server.extension.application import ExtensionApp

from ..config import load_config
from ..errors import DshError
from .handlers import ApiHandler, LoginHandler

if TYPE_CHECKING:
    from jupyter_server.serverapp import ServerApp

    from ..api.dispatch import Router

EVENT = "urn:jupyter-dsh-market:event"
Value = TypeVar("Value")


class MarketApp(ExtensionApp):
    """Serves the market to the browser, under `dsh/`."""

    name = "jupyter_dsh_market"
    handlers = [  # noqa: RUF012
        (r"/dsh/api/.*", ApiHandler),
        (r"/dsh/oauth/[^/]+/callback", LoginHandler),
    ]
    serverapp: ServerApp

    def initialize_settings(self) -> None:
        self._events = self.settings["event_logger"]
        self._events.register_event_schema(Path(__file__).with_name("event.yaml"))
        self.settings.setdefault("page_config_data", {})["dshMarket"] = True
        # A pool of our own, so that slow clones never hold up the server's other work.
        self._pool = ThreadPoolExecutor(32, "dsh")
        self._router: Router | None = None
        self._router_lock = Lock()
        self._stopped = Event()

    async def _start_jupyter_server_extension(self, serverapp: ServerApp) -> None:
        await self.off_loop(self._seed)

    async def stop_extension(self) -> None:
        self._stopped.set()
        if self._router:
            await self.off_loop(self._router.close)

    async def off_loop(self, work: Callable[[], Value]) -> Value:
        self._loop = asyncio.get_running_loop()
        return await self._loop.run_in_executor(self._pool, work)

    def router(self) -> Router:
        from ..api.dispatch import Router
        from ..market.api import Market

        with self._router_lock:
            self._router = self._router or Router(Market(self.serverapp.root_dir), self._emit)
            return self._router

    def _seed(self) -> None:
        try:
            config = load_config()
            if "MarketSettings" in config:
                from ..market.api import Market

                market = Market(self.serverapp.root_dir, config)
                market.seed(cancel=self._stopped)
                for fault in market.faults():
                    self.log.warning("%(message)s %(remedy)s", fault)
        except DshError as error:
            self.log.warning("The plugin market was not seeded: %s", error)

    def _emit(self, event: dict[str, Any]) -> None:
        if not self._stopped.is_set():
            emit = partial(self._events.emit, schema_id=EVENT, data=event)
            self._loop.call_soon_threadsafe(emit)
