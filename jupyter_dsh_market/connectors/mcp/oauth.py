"""Logs in to MCP servers with OAuth, and sends and refreshes the stored tokens.

The browser's answer arrives in one of three ways: at a loopback port of ours, at a route of the
Jupyter server, or pasted by the user. The first two leave it in the token file, where the waiting
login finds it.
"""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial

import httpx2
from mcp.client.oauth import (
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from ...errors import DshError
from ...system.network import http_client
from .config import Target
from .errors import ServerError, command_line
from .settings import McpSettings
from .tokens import callback_key, deliver_callback, read_value, swap_value

log = logging.getLogger(__name__)
_SESSION = "local"
"""The library ties a login to a browser session. Here the token file's one owner stands for it."""


class _Store:
    """Keeps the library's tokens in our file. Its own store is SQLite, which is unsafe on NFS."""

    async def get(self, key: StoreKey, /) -> str | None:
        return read_value(str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await asyncio.to_thread(swap_value, str(key), expected, value, ttl)


def issuer_key(target: Target) -> str:
    """Return the key that holds the authorization server that a declared client first used."""
    return f"issuer/{target.server.oauth.get('client_id')}/{target.server.url}"


def user_auth(target: Target, settings: McpSettings) -> UserAuth:
    """Make the HTTP authentication for a server. Its tokens are sent only to its exact URL."""
    declared = target.server.oauth
    client = None
    if declared.get("client_id") and (issuer := read_value(issuer_key(target))):
        secret = declared.get("client_secret") or None
        client = RegisteredClient(
            issuer=issuer, client_id=declared["client_id"], client_secret=secret
        )
    scopes = declared.get("scopes")
    own = ServerSettings(
        client=client,
        resource=declared.get("resource") or None,
        scopes=scopes.split() if isinstance(scopes, str) else scopes,
        # A client that was registered by hand has one redirect address, whoever the issuer is.
        allow_fixed_redirect_uri=bool(declared.get("client_id") or declared.get("callback_port")),
    )
    app = OAuthApp(
        "jupyter-dsh-market",
        store=_Store(),
        http_client_factory=partial(http_client, httpx2.AsyncClient),
        client_metadata_url=settings.client_metadata_url or None,
        server_settings={target.server.url: own},
    )
    return app.auth(target.server.url, user_id="local")


class Login:
    """One run of `mcp login`."""

    def __init__(self, target: Target, settings: McpSettings) -> None:
        if target.server.transport not in ("http", "sse"):
            remedy = "Give it its credentials under `env` or `headers`."
            raise ServerError(target.name, "is not an HTTP server, so it has no login", remedy)
        self._target, self._settings = target, settings
        self._listener: asyncio.Server | None = None
        self._key = ""

    async def begin(self, redirect_uri: str = "", scopes: Sequence[str] = ()) -> str:
        """Start the login, and return the address for the user to open."""
        with self._reporting():
            if self._target.server.oauth.get("client_id"):
                await self._pin_issuer()
            try:
                request = await user_auth(self._target, self._settings).start_authorization(
                    self._challenge(scopes),
                    session_id=_SESSION,
                    redirect_uri=await self._redirect(redirect_uri),
                )
            except BaseException:
                self.close()
                raise
        self._key = callback_key(request.state)
        await asyncio.to_thread(swap_value, self._key, None, "", self._settings.login_timeout + 1)
        return request.url

    async def wait(self) -> None:
        """Wait for the browser, and store the tokens."""
        with closing(self), self._reporting():
            while (callback := read_value(self._key)) == "":
                await asyncio.sleep(0.1)
        if callback is None:
            problem = f"was not logged in to within {self._settings.login_timeout:g} s"
            raise ServerError(self._target.name, problem, self._again())
        await self.finish(callback)

    async def finish(self, callback: str) -> None:
        """Store the tokens, given the address that the browser ended on.

        Any process may call it.
        """
        with self._reporting():
            auth = user_auth(self._target, self._settings)
            await auth.finish_authorization(callback.strip(), session_id=_SESSION)
        await asyncio.to_thread(deliver_callback, callback.strip())

    async def forget(self) -> None:
        """Delete the tokens, and revoke them where the authorization server allows it."""
        with self._reporting():
            await user_auth(self._target, self._settings).delete_tokens()
        key = issuer_key(self._target)
        await asyncio.to_thread(swap_value, key, read_value(key), None)

    def close(self) -> None:
        if self._listener:
            self._listener.close()

    def _challenge(self, scopes: Sequence[str]) -> Challenge | None:
        params = {"error": "insufficient_scope", "scope": " ".join(scopes)}
        return Challenge(server_url=self._target.server.url, params=params) if scopes else None

    async def _pin_issuer(self) -> None:
        """Record the issuer on first use, so that the client's secret never goes to another."""
        key = issuer_key(self._target)
        if read_value(key) is None:
            found = await user_auth(self._target, self._settings).discover()
            await asyncio.to_thread(swap_value, key, None, found.authorization_server.issuer)

    async def _redirect(self, asked: str) -> str:
        declared = self._target.server.oauth
        is_fixed = declared.get("client_id") or declared.get("callback_port")
        if not is_fixed and (uri := asked or self._settings.redirect_uri):
            return uri
        port = int(declared.get("callback_port") or 0)
        try:
            self._listener = await asyncio.start_server(_answer_browser, "127.0.0.1", port)
            port = self._listener.sockets[0].getsockname()[1]
        except OSError as error:  # the user can still paste the address
            log.warning("The login cannot listen on port %s: %s", port, error)
        if is_fixed:
            return f"http://localhost:{port}/callback"
        return f"http://127.0.0.1:{port}/{{issuer_hash}}/callback"

    def _again(self) -> str:
        return f"Start again with {command_line('login', self._target.name)}."

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except PreRegistrationRequiredError as error:
            raise ServerError(
                self._target.name,
                f"only takes clients that were registered with {error.issuer} beforehand",
                "Register one for http://localhost:PORT/callback, and declare its `clientId` "
                "and `callbackPort` under the server's `oauth`.",
            ) from error
        except (OAuthError, DshError, ValueError) as error:
            if isinstance(error.__cause__, DshError):  # the token file, which the library hides
                raise error.__cause__ from None
            problem = f"could not be logged in to: {error}"
            raise ServerError(self._target.name, problem, self._again()) from error


async def _answer_browser(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError, EOFError, LookupError, asyncio.LimitOverrunError):
        head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 10)
        path = head.decode("latin-1").split(" ")[1]
        if await asyncio.to_thread(deliver_callback, f"http://127.0.0.1{path}"):
            status, text = "200 OK", "You can close this tab and go back to Jupyter."
        else:
            status, text = "404 Not Found", "No login is waiting for this answer."
        writer.write(f"HTTP/1.0 {status}\r\nContent-Type: text/plain\r\n\r\n{text}".encode())
        await writer.drain()
