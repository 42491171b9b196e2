"""Runs one connection to an MCP server, from its handshake to its end.

A single task enters and leaves the library's client, as its cancel scopes require. Any task may
send requests through it.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from mcp import Client, ConnectionClosedError, MCPError, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from pydantic import BaseModel

from ...version import __version__
from .config import Target
from .errors import ConnectionLostError, ServerError
from .library_errors import innermost, to_server_error
from .lists import ListReader, dump
from .records import Caller, Json, Listing
from .settings import McpSettings
from .transport_state import ServerLog, TransportState
from .transports import open_transport

OPTIONAL_LIST_SECONDS = 5
"""Prompts and resources get this long, so that a slow list of them never holds up the tools."""
RESUBSCRIBE_SECONDS = 30
"""The wait before subscribing again, after a proxy has cut the stream that announces changes."""

_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)
WORKING_FOLDER = "jupyter-dsh-market/cwd"
"""Tells a local server where the caller is, which need not be where the server runs."""
_UNKNOWN_EFFECT = "The call may have had its effect, so it was not repeated. "

log = logging.getLogger(__name__)
# With no handler, Python prints the library's tracebacks into whichever cell is running.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    def __init__(
        self,
        target: Target,
        settings: McpSettings,
        log: ServerLog,
        on_listing: Callable[[Listing], None],
    ) -> None:
        self._target, self._settings, self._on_listing = target, settings, on_listing
        self.transport = TransportState(log)
        self._client: Client
        self._lists = ListReader(log)
        self._changed = asyncio.Event()
        self._hears_changes = True
        """Whether the server's announcements can reach us. A subscription may fail or end."""
        self._callers: dict[asyncio.Timeout, Caller] = {}
        self._questions: set[asyncio.Future[Json]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._callers)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Connect and list what the server offers, and then follow changes to those lists."""
        limit = self._target.server.startup_timeout or self._settings.startup_timeout
        deadline = asyncio.timeout(limit)
        try:
            async with deadline, AsyncExitStack() as stack:
                self._client = await self._negotiate(stack)
                self._on_listing(await self._list())
                deadline.reschedule(None)
                for job in (self._follow_changes(), self._subscribe()):
                    stack.callback(asyncio.create_task(job).cancel)
                yield
        except Exception as error:
            if deadline.expired():
                self.transport.ending = f"did not answer within {limit:g} s of starting"
            raise to_server_error(error, self._target.name, self.transport) from error

    async def request(self, method: str, params: Json, caller: Caller) -> Json:
        """Send `tools/call`, `resources/read` or `prompts/get`. Cancelling tells the server."""
        name = self._target.name
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                self._callers[deadline] = caller
                try:
                    return dump(await self._send(method, params, deadline))
                finally:
                    del self._callers[deadline]
                    for question in () if self._callers else self._questions:
                        question.cancel()  # nobody is left to show it
        except TimeoutError:
            problem = f"did not answer within {self._timeout:g} s"
            remedy = f"{_UNKNOWN_EFFECT}If it needs longer, raise its `timeout`."
            kind = ServerError if await self._responds() else ConnectionLostError
            raise kind(name, problem, remedy, self.transport.log.tail()) from None
        except Exception as error:
            note = _UNKNOWN_EFFECT if method == "tools/call" else ""
            raise to_server_error(error, name, self.transport, note) from error

    @property
    def _timeout(self) -> float:
        return self._target.server.timeout or self._settings.tool_timeout

    async def _responds(self) -> bool:
        """Return whether the server still answers.

        It lists tools, as not every version has `ping`.
        """
        try:
            await asyncio.wait_for(self._client.list_tools(), min(self._timeout, 2))
        except Exception:
            return False
        return True

    def _send(self, method: str, params: Json, deadline: asyncio.Timeout) -> Awaitable[BaseModel]:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            if caller := self._callers.get(deadline):
                self._reset_deadline(deadline)
                if caller.progress:
                    caller.progress(message or "", min(progress / total, 1) if total else None)

        if method == "tools/call":
            local: Any = {WORKING_FOLDER: str(Path.cwd())} if self._target.server.command else None
            return self._client.call_tool(**params, progress_callback=on_progress, meta=local)
        if method == "prompts/get":
            return self._client.get_prompt(**params)
        return self._client.read_resource(**params)

    def _reset_deadline(self, deadline: asyncio.Timeout) -> None:
        """Restart a request's timeout. The timeout is paused while the user is being asked."""
        if not deadline.expired():
            now = asyncio.get_running_loop().time()
            deadline.reschedule(None if self._questions else now + self._timeout)

    async def _negotiate(self, stack: AsyncExitStack) -> Client:
        """Connect with a handshake that the server understands.

        Old servers crash on the newer `server/discover`, or ignore it, so only HTTP tries it first.
        """
        kind = self._target.server.transport
        try:
            return await stack.enter_async_context(self._new_client(kind, probe=kind == "http"))
        except Exception as group:
            error = innermost(group)
            if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError):
                raise
            if kind == "http" and self.transport.status not in (404, 405):
                raise
        # An HTTP server may be an SSE one that does not say so. Any other has refused the
        # handshake, and may speak only a version that has none.
        self.transport = TransportState(self.transport.log)
        client = self._new_client("sse" if kind == "http" else kind, probe=kind != "http")
        return await stack.enter_async_context(client)

    def _new_client(self, kind: str, *, probe: bool) -> Client:
        return Client(
            open_transport(kind, self._target, self._settings, self.transport),
            mode="auto" if probe else "legacy",
            client_info=types.Implementation(name="jupyter-dsh-market", version=__version__),
            elicitation_callback=self._on_question,
            message_handler=self._on_message,
            cache=None,
            middleware=[self._lists.check_page],
            # It would import jsonschema, only to throw away the result of a call that has run.
            validate_tool_results=False,
        )

    async def _list(self) -> Listing:
        client, offered = self._client, self._client.server_capabilities
        self._lists.start_again()
        is_bare = not (offered.prompts or offered.resources)  # it may have tools and not say so
        tools, prompts, resources, templates = await asyncio.gather(
            self._lists.read(client.list_tools, "tools")
            if offered.tools
            else self._optional_list(client.list_tools, "tools", is_bare),
            self._optional_list(client.list_prompts, "prompts", offered.prompts),
            self._optional_list(client.list_resources, "resources", offered.resources),
            self._optional_list(
                client.list_resource_templates, "resourceTemplates", offered.resources
            ),
        )
        return Listing(
            tools=tools,
            invalid_tools=self._lists.invalid_tools,
            prompts=prompts,
            resources=resources,
            templates=templates,
            has_resources=offered.resources is not None,
            instructions=client.instructions or "",
            protocol=client.protocol_version,
        )

    async def _optional_list(
        self, fetch: Callable[..., Any], key: str, offered: object
    ) -> list[Json]:
        try:
            async with asyncio.timeout(OPTIONAL_LIST_SECONDS):
                return await self._lists.read(fetch, key) if offered else []
        except ConnectionClosedError:
            raise
        except (MCPError, TimeoutError, ValueError) as error:
            if getattr(error, "code", None) != types.METHOD_NOT_FOUND:
                self.transport.log.note(f"[its {key} could not be listed] {error or 'timed out'}")
            return []

    async def refresh_if_stale(self) -> None:
        """List again if the lists have outlived their `ttlMs`, and changes are not announced."""
        tools = self._client.server_capabilities.tools
        is_announced = self._hears_changes and tools and tools.list_changed
        if time.monotonic() >= self._lists.fresh_until and not is_announced:
            await self._list_again(OPTIONAL_LIST_SECONDS)

    async def _list_again(self, seconds: float) -> None:
        try:
            self._on_listing(await asyncio.wait_for(self._list(), seconds))
        except Exception as error:  # keep the previous list
            self.transport.log.note(
                to_server_error(error, self._target.name, self.transport).summary
            )

    async def _follow_changes(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self._list_again(self._timeout)
            await asyncio.sleep(0.1)  # some servers announce a change whenever they are listed

    async def _subscribe(self) -> None:
        """Ask to be told of changes, which servers require from protocol version 2026-07-28 on."""
        try:
            while True:
                with suppress(SubscriptionLost):
                    async with self._client.listen(
                        tools_list_changed=True,
                        prompts_list_changed=True,
                        resources_list_changed=True,
                    ) as changes:
                        self._hears_changes = True
                        async for _ in changes:
                            self._changed.set()
                    break
                self._hears_changes = False
                await asyncio.sleep(RESUBSCRIBE_SECONDS)
                self._changed.set()
        except ListenNotSupportedError:  # An older server announces changes unasked.
            return
        except (MCPError, OAuthError, TimeoutError) as error:
            log.debug("%s will not announce changes: %s", self._target.name, error)
        self._hears_changes = False

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._changed.set()
        elif isinstance(message, types.LoggingMessageNotification):
            self.transport.log.note(f"[{message.params.level}] {message.params.data}")

    async def _on_question(self, context: object, params: BaseModel) -> types.ElicitResult:
        """Pass a server's question to the latest caller, as the protocol does not name the call."""
        elicit = next(
            (each.elicit for each in reversed(self._callers.values()) if each.elicit), None
        )
        if elicit is None:
            return types.ElicitResult(action="cancel")
        self._questions.add(question := asyncio.ensure_future(elicit(dump(params))))
        self._reset_deadlines()
        try:
            return types.ElicitResult.model_validate(await question)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return types.ElicitResult(action="cancel")  # only the question was cancelled
        finally:
            self._questions.discard(question)
            self._reset_deadlines()

    def _reset_deadlines(self) -> None:
        for deadline in self._callers:
            self._reset_deadline(deadline)
