"""Sets up every HTTP client of ours with the user's proxy and certificates."""

from __future__ import annotations

import ipaddress
import os
import ssl
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from ..errors import DshError

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from httpx2 import Client as SyncClient

Client = TypeVar("Client", bound="AsyncClient | SyncClient")

BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
"""Company machines often name their certificates only here, where httpx does not look."""
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
_VARIABLES = (*BUNDLE_VARIABLES, *_PROXY_VARIABLES, "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_NEVER_PROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")


def network_variables() -> dict[str, str]:
    """Return the environment variables that decide how a connection is made."""
    names = (*_VARIABLES, *map(str.lower, _VARIABLES))
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def proxy_variables(url: str) -> list[str]:
    """Return the names of the variables that may send a request for `url` through a proxy."""
    relevant = () if is_local(url) else ("ALL_PROXY", f"{urlsplit(url).scheme.upper()}_PROXY")
    return [name for name in network_variables() if name.upper() in relevant]


def proxy_for(url: str) -> str | None:
    """Return the proxy that our HTTP clients use for `url`, for a library that has other rules."""
    from urllib.request import getproxies, proxy_bypass  # It is slow to import.

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_local(url) or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    # httpx always leaves it to a SOCKS proxy to look up a name.
    return proxy.replace("socks5://", "socks5h://") if "://" in proxy else f"http://{proxy}"


def is_local(url: str) -> bool:
    """Return whether `url` is on this machine, where a proxy could not reach it."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def ssl_context(bundle: str = "") -> ssl.SSLContext:
    """Return a context that trusts the system's certificates and those in the user's bundles."""
    return _load_certificates(bundle, *network_variables().items())


@lru_cache(maxsize=4)
def _load_certificates(bundle: str, *variables: tuple[str, str]) -> ssl.SSLContext:
    """Load the certificates. That is slow, so it is repeated only if the `variables` change."""
    import httpx2

    name = "SSL_CERT_FILE"
    try:
        context = httpx2.create_ssl_context()
        paths = {each: os.environ.get(each) for each in BUNDLE_VARIABLES} | {"ca_bundle": bundle}
        for name in paths:
            if not (path := paths[name]):
                continue
            if Path(path).is_dir():
                context.load_verify_locations(capath=path)
            elif Path(path).exists():  # A deleted environment often leaves its variable behind.
                context.load_verify_locations(path)
    except OSError as error:
        cause = f"The certificates that {name} names cannot be read: {error}"
        raise DshError(cause, f"Set {name} to a file of PEM certificates, or unset it.") from error
    return context


def http_client(kind: type[Client], url: str = "", bundle: str = "", **options: Any) -> Client:
    """Return a client of this `kind`. Give `url` if all of its requests go to that server.

    `bundle` is the path of further certificates to trust.
    """
    direct = dict.fromkeys(_NEVER_PROXIED)
    context = ssl_context(bundle)
    try:
        return kind(verify=context, trust_env=not is_local(url), mounts=direct, **options)
    except ValueError as error:
        if "proxy" not in str(error):
            raise
        names = " or ".join(
            name for name in network_variables() if name.upper() in _PROXY_VARIABLES
        )
        remedy = "Its address must start with http://, https://, socks5:// or socks5h://."
        # The library's message is left out, because it quotes an address that may hold a password.
        raise DshError(f"The proxy in {names} cannot be used.", remedy) from None
