"""The two transports that carry one JSON message a frame: stdio and WebSocket.

The library has no WebSocket client, and its stdio client hides the exit status, sets no bound on
a message, and leaves the server running when the kernel is killed.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from ...system.orphan_watcher import kill_tree
from ..process import LINE_LIMIT, spawn
from .config import Target
from .wire import TOO_LARGE, Wire

Streams = tuple[Any, Any]


@asynccontextmanager
async def stdio(target: Target, wire: Wire) -> AsyncIterator[Streams]:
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

        logging = asyncio.create_task(_copy_stderr(child, wire))
        watching = asyncio.create_task(_end_orphans(child))
        try:
            async with _streams(_lines(child, logging, wire), send, wire) as streams:
                yield streams
        finally:
            logging.cancel()
            watching.cancel()


@asynccontextmanager
async def websocket(url: str, headers: Mapping[str, str], wire: Wire) -> AsyncIterator[Streams]:
    from websockets import ConnectionClosed, Subprotocol
    from websockets.asyncio.client import connect

    class Direct(connect):
        def process_redirect(self, exc: Exception) -> Exception:
            """Follow none: the headers are for this server alone."""
            return exc

    async with Direct(
        "ws" + url[4:] if url.startswith("http") else url,
        subprotocols=[Subprotocol("mcp")],
        additional_headers=headers,
        max_size=LINE_LIMIT,
        open_timeout=None,
        close_timeout=1,
    ) as socket:

        async def frames() -> AsyncIterator[bytes]:
            try:
                while True:
                    yield await socket.recv(decode=False)
            except ConnectionClosed as closed:
                too_large = closed.sent and closed.sent.code == 1009
                wire.end(TOO_LARGE if too_large else f"closed the connection ({closed})")

        async def send(text: str) -> None:
            with suppress(ConnectionClosed):  # the reader reports it
                await socket.send(text)

        async with _streams(frames(), send, wire) as streams:
            yield streams


async def _copy_stderr(child: asyncio.subprocess.Process, wire: Wire) -> None:
    assert child.stderr
    while data := await child.stderr.read(2**20):
        wire.log.write(data)
        await asyncio.sleep(0.005)  # a flood must not take the processor from the user's cells


async def _end_orphans(child: asyncio.subprocess.Process) -> None:
    """What a dead server started may hold its pipes open, and so hide that it has gone."""
    while child.returncode is None:
        await asyncio.sleep(0.5)
    kill_tree(child.pid)


async def _lines(
    child: asyncio.subprocess.Process, logging: asyncio.Task[None], wire: Wire
) -> AsyncIterator[bytes]:
    assert child.stdout
    try:
        while line := await child.stdout.readline():
            yield line
    except ValueError:
        wire.end(TOO_LARGE)
        return
    with suppress(TimeoutError):
        async with asyncio.timeout(2):
            await child.wait()
            await asyncio.shield(logging)
    match child.returncode:
        case None:
            wire.end("closed its stdout")
        case status if status < 0:
            wire.end(f"was killed by signal {-status}")
        case status:
            wire.end(f"exited with code {status}")


@asynccontextmanager
async def _streams(
    frames: AsyncIterator[bytes], send: Callable[[str], Awaitable[None]], wire: Wire
) -> AsyncIterator[Streams]:
    """The pair of streams that the library takes. A frame that is no message goes to the log."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
    outgoing, pending = anyio.create_memory_object_stream[SessionMessage](16)

    async def read() -> None:
        junk = count(1)
        with deliver, suppress(anyio.BrokenResourceError):
            async for frame in frames:
                text = frame.decode("utf-8-sig", "replace")
                try:
                    message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                except ValueError:
                    if text.strip():
                        wire.log.note(f"[not an MCP message] {text.strip()}")
                    if next(junk) % 100 == 0:  # buffered frames never yield to other servers
                        await asyncio.sleep(0.01)
                else:
                    await deliver.send(SessionMessage(message))

    async def write() -> None:
        async for each in pending:
            with suppress(OSError):  # the reader reports a server that has gone
                await send(each.message.model_dump_json(by_alias=True, exclude_unset=True))

    with incoming, outgoing, pending:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()
