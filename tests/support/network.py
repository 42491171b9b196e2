"""A company's network on loopback: a proxy, and a certificate that no system trusts."""

import re
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

HOST = "inside.invalid"
"""A name that only the proxy can reach."""


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks SOCKS5 and HTTP. It notes the `ports` it is asked for, and finds each on loopback."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.ports = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        if first.startswith(b"\x05"):
            client.sendall(b"\x05\x00")
            port, first = int.from_bytes(client.recv(300)[-2:]), b""
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        else:
            port = int(re.search(rb":(\d+)", first)[1])
        if first.startswith(b"CONNECT"):
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            first = b""
        self.server.ports.append(port)
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as upstream:
            other = {upstream: client, client: upstream}
            upstream.sendall(_without_host(first))
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(_without_host(data))


def _without_host(data):
    """Rewrites a plain request as if it had been made to loopback."""
    data = re.sub(rb"\A([A-Z]+ )http://[^/]+", rb"\1", data)
    return data.replace(f"Host: {HOST}".encode(), b"Host: 127.0.0.1")


def self_signed(folder):
    """Returns the context for a server, and the path of its certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    names = f"subjectAltName=IP:127.0.0.1,DNS:{HOST}"
    options = f"-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext {names}"
    command = ["openssl", "req", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)
