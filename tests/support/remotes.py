"""Places to fetch plugins from: git repositories, and a loopback server for git and for files."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from .repositories import commit, marketplace, skill


def notes(text="Take notes."):
    """The files of a plugin that holds only text."""
    return {"skills/write/SKILL.md": skill("write", "Write things down", text)}


def guard(command="./guard.sh"):
    """The files of a plugin with a hook."""
    handlers = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]
    return {"hooks/hooks.json": {"hooks": {"PreToolUse": handlers}}, "guard.sh": "#!/bin/sh\n"}


def catalog(name, *entries, **keys):
    """The files of a marketplace with these entries."""
    return {".claude-plugin/marketplace.json": {"name": name, "plugins": list(entries), **keys}}


class Upstream:
    """A marketplace in a git repository."""

    def __init__(self, root, name, plugins):
        self.root, self.url = root, root.as_uri()
        self.head = commit(root, marketplace(name, plugins))

    def change(self, plugin, files):
        return self.commit({f"plugins/{plugin}/{path}": text for path, text in files.items()})

    def commit(self, files):
        self.head = commit(self.root, files)
        return self.head


class Server(ThreadingHTTPServer):
    """Serves `files` by path, and the repositories under `root` by git's smart protocol."""

    def __init__(self, root, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.root, self.url = root, f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files, self.redirects, self.requests = {}, {}, []
        self.login = None
        self.stalls = False
        self.stalled, self.closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        path, _, query = unquote(self.path).partition("?")
        server.requests.append(path)
        login = server.login and f"Basic {base64.b64encode(server.login.encode()).decode()}"
        if server.stalls:
            server.stalled.set()
            server.closing.wait()
        elif login and self.headers["Authorization"] != login:
            self.reply(401, {"WWW-Authenticate": "Basic"})
        elif path in server.redirects:
            self.reply(302, {"Location": server.redirects[path]})
        elif path in server.files:
            self.reply(200, {}, server.files[path])
        else:
            self.git(path, query)

    do_POST = do_GET  # noqa: N815

    def git(self, path, query):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        ran = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        )
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), headers, body)

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
