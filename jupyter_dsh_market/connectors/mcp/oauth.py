"""Sends a server its stored token, and refreshes it. Logging in is left to `mcp login`."""

import asyncio

from mcp.client.oauth import OAuthApp, RegisteredClient, ServerSettings, StoreKey, UserAuth

from .config import Target
from .settings import McpSettings
from .tokens import read_value, swap_value


class _Store:
    """The library's own store is SQLite, whose locks cannot be relied on over NFS."""

    async def get(self, key: StoreKey, /) -> str | None:
        return read_value(str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await asyncio.to_thread(swap_value, str(key), expected, value, ttl)


def issuer_key(target: Target) -> str:
    """Holds the authorization server that a server's declared client was first used with."""
    return f"issuer/{target.server.oauth.get('client_id')}/{target.server.url}"


def user_auth(target: Target, settings: McpSettings) -> UserAuth:
    """Tokens are kept by the server's exact URL, and the library sends them nowhere else."""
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
        client_metadata_url=settings.client_metadata_url or None,
        server_settings={target.server.url: own},
    )
    return app.auth(target.server.url, user_id="local")
