"""Finds the MCP messages in a line that a server has written."""

import json
from collections.abc import Container, Iterator
from contextlib import suppress

from mcp.types import JSONRPCMessage, jsonrpc_message_adapter

MOST_BRACES = 200
"""The search for a message in other text stops after trying this many opening braces."""

_JSON = json.JSONDecoder()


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
