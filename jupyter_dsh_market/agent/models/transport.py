"""The HTTP client for models. It turns whatever a server answers with into a valid event stream.

Servers answer a streaming request with status 200 and a JSON error, a whole completion or a login
page. The providers' libraries would read each of those as an empty stream.
"""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2

from .streams.chunks import ChunkFixer, error_event

_ENCODING_HEADERS = ("content-encoding", "content-length", "content-type")


class ModelHttpClient(httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if response.status_code != 200 or not options.get("stream"):
            return response
        headers = {k: v for k, v in response.headers.items() if k not in _ENCODING_HEADERS}
        return httpx2.Response(
            200,
            headers=headers | {"content-type": "text/event-stream"},
            stream=_EventStream(response),
            request=request,
            extensions=response.extensions,
        )


class _EventStream(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        is_chat = self._response.url.path.endswith("/chat/completions")
        lines = _as_events(_lines(self._response), is_chat)
        async for line in ChunkFixer().fix(lines) if is_chat else lines:
            yield f"{line}\n".encode()

    async def aclose(self) -> None:
        await self._response.aclose()


async def _lines(response: httpx2.Response) -> AsyncIterator[str]:
    """Splits at newlines only. `aiter_lines` also splits at U+2028, which a reply may hold."""
    pending = bytearray()
    async for data in response.aiter_bytes():
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield (pending + end).decode("utf-8-sig", "replace").rstrip("\r")
            pending.clear()
        pending += rest
    yield pending.decode("utf-8-sig", "replace")


async def _as_events(lines: AsyncIterator[str], is_chat: bool) -> AsyncIterator[str]:
    """Passes an event stream on, and makes one event of any other body."""
    body: list[str] = []
    has_events = False
    async for line in lines:
        has_events |= line.startswith(("data:", "event:", "error:"))
        if has_events:
            yield line
        elif not line.startswith(":"):  # A comment keeps the connection open.
            body.append(line)
    if not has_events and (text := "\n".join(body).strip()):
        document = None
        with suppress(ValueError):
            document = json.loads(text)
        if not isinstance(document, dict):
            document = {"message": f"It sent this in place of a reply: {text[:400]}"}
        if is_chat and document.get("choices"):
            yield f"data: {json.dumps(document)}"
        else:
            for line in error_event(document.get("error") or document):
                yield line
