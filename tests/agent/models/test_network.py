"""Proxies, certificates and base URLs. Every server and proxy here is the test's own."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.model import ScriptedModel


def connection_check():
    return next(
        each for each in execute(["doctor"], Context()).data if each["check"] == "connection"
    )


@pytest.fixture
def socks(model):
    """A SOCKS5 proxy that notes the `hosts` it is asked for, and connects each to the model."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\x05\x00")
            server.hosts.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(("127.0.0.1", model.port)) as upstream:
                other = {upstream: self.request, self.request: upstream}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.hosts, server.url = [], f"socks5://127.0.0.1:{server.server_address[1]}"
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_socks_proxy_carries_all_but_local_requests(model, socks, new_session, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", socks.url)
    model.script("direct", "proxied")
    assert (new_session().ask("hi").text, socks.hosts) == ("direct", [])

    monkeypatch.setenv("DSH_BASE_URL", "http://model.invalid/v1")
    assert (new_session().ask("hi").text, socks.hosts) == ("proxied", ["model.invalid"])
    assert (connection_check()["status"], len(socks.hosts)) == ("ok", 2)

    monkeypatch.setenv("ALL_PROXY", socks.url.replace("socks5://", "socks4://ann:hunter22@"))
    check = connection_check()
    assert (check["status"], check["detail"]) == ("error", "The proxy in ALL_PROXY cannot be used.")


def test_an_unknown_certificate_is_named_at_once_and_a_bundle_fixes_it(
    new_session, monkeypatch, tmp_path
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ScriptedModel(context) as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        session = new_session()
        with pytest.raises(DshError, match=r"(?s)self.signed certificate.*REQUESTS_CA_BUNDLE"):
            session.ask("hi")
        assert session.frontend.notices == []
        assert "certificate verify failed" in connection_check()["detail"]

        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        model.script("hello")
        assert session.ask("hi").text == "hello"


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_base_url_keeps_its_query(model, new_session, monkeypatch, ending):
    monkeypatch.setenv("DSH_BASE_URL", f"{model.url}{ending}?api-version=2026-01-01")
    model.script("hello")
    new_session().ask("hi")

    assert model.paths == ["/v1/chat/completions?api-version=2026-01-01"]
