"""Opens the transport that a server declares, with its headers and credentials."""

import json
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from ..process import LINE_LIMIT, run_process, shell_command
from .config import Target, register_headers
from .errors import ServerError
from .frames import Streams, stdio, websocket
from .oauth import user_auth
from .settings import McpSettings
from .wire import TOO_LARGE, Wire

HELPER_SECONDS = 10


@asynccontextmanager
async def open_transport(
    kind: str, target: Target, settings: McpSettings, wire: Wire
) -> AsyncIterator[Streams]:
    url = target.server.url
    headers = {**target.server.headers, **await _helper_headers(target)}
    if kind in ("stdio", "ws"):
        transport = stdio(target, wire) if kind == "stdio" else websocket(url, headers, wire)
        async with transport as streams:
            yield streams
        return
    has_own = "authorization" in map(str.lower, headers) or httpx2.URL(url).userinfo
    client = _http_client(headers, None if has_own else user_auth(target, settings), wire, kind)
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
    headers: Mapping[str, str], auth: httpx2.Auth | None, wire: Wire, kind: str
) -> httpx2.AsyncClient:
    async def inspect(response: httpx2.Response) -> None:
        is_post = response.request.method == "POST"
        if is_post or kind == "sse":
            wire.status = response.status_code if response.is_error else 0
        if is_post and kind == "sse" and wire.status and not (auth and wire.status in (401, 403)):
            wire.end(f"answered HTTP {wire.status}")  # the library only stops sending
        if is_post or (kind == "sse" and response.is_success):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Watched(response.stream, wire, is_answer=is_post)

    # Calls are timed by the connection, which knows of progress and of questions to the user.
    timeout = httpx2.Timeout(30, read=None)
    hooks: Any = {"response": [inspect]}
    return httpx2.AsyncClient(headers=headers, auth=auth, timeout=timeout, event_hooks=hooks)


class _Watched(httpx2.AsyncByteStream):
    """Bounds the size of a message, and tells when the one stream of the SSE transport ends."""

    def __init__(self, stream: httpx2.AsyncByteStream, wire: Wire, *, is_answer: bool) -> None:
        self._stream, self._wire, self._is_answer = stream, wire, is_answer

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
