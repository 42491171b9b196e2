import socket

import pytest

from tests.agent.core.conftest import new_session, restart  # noqa: F401
from tests.support.network import Proxy, self_signed


@pytest.fixture
def proxy(monkeypatch):
    """A proxy. A client that goes around it fails before it asks a name server."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"{host} was not left to the proxy"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with Proxy() as running:
        yield running


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))
