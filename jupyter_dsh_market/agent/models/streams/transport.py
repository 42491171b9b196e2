"""The HTTP client for models. It turns whatever a server answers with into a valid event stream.

Servers answer a streaming request with status 200 and a JSON error, a whole completion or a login
page. The providers' libraries would read each of those as an empty stream.
"""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2
from pydantic_ai.exceptions import ModelAPIError

from .chunks import ChunkFixer, Json, ReportedError

_ENCODING_HEADERS = ("content-encoding", "content-length", "content-type")
_WITHOUT_ERROR_EVENTS = ("mistral", "google", "cohere")
"""The libraries of these providers do not know an event that holds an error."""


class ModelHttpClient(httpx2.AsyncClient):
    provider = ""
    """The provider whose library reads the responses."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if response.status_code != 200 or not options.get("stream"):
            return response
        headers = {k: v for k, v in response.headers.items() if k not in _ENCODING_HEADERS}
        return httpx2.Response(
            200,
            headers=headers | {"content-type": "text/event-stream"},
            stream=_EventStream(response, self.provider),
            request=request,
            extensions=response.extensions,
        )


class _EventStream(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, provider: str) -> None:
        self._response, self._provider = response, provider

    async def __aiter__(self) -> AsyncIterator[bytes]:
        lines = _as_events(_lines(self._response))
        if self._response.url.path.endswith("/chat/completions"):
            lines = ChunkFixer(keeps_content_lists=self._provider == "mistral").fix(lines)
        try:
            async for line in lines:
                yield f"{line}\n".encode()
        except ReportedError as error:
            if self._provider.startswith(_WITHOUT_ERROR_EVENTS):
                raise ModelAPIError("", str(error), body=error.fields, in_stream=True) from None
            # From an event, pydantic-ai works out which kind of error it is.
            data = json.dumps({"type": "error", "error": error.fields})
            yield f"event: error\ndata: {data}\n\n".encode()

    async def aclose(self) -> None:
        await self._response.aclose()


def error_in_body(text: str) -> Any:
    """Return the error in a body that has status 200, but is no reply."""
    document = _json_object(text)
    other = {"message": f"It sent this in place of a reply: {text[:400]}"}
    return document.get("error") or document or other


async def _lines(response: httpx2.Response) -> AsyncIterator[str]:
    """Split at newlines only. `aiter_lines` also splits at U+2028, which a reply may hold."""
    pending = bytearray()
    async for data in response.aiter_bytes():
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield (pending + end).decode("utf-8-sig", "replace").rstrip("\r")
            pending.clear()
        pending += rest
    yield pending.decode("utf-8-sig", "replace")


async def _as_events(lines: AsyncIterator[str]) -> AsyncIterator[str]:
    """Pass an event stream on, and make one event of a whole reply. All else is an error."""
    body: list[str] = []
    has_events = False
    async for line in lines:
        has_events |= line.startswith(("data:", "event:", "error:"))
        if has_events:
            yield line
        elif not line.startswith(":"):  # A comment keeps the connection open.
            body.append(line)
    if not has_events and (text := "\n".join(body).strip()):
        document = _json_object(text)
        if not (document.get("choices") or document.get("candidates")):
            raise ReportedError(error_in_body(text))
        yield f"data: {json.dumps(document)}\n"


def _json_object(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(document := json.loads(text), dict):
            return document
    return {}
