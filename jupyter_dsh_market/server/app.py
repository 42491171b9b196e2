"""The server extension. It imports the market on first use, so that the server starts quickly."""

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

    from ..api.dispatch import Dispatcher

MAX_THREADS = 32
EVENT_SCHEMA = "urn:jupyter-dsh-market:event"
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
        self._thread_slots = asyncio.Semaphore(MAX_THREADS)
        self._dispatcher: Dispatcher | None = None
        self._dispatcher_lock = Lock()
        self._stopped = Event()

    async def _start_jupyter_server_extension(self, serverapp: ServerApp) -> None:
        await self.run_in_thread(self._seed)

    async def stop_extension(self) -> None:
        self._stopped.set()
        if self._dispatcher:
            await self.run_in_thread(self._dispatcher.close)

    async def run_in_thread(self, work: Callable[[], Value]) -> Value:
        """Run `work` on a thread that ends with it.

        A slow clone would hold up the server's shared pool, and a pool of our own would keep idle
        threads until the server stops.
        """
        self._loop = asyncio.get_running_loop()
        async with self._thread_slots:
            executor = ThreadPoolExecutor(1, "dsh-request")
            result = self._loop.run_in_executor(executor, work)
            executor.shutdown(wait=False)
            return await result

    def dispatcher(self) -> Dispatcher:
        from ..api.dispatch import Dispatcher
        from ..market.api import Market

        with self._dispatcher_lock:
            if self._dispatcher is None:
                root = Path(self.serverapp.root_dir)
                self._dispatcher = Dispatcher(Market(root), self._emit, root)
            return self._dispatcher

    def _seed(self) -> None:
        """Add the sources and plugins that the administrator has configured."""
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
            emit = partial(self._events.emit, schema_id=EVENT_SCHEMA, data=event)
            self._loop.call_soon_threadsafe(emit)
