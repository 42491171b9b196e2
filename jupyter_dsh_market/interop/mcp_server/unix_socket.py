"""Serves a child of ours over a socket in a folder that only this user can enter."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from ...errors import DshError
from ...system.processes import LINE_LIMIT
from . import relay
from .server import LoadoutServer


@asynccontextmanager
async def listen(server: LoadoutServer, folder: Path) -> AsyncIterator[list[str]]:
    """Gives the command of a stdio MCP server that leads here. Every agent can run one of those."""
    if sys.platform == "win32":
        raise DshError("Outside engines need Unix sockets.", "On Windows, run Jupyter in WSL.")
    clients: set[asyncio.Task[None]] = set()

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        lines = _Lines(reader, writer)
        try:
            await server.serve(lines, lines)
        except* (OSError, ValueError):  # it has gone, or has sent more than the limit
            pass
        finally:
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(attend(reader, writer))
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
    """A socket, as the text files that the library's stdio transport takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()
