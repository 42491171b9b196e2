"""Sends the requests of libraries that cannot take our HTTP client through such a client anyway.

Every provider then has the same proxies, certificates and timeouts. These libraries are optional,
so each function imports its own.
"""

from collections.abc import AsyncIterator, Iterator
from importlib import import_module
from typing import Any

import httpx2
from pydantic_ai.exceptions import ModelAPIError

from .streams.transport import error_in_body


def older_httpx_client(http: httpx2.AsyncClient) -> Any:
    """Return a client of `httpx`, which Groq's and Cohere's libraries insist on."""
    httpx = import_module("httpx")

    class Body(httpx.AsyncByteStream):  # type: ignore[name-defined, misc]
        def __init__(self, response: httpx2.Response) -> None:
            self._response = response

        def __aiter__(self) -> AsyncIterator[bytes]:
            return self._response.aiter_raw()

        async def aclose(self) -> None:
            await self._response.aclose()

    async def relay(request: Any) -> Any:
        ours = http.build_request(
            request.method, str(request.url), headers=request.headers.raw, content=request.content
        )
        response = await http.send(ours, stream=True)
        return httpx.Response(
            response.status_code, headers=response.headers.raw, stream=Body(response)
        )

    return httpx.AsyncClient(transport=httpx.MockTransport(relay))


def aws_certificates() -> str:
    """Return the path in `AWS_CA_BUNDLE`, or in the profile's `ca_bundle`."""
    return import_module("botocore.session").Session().get_config_variable("ca_bundle") or ""


def relay_boto(client: Any, http: httpx2.Client) -> None:
    """Have a boto3 client send its signed requests through `http`."""
    response_class = import_module("botocore.awsrequest").AWSResponse

    def relay(request: Any, **_: object) -> Any:
        ours = httpx2.Request(
            request.method, request.url, headers=dict(request.headers), content=request.body
        )
        response = http.send(ours, stream=True)
        kind = response.headers.get("content-type", "")
        if request.url.endswith("stream") and response.is_success and "eventstream" not in kind:
            error = error_in_body(response.read().decode(errors="replace"))
            raise ModelAPIError("", "It sent no stream.", body=error, in_stream=True)
        return response_class(request.url, response.status_code, response.headers, _Body(response))

    client.meta.events.register("before-send", relay)


class _Body:
    """The part of a urllib3 response that botocore reads."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    def stream(self) -> Iterator[bytes]:
        return self._response.iter_bytes()

    def close(self) -> None:
        self._response.close()
