"""Starts one MCP server when it is needed, stops it when idle, and retries it with back-off."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import DshError
from ...system.secrets import redact_json
from .config import Target
from .errors import (
    ConnectionLostError,
    LoginRequiredError,
    ServerError,
    SessionExpiredError,
    command_line,
)
from .records import Caller, Json, Listing, ServerState
from .settings import McpSettings
from .tool_cache import CachedServer, load_cached_server, save_cached_server
from .transport_state import ServerLog

if TYPE_CHECKING:
    from .connection import Connection

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30
LONGEST_WAIT = 2
"""A call waits out a pause up to this long, and fails at once during a longer one."""


async def load_library() -> None:
    """Import `mcp` on a thread, so that the loop goes on serving meanwhile."""
    await asyncio.to_thread(import_module, ".connection", __package__)


class Server:
    """One MCP server, which may or may not be running.

    Its coroutines run on the background loop.
    """

    def __init__(
        self,
        target: Target,
        settings: McpSettings,
        on_start: Callable[[], None],
        on_request: Callable[[], None],
    ) -> None:
        self.target, self._settings = target, settings
        self._on_start, self._on_request = on_start, on_request
        self.log = ServerLog(target.key)
        self.listing: Listing | None = None
        self.failure: ServerError | None = None
        self.was_slow = False
        self.is_dropped = False
        """It has left the loadout, so a call that waited for approval must not start it again."""
        self._connection: Connection | None = None
        self._starting: asyncio.Future[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._login: asyncio.Task[None] | None = None
        self._failures = 0
        self._retry_at = self._used_at = 0.0
        self.load_cached()

    @property
    def state(self) -> ServerState:
        if self._login and not self._login.done():
            return ServerState.LOGGING_IN
        if self._starting:
            return ServerState.STARTING
        if self.failure:
            return self.failure.state
        if self._connection:
            return ServerState.CONNECTED
        return ServerState.IDLE if self.listing else ServerState.NOT_STARTED

    @property
    def is_running(self) -> bool:
        return bool(self._tasks) or self.state == ServerState.LOGGING_IN

    def load_cached(self) -> None:
        """Load what any process has learned about the server, for example by logging in to it."""
        cached = load_cached_server(self.target.key)
        self.was_slow = cached.obstacle == "slow"
        if cached.listing:
            self.listing, self.failure = cached.listing, None
        elif cached.obstacle == "login" and not self.failure:
            self.failure = LoginRequiredError(self.target.name)

    def note_slowness(self) -> None:
        self.was_slow = True
        save_cached_server(self.target.key, CachedServer(obstacle="slow"))

    def start(self) -> asyncio.Future[None]:
        """Begin to connect. The future ends, without raising, when the attempt does."""
        if self._starting is None:
            starting = self._starting = asyncio.get_running_loop().create_future()
            task = asyncio.create_task(self._run(starting))
            task.add_done_callback(lambda _: self._finish_starting(starting))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            self._on_start()
        return self._starting

    async def connect(self) -> Connection:
        if self._connection and not (self._connection.transport.ending or self.is_dropped):
            return self._connection
        pause = 0 if self._starting else self._retry_at - time.monotonic()
        if pause > LONGEST_WAIT and self.failure:
            restart = command_line("restart", self.target.name)
            remedy = f"It is not tried again for {pause:.0f} s, unless you run {restart}."
            raise DshError(self.failure.cause, remedy)
        await asyncio.sleep(max(pause, 0))
        if self.is_dropped:
            raise ServerError(self.target.name, "has been disabled or changed")
        if self._connection is None or self._connection.transport.ending:
            await asyncio.shield(self.start())
        if self._connection is None:
            raise self.failure or ServerError(self.target.name, "was stopped while it started")
        return self._connection

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        """Send a request. It is sent again only if the server says that it did not execute it."""
        with suppress(SessionExpiredError):
            return await self._request(method, params, caller)
        return await self._request(method, params, caller)

    async def refresh_if_stale(self) -> None:
        """Bring the listing up to date if the server is running. It is not started for this."""
        if self._connection:
            await self._connection.refresh_if_stale()

    async def restart(self) -> None:
        await self.stop()
        self._failures, self._retry_at = 0, 0
        await asyncio.shield(self.start())

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def close(self) -> None:
        self._cancel_login()
        await self.stop()

    async def begin_login(
        self, redirect_uri: str = "", scopes: Sequence[str] = ()
    ) -> tuple[str, asyncio.Task[None]]:
        """Return the address to open, and the task that waits for the browser and then connects."""
        await load_library()
        from .oauth import Login

        async def complete() -> None:
            try:
                await login.wait()
            except ServerError as error:
                error.state = LoginRequiredError.state
                self.failure = error
            else:
                await self.restart()

        if earlier := self._cancel_login():
            await asyncio.wait([earlier])  # it has to release its port
        login = Login(self.target, self._settings)
        url = await login.begin(redirect_uri, scopes)
        self._login = asyncio.create_task(complete())
        return url, self._login

    async def finish_login(self, callback: str) -> None:
        await load_library()
        from .oauth import Login

        await Login(self.target, self._settings).finish(callback)
        self._cancel_login()
        await self.restart()

    async def log_out(self) -> None:
        await load_library()
        from .oauth import Login

        await self.close()
        await Login(self.target, self._settings).forget()
        self.listing = self.failure = None
        save_cached_server(self.target.key, CachedServer())

    def _cancel_login(self) -> asyncio.Task[None] | None:
        login, self._login = self._login, None
        if login:
            login.cancel()
        return login

    async def _request(self, method: str, params: Json, caller: Caller) -> Json:
        self._on_request()
        connection = await self.connect()
        try:
            result = await connection.request(method, params, caller)
        except SessionExpiredError:
            self._drop_connection(connection)
            raise
        except (ConnectionLostError, LoginRequiredError) as error:
            self._drop_connection(connection, error)
            raise
        finally:
            self._used_at = time.monotonic()
        self._failures = 0
        return result

    async def _run(self, starting: asyncio.Future[None]) -> None:
        connection = None
        try:
            await load_library()
            from .connection import Connection

            self._connection = None
            self.log.clear()
            connection = Connection(self.target, self._settings, self.log, self._save_listing)
            async with connection.opened():
                self._connection, self.failure = connection, None
                self._used_at = time.monotonic()
                self._finish_starting(starting)
                await self._serve(connection)
        except ServerError as error:
            if not starting.done() or connection is self._connection:
                self._fail(error)
        finally:
            if connection is self._connection:
                self._connection = None
            self.log.save()

    async def _serve(self, connection: Connection) -> None:
        """Wait until the connection breaks, or is dropped and its last call has returned."""
        transport, idle = connection.transport, self._settings.idle_timeout
        while not transport.ended.is_set():
            left = self._used_at + idle - time.monotonic()
            if idle and left <= 0 and not connection.is_busy:
                self._drop_connection(connection)
            with suppress(TimeoutError):
                await asyncio.wait_for(transport.ended.wait(), max(left, 1) if idle else None)
        if transport.ending:
            remedy = "It starts again when it is next called."
            error = ServerError(self.target.name, transport.ending, remedy, self.log.tail())
            self._drop_connection(connection, error)
        while connection.is_busy and not transport.ending:
            await asyncio.sleep(0.05)

    def _finish_starting(self, starting: asyncio.Future[None]) -> None:
        if not starting.done():
            self._starting = None
            starting.set_result(None)

    def _drop_connection(self, connection: Connection, error: ServerError | None = None) -> None:
        connection.transport.ended.set()
        if connection is self._connection:
            self._connection = None
            if error:
                self._fail(error)

    def _fail(self, error: ServerError) -> None:
        self.failure = error
        if isinstance(error, LoginRequiredError):
            if self.listing is None:
                save_cached_server(self.target.key, CachedServer(obstacle="login"))
            return
        pause = min(FIRST_PAUSE * 2 ** min(self._failures, 10), LONGEST_PAUSE)
        self._failures += 1
        self._retry_at = time.monotonic() + pause

    def _save_listing(self, listing: Listing) -> None:
        listing = Listing(**redact_json(vars(listing)))
        if listing != self.listing:
            self.listing = listing
            save_cached_server(self.target.key, CachedServer(listing))
