"""Opens the transport that a server declares: stdio, HTTP, SSE or WebSocket.

Stdio and WebSocket are implemented here. The library has no WebSocket client, and its stdio client
hides the exit status, sets no limit on a message, and leaves the server running when the kernel is
killed.
"""

import asyncio
import json
import os
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from ...system.network import http_client, proxy_for, ssl_context
from ...system.orphan_watcher import kill_tree
from ...system.processes import LINE_LIMIT, run_process, shell_command, spawn
from .config import Target, register_headers
from .errors import ServerError
from .frames import messages_in, read_lines, to_line
from .oauth import user_auth
from .settings import McpSettings
from .transport_state import TOO_LARGE, TransportState

HELPER_SECONDS = 10
Streams = tuple[Any, Any]


@asynccontextmanager
async def open_transport(
    kind: str, target: Target, settings: McpSettings, transport: TransportState
) -> AsyncIterator[Streams]:
    url = target.server.url
    headers = {**target.server.headers, **await _helper_headers(target)}
    if kind in ("stdio", "ws"):
        opening = (
            stdio(target, transport) if kind == "stdio" else websocket(url, headers, transport)
        )
        async with opening as streams:
            yield streams
        return
    has_own = "authorization" in map(str.lower, headers) or httpx2.URL(url).userinfo
    client = _http_client(
        url, headers, None if has_own else user_auth(target, settings), transport, kind
    )
    if kind == "sse":
        async with sse_client(
            url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=LINE_LIMIT
        ) as streams:
            yield streams
        return
    async with (
        client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=LINE_LIMIT, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def _http_client(
    url: str,
    headers: Mapping[str, str],
    auth: httpx2.Auth | None,
    transport: TransportState,
    kind: str,
) -> httpx2.AsyncClient:
    async def inspect(response: httpx2.Response) -> None:
        is_post = response.request.method == "POST"
        if is_post or kind == "sse":
            transport.status = response.status_code if response.is_error else 0
        if (
            is_post
            and kind == "sse"
            and transport.status
            and not (auth and transport.status in (401, 403))
        ):
            transport.end(f"answered HTTP {transport.status}")  # the library only stops sending
        if is_post or (kind == "sse" and response.is_success):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _LimitedStream(response.stream, transport, is_answer=is_post)

    # Calls are timed by the connection, which knows of progress and of questions to the user.
    timeout = httpx2.Timeout(30, read=None)
    hooks: Any = {"response": [inspect]}
    return http_client(
        httpx2.AsyncClient, url, headers=headers, auth=auth, timeout=timeout, event_hooks=hooks
    )


class _LimitedStream(httpx2.AsyncByteStream):
    """Limits the size of a message, and reports the end of the SSE transport's event stream."""

    def __init__(
        self, stream: httpx2.AsyncByteStream, transport: TransportState, *, is_answer: bool
    ) -> None:
        self._stream, self._wire, self._is_answer = stream, transport, is_answer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._stream:
                size += len(chunk)
                if size > LINE_LIMIT:
                    self._wire.end(TOO_LARGE)
                    raise httpx2.ReadError(TOO_LARGE)
                if not self._is_answer and b"\n" in chunk:
                    size = len(chunk) - chunk.rindex(b"\n")
                yield chunk
        except httpx2.HTTPError:
            if self._is_answer:
                raise
        if not self._is_answer:
            self._wire.end("closed its event stream")

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _helper_headers(target: Target) -> dict[str, str]:
    """Run the `headersHelper`. It gets the secret variables that its own line names."""
    line = target.server.headers_helper
    if not line:
        return {}
    named = {
        name: os.environ[name] for name in re.findall(r"\$\{?(\w+)", line) if name in os.environ
    }
    about = {"CLAUDE_CODE_MCP_SERVER_NAME": target.server.name}
    about["CLAUDE_CODE_MCP_SERVER_URL"] = target.server.url
    is_plugin = target.origin.kind == "plugin"
    done = await run_process(
        shell_command(line),
        cwd=target.origin.root if is_plugin else target.loadout.project,
        env=named | target.environment() | about,
        timeout=HELPER_SECONDS,
    )
    remedy = "It has to print one JSON object of header names and values."
    if done.status:
        ending = f"took over {HELPER_SECONDS} s" if done.timed_out else f"exited with {done.status}"
        problem = f"has a headersHelper that {ending}: {done.stderr.strip()[-500:]}"
        raise ServerError(target.name, problem.rstrip(": "), remedy)
    try:
        headers = {name: value.strip() for name, value in json.loads(done.stdout).items()}
    except (ValueError, AttributeError):
        # What it printed is left out, since that may well be a bare token.
        raise ServerError(
            target.name, "has a headersHelper that printed no headers", remedy
        ) from None
    register_headers(headers)
    return headers


@asynccontextmanager
async def stdio(target: Target, transport: TransportState) -> AsyncIterator[Streams]:
    server, environment = target.server, target.environment()
    pipe = asyncio.subprocess.PIPE
    async with spawn(
        [server.command, *server.args], cwd=server.cwd, env=environment, stderr=pipe
    ) as child:
        assert child.stdin
        stdin = child.stdin

        async def send(text: str) -> None:
            stdin.write(text.encode() + b"\n")
            await stdin.drain()

        logging = asyncio.create_task(_copy_stderr(child, transport))
        watching = asyncio.create_task(_end_orphans(child))
        try:
            async with _streams(_lines(child, logging, transport), send, transport) as streams:
                yield streams
        finally:
            logging.cancel()
            watching.cancel()


@asynccontextmanager
async def websocket(
    url: str, headers: Mapping[str, str], transport: TransportState
) -> AsyncIterator[Streams]:
    from websockets import ConnectionClosed, Subprotocol
    from websockets.asyncio.client import connect

    class Direct(connect):
        def process_redirect(self, exc: Exception) -> Exception:
            """Follow no redirect, because the headers are meant for this server alone."""
            return exc

    async with Direct(
        "ws" + url[4:] if url.startswith("http") else url,
        subprotocols=[Subprotocol("mcp")],
        additional_headers=headers,
        max_size=LINE_LIMIT,
        open_timeout=None,
        close_timeout=1,
        proxy=proxy_for(re.sub(r"^ws", "http", url)),
        ssl=ssl_context() if url.startswith(("wss", "https")) else None,
    ) as socket:

        async def frames() -> AsyncIterator[bytes]:
            try:
                while True:
                    yield await socket.recv(decode=False)
            except ConnectionClosed as closed:
                too_large = closed.sent and closed.sent.code == 1009
                transport.end(TOO_LARGE if too_large else f"closed the connection ({closed})")

        async def send(text: str) -> None:
            with suppress(ConnectionClosed):  # the reader reports it
                await socket.send(text)

        async with _streams(frames(), send, transport) as streams:
            yield streams


async def _copy_stderr(child: asyncio.subprocess.Process, transport: TransportState) -> None:
    assert child.stderr
    while data := await child.stderr.read(2**20):
        transport.log.write(data)
        await asyncio.sleep(0.005)  # a flood must not take the processor from the user's cells


async def _end_orphans(child: asyncio.subprocess.Process) -> None:
    """Kill what a dead server started, which would hold its pipes open and hide its exit."""
    while child.returncode is None:
        await asyncio.sleep(0.5)
    kill_tree(child.pid)


async def _lines(
    child: asyncio.subprocess.Process, logging: asyncio.Task[None], transport: TransportState
) -> AsyncIterator[bytes]:
    assert child.stdout
    try:
        async for line in read_lines(child.stdout):
            yield line
    except ValueError:
        transport.end(TOO_LARGE)
        return
    with suppress(TimeoutError):
        async with asyncio.timeout(2):
            await child.wait()
            await asyncio.shield(logging)
    match child.returncode:
        case None:
            transport.end("closed its stdout")
        case status if status < 0:
            transport.end(f"was killed by signal {-status}")
        case status:
            transport.end(f"exited with code {status}")


@asynccontextmanager
async def _streams(
    frames: AsyncIterator[bytes], send: Callable[[str], Awaitable[None]], transport: TransportState
) -> AsyncIterator[Streams]:
    """Make the pair of streams that the library needs. A frame that is not MCP goes to the log."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
    outgoing, pending = anyio.create_memory_object_stream[SessionMessage](16)
    sent: deque[str] = deque(maxlen=16)

    async def read() -> None:
        junk = count(1)
        with deliver, suppress(anyio.BrokenResourceError):
            async for frame in frames:
                for found in messages_in(frame.decode("utf-8-sig", "replace"), sent):
                    if not isinstance(found, str):
                        await deliver.send(SessionMessage(found))
                        continue
                    if found.strip():
                        transport.log.note(f"[not an MCP message] {found.strip()}")
                    if next(junk) % 100 == 0:  # buffered frames never yield to other servers
                        await asyncio.sleep(0.01)

    async def write() -> None:
        async for each in pending:
            sent.append(to_line(each.message))
            with suppress(OSError):  # the reader reports a server that has gone
                await send(sent[-1])

    with incoming, outgoing, pending:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()
