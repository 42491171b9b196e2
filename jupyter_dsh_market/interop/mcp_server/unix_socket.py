"""Serves an engine over a Unix socket, in a folder that only this user can enter."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from ...errors import DshError
from ...system.processes import LINE_LIMIT
from . import relay
from .server import LoadoutServer

log = logging.getLogger(__name__)


@asynccontextmanager
async def listen(server: LoadoutServer, folder: Path) -> AsyncIterator[list[str]]:
    """Listen, and yield the command of a stdio server that relays to the socket.

    Every agent can run a stdio MCP server, while few can connect to a socket.
    """
    if sys.platform == "win32":
        raise DshError("Outside engines need Unix sockets.", "On Windows, run Jupyter in WSL.")
    clients: set[asyncio.Task[None]] = set()

    async def serve_client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        lines = _Lines(reader, writer)
        try:
            await server.serve(lines, lines)
        except* (OSError, ValueError) as errors:  # The client left, or sent too long a line.
            log.info("An engine's MCP connection ended: %s", errors.exceptions)
        finally:
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(serve_client(reader, writer))
        clients.add(task)
        task.add_done_callback(clients.discard)

    path = folder / "mcp"
    try:
        listener = await asyncio.start_unix_server(accept, path, limit=LINE_LIMIT)
    except OSError as error:
        raise DshError(f"{path} cannot be a socket: {error}.", "Shorten TMPDIR.") from error
    try:
        yield [sys.executable, "-I", "-S", relay.__file__, str(path)]
    finally:
        listener.close()
        for task in clients:
            task.cancel()


class _Lines:
    """Wraps a socket as the text file that the library's stdio transport expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()
