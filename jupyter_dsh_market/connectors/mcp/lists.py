"""Reads a server's lists of tools, prompts and resources, page by page.

The library refuses a whole page over one invalid entry. Here such an entry is left out alone.
"""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError, types
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types.methods import validate_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from .records import Json
from .transport_state import ServerLog

MOST_LISTED = 5000
"""The most entries that are read from one list. This also stops a list with endless pages."""

Fetch = Callable[..., Awaitable[BaseModel]]

_KEYS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


class ListReader:
    """Reads the lists of one connection. `check_page` is middleware for that connection."""

    def __init__(self, log: ServerLog) -> None:
        self._log = log
        self.invalid_tools: dict[str, str] = {}
        """What is wrong with each tool that was left out."""
        self.fresh_until = math.inf
        """When the first page passes its `ttlMs`. Older servers give none, and announce changes."""

    def start_again(self) -> None:
        self.invalid_tools, self.fresh_until = {}, math.inf

    async def read(self, fetch: Fetch, key: str, *, may_restart: bool = True) -> list[Json]:
        """Return the entries of every page. Only a missing cursor ends a list, not an empty one."""
        entries: dict[str, Json] = {}  # Pages may overlap if the list changes meanwhile.
        cursors: set[str | None] = set()
        cursor = None
        for _ in range(MOST_LISTED):
            cursors.add(cursor)
            try:
                page = dump(await fetch(cursor=cursor))
            except MCPError as error:
                if cursor is None or error.code != types.INVALID_PARAMS:
                    raise
                if may_restart:
                    return await self.read(fetch, key, may_restart=False)
                self._log.note(f"[its list of {key} ends at a cursor that it refuses] {error}")
                break
            known = len(entries)
            entries |= {_identity(each): each for each in page[key]}
            cursor = page.get("nextCursor")
            # A cursor may repeat, but a list that repeats its entries too is going in a circle.
            if cursor is None or (cursor in cursors and len(entries) == known):
                break
            if len(entries) >= MOST_LISTED:
                self._log.note(f"[only the first {len(entries):,} of its {key} were read]")
                break
        return list(entries.values())

    async def check_page(self, message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
        page = await call_next(message)
        key = _KEYS.get(message.method)
        if key is None or not isinstance(page.get(key), list):
            return page
        if isinstance(ttl := page.get("ttlMs"), int | float):
            self.fresh_until = min(self.fresh_until, time.monotonic() + ttl / 1000)

        def fault(*entries: Any) -> str:
            version = message.context.protocol_version or "2025-11-25"
            try:
                validate_server_result(message.method, version, page | {key: list(entries)})
            except ValidationError as error:
                first = error.errors()[0]
                return f"{'.'.join(map(str, first['loc'][2:])) or 'entry'}: {first['msg']}"
            if key != "tools" or version not in MODERN_PROTOCOL_VERSIONS:
                return ""
            # The library drops such a tool too, but tells nobody.
            reasons = (find_invalid_x_mcp_header(each["inputSchema"]) for each in entries)
            return next(filter(None, reasons), "")

        entries = list(map(_with_object_schema, page[key])) if key == "tools" else page[key]
        if fault(*entries) and not fault():
            entries = [each for each in entries if self._is_valid(key, each, fault(each))]
        return page | {key: entries}

    def _is_valid(self, key: str, entry: object, fault: str) -> bool:
        if fault:
            name = str(entry.get("name") if isinstance(entry, dict) else entry)[:128]
            self._log.note(f"[{name} is left out of its {key}] {fault}")
            if key == "tools":
                self.invalid_tools[name] = fault
        return not fault


def _identity(entry: Json) -> str:
    """Return what a request names this entry by. Two resources may have the same name."""
    return str(entry.get("uri") or entry.get("uriTemplate") or entry["name"])


def _with_object_schema(tool: Any) -> Any:
    """Add the `type` that many servers leave out, as arguments can only be an object."""
    if not isinstance(tool, dict) or not isinstance(schema := tool.get("inputSchema") or {}, dict):
        return tool
    tool = tool | {"inputSchema": {"type": "object"} | schema}
    if isinstance(output := tool.get("outputSchema"), dict) and output.get("type") != "object":
        del tool["outputSchema"]  # Older versions of the protocol allow no other type.
    return tool


def dump(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
