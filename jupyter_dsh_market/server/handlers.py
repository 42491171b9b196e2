"""The HTTP handlers check who is asking and how much they send. The routes are in `api`."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.extension.handler import ExtensionHandlerMixin
from jupyter_server.utils import url_path_join
from tornado import web

from ..errors import DshError

if TYPE_CHECKING:
    from ..api.dispatch import Dispatcher

Value = TypeVar("Value")
Method = Callable[[Any], Awaitable[None]]
Decorator = Callable[[Method], Method]

needs_read_permission: Decorator = authorized("read")
needs_write_permission: Decorator = authorized("write")
BODY_LIMIT = 64 * 1024


class MarketExtension(Protocol):
    """The part of the server extension that the handlers use."""

    def dispatcher(self) -> Dispatcher: ...

    async def run_in_thread(self, work: Callable[[], Value]) -> Value: ...


class MarketHandlerMixin(ExtensionHandlerMixin):
    """Names the resource that an authorizer sees, and gives access to the extension."""

    auth_resource = "dsh"

    @property
    def extension(self) -> MarketExtension:
        return cast(MarketExtension, self.extensionapp)


@web.stream_request_body
class ApiHandler(MarketHandlerMixin, APIHandler):
    """Serves every route under `dsh/api/`."""

    _body = b""

    def data_received(self, chunk: bytes) -> None:
        # We read and drop the excess, because a client that is cut off never sees the error.
        if len(self._body) <= BODY_LIMIT:
            self._body += chunk

    @web.authenticated
    @needs_read_permission
    async def get(self) -> None:
        await self._respond()

    @web.authenticated
    @needs_write_permission
    async def post(self) -> None:
        await self._respond()

    put = patch = delete = post

    async def _respond(self) -> None:
        status, text = await self.extension.run_in_thread(self._dispatch)
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.finish(text)

    def _dispatch(self) -> tuple[int, str]:
        from ..api.responses import RequestError, error_response

        prefix = url_path_join(self.base_url, "dsh/api/")
        target = f"{self.request.path.removeprefix(prefix)}?{self.request.query}"
        try:
            if len(self._body) > BODY_LIMIT:
                raise RequestError(413, "The request's body is above the limit of 64 KiB.")
            dispatcher = self.extension.dispatcher()
            response = dispatcher.dispatch(str(self.request.method), target, self._parsed_body())
        except DshError as error:
            response = error_response(error)
        return response["status"], json.dumps(response["body"], separators=(",", ":"), default=str)

    def _parsed_body(self) -> object:
        try:
            body = json.loads(self._body or "null")
            # The parser accepts NaN and lone surrogates, but the store could not save them.
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise DshError(f"The request's body is not JSON: {error}.") from error
        return body


class LoginHandler(MarketHandlerMixin, JupyterHandler):
    """Receives the OAuth redirect of an MCP login, since a browser may not reach the kernel."""

    @web.authenticated
    @needs_write_permission
    async def get(self) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        if await self.extension.run_in_thread(self._deliver):
            self.finish("Your notebook has the answer. You can close this tab.")
        else:
            self.set_status(404)
            self.finish("No login is waiting for this answer. Start it again from the notebook.")

    def _deliver(self) -> bool:
        from ..connectors.mcp.tokens import deliver_callback

        return deliver_callback(self.request.full_url())
