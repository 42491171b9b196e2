"""Finds the MCP messages in what a server has written."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Container, Iterator
from contextlib import suppress

from mcp.types import JSONRPCMessage, jsonrpc_message_adapter

from ...system.processes import LINE_LIMIT

MOST_BRACES = 200
"""The search for a message in other text stops after trying this many opening braces."""
QUIET_SECONDS = 0.1
"""After this much silence, a line that has not ended is searched for a whole message."""

_JSON = json.JSONDecoder()
_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|method|params|result|error)"')


async def read_lines(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Yield each line, and each message whose newline does not come.

    Raises:
        ValueError: If a line is longer than `LINE_LIMIT`.
    """
    pending, is_searched = bytearray(), True
    while True:
        try:
            async with asyncio.timeout(None if is_searched else QUIET_SECONDS):
                data = await stream.read(2**16)
        except TimeoutError:
            if end := _end_of_messages(pending.decode(errors="surrogateescape")):
                yield bytes(pending[:end])
                del pending[:end]
            is_searched = True
            continue
        if not data:
            yield bytes(pending)
            return
        *ends, rest = data.split(b"\n")
        for line_end in ends:
            yield bytes(pending + line_end)
            pending.clear()
        pending += rest
        if len(pending) > LINE_LIMIT:
            raise ValueError("The line is too long.")
        is_searched = not pending


def _end_of_messages(text: str) -> int:
    """Return how many bytes of an unfinished line reach to the end of its last whole message."""
    end = position = 0
    for _ in range(MOST_BRACES):
        if (start := text.find("{", position)) < 0:
            break
        try:
            value, position = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            # A message that is still being written may quote another one.
            if _MESSAGE_START.match(text, start):
                break
            position = start + 1
        else:
            end = position if "jsonrpc" in value else end
    return len(text[:end].encode(errors="surrogateescape"))


def messages_in(line: str, sent: Container[str]) -> Iterator[JSONRPCMessage | str]:
    """Yield each message, and the other text around it.

    A server that prints without a newline puts that text on the line of its next message. It may
    also print a message that it received, so those in `sent` count as text.
    """
    with suppress(ValueError):
        whole = jsonrpc_message_adapter.validate_json(line, by_name=False)
        yield whole
        return
    unread = position = 0
    for _ in range(MOST_BRACES if '"jsonrpc"' in line else 0):
        if (start := line.find("{", position)) < 0:
            break
        position = start + 1
        try:
            value, position = _JSON.raw_decode(line, start)
            message = jsonrpc_message_adapter.validate_python(value, by_name=False)
        except (ValueError, RecursionError):
            continue
        if to_line(message) not in sent:
            yield from (line[unread:start], message)
            unread = position
    yield line[unread:]


def to_line(message: JSONRPCMessage) -> str:
    return message.model_dump_json(by_alias=True, exclude_unset=True)
