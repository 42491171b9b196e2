"""HTTP: who may ask, and how much they may send. What a route does is in `api`."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.extension.handler import ExtensionHandlerMixin
from jupyter_server.utils import url_path_join
from tornado import web

from ..errors import DshError

if TYPE_CHECKING:
    from .app import MarketApp

Method = Callable[[Any], Awaitable[None]]
Guard = Callable[[Method], Method]

RESOURCE = "dsh"
READS: Guard = authorized("read")
WRITES: Guard = authorized("write")
BODY_LIMIT = 64 * 1024


@web.stream_request_body
class ApiHandler(ExtensionHandlerMixin, APIHandler):
    auth_resource = RESOURCE
    extensionapp: MarketApp
    _body = b""

    def data_received(self, chunk: bytes) -> None:
        # The excess is read and dropped: a client that is cut off would never see the reason.
        if len(self._body) <= BODY_LIMIT:
            self._body += chunk

    @web.authenticated
    @READS
    async def get(self) -> None:
        await self._respond()

    @web.authenticated
    @WRITES
    async def post(self) -> None:
        await self._respond()

    put = patch = delete = post

    async def _respond(self) -> None:
        status, text = await self.extensionapp.off_loop(self._answer)
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.finish(text)

    def _answer(self) -> tuple[int, str]:
        from ..api.responses import RequestError, refusal

        prefix = url_path_join(self.base_url, "dsh/api/")
        target = f"{self.request.path.removeprefix(prefix)}?{self.request.query}"
        try:
            if len(self._body) > BODY_LIMIT:
                raise RequestError(413, "The request's body is above the limit of 64 KiB.")
            router = self.extensionapp.router()
            answer = router.answer(str(self.request.method), target, self._parsed_body())
        except DshError as error:
            answer = refusal(error)
        return answer["status"], json.dumps(answer["body"], separators=(",", ":"), default=str)

    def _parsed_body(self) -> object:
        try:
            body = json.loads(self._body or "null")
            # JSON can spell NaN and half a surrogate pair, which no file of the store could hold.
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise DshError(f"The request's body is not JSON: {error}.") from error
        return body


class LoginHandler(ExtensionHandlerMixin, JupyterHandler):
    """Where an MCP server's login returns to, for a browser that cannot reach the kernel's host."""

    auth_resource = RESOURCE
    extensionapp: MarketApp

    @web.authenticated
    @WRITES
    async def get(self) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        if await self.extensionapp.off_loop(self._deliver):
            self.finish("Your notebook has the answer. You can close this tab.")
        else:
            self.set_status(404)
            self.finish("No login is waiting for this answer. Start it again from the notebook.")

    def _deliver(self) -> bool:
        from ..connectors.mcp.tokens import deliver_callback

        return deliver_callback(self.request.full_url())
