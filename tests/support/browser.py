"""A real Jupyter server on loopback, and a real Chromium to drive it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import until
from tests.support.repositories import write_tree
from tests.support.view import MarketView

DEADLINE = int(os.environ.get("DSH_TEST_DEADLINE", 90))
TOKEN = "a-token-for-tests"
APPS = {"server": "ServerApp", "lab": "LabApp", "notebook": "JupyterNotebookApp"}
MODULES = {"server": "jupyter_server", "lab": "jupyterlab", "notebook": "notebook"}
OFFLINE = [
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.news_url=",
]
NO_NEWS = {
    "@jupyterlab/apputils-extension/notification.jupyterlab-settings": {"fetchNews": "false"}
}
# The debugger reports an error whenever a kernel goes, and the rest only take time.
QUIET = {
    "labconfig/page_config.json": {
        "disabledExtensions": {"@jupyterlab/debugger-extension": True},
        "buildCheck": False,
    },
    "jupyter_server_config.json": {"LanguageServerManager": {"autodetect": False}},
}
CHROMIUM_PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def clean_environment(home):
    """For a server that outlives one test, and so cannot use that test's home."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ}
    return kept | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass
class Server:
    url: str
    """With its base URL, and a slash at the end."""
    folder: Path
    environment: dict
    pid: int = 0
    token: str = TOKEN

    def request(self, method, path, body=None, *, headers=None):
        """The status and the parsed answer. `headers` replaces the token."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"token {self.token}"} if headers is None else headers
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            response = urllib.request.urlopen(request, timeout=DEADLINE)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null")

    def api(self, method, path, body=None):
        """The answer of one of our routes, which must succeed."""
        status, answer = self.request(method, f"dsh/api/{path}", body)
        assert status < 300, answer
        return answer

    def terminal(self, *words):
        """What `jupyter dsh` prints as JSON, run as another process of the same user."""
        command = [Path(sys.executable).with_name("jupyter-dsh"), *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=self.environment))

    def reset(self):
        """Forget every source, install, option and trust."""
        for name in ("state.json", "secrets.json"):
            Path(self.environment["HOME"], ".dsh/market", name).unlink(missing_ok=True)


@contextmanager
def serve(app="lab", *arguments, folder=None, environment=None, settings=None):
    """Run `server`, `lab` or `notebook`, by default in this test's folder and environment."""
    folder, settings = folder or Path.cwd(), NO_NEWS | (settings or {})
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        own = {
            "JUPYTER_CONFIG_PATH": str(write_tree(Path(scratch, "config"), QUIET)),
            # With a buffered log, the server loses a SIGTERM that arrives while it writes a line.
            "PYTHONUNBUFFERED": "1",
            "JUPYTER_RUNTIME_DIR": f"{scratch}/runtime",
            "JUPYTERLAB_SETTINGS_DIR": str(write_tree(Path(scratch, "settings"), settings)),
        }
        command = [
            *(sys.executable, "-m", MODULES[app], "--no-browser", "--allow-root", "--ip=127.0.0.1"),
            *("--port=0", f"--IdentityProvider.token={TOKEN}"),
            *([] if app == "server" else [f"--{APPS[app]}.expose_app_in_browser=True", *OFFLINE]),
            *arguments,
        ]
        env = {**(environment or os.environ), **own}
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            url = until(lambda: _announced(process, scratch), DEADLINE)
            yield Server(url, folder, env, process.pid)
        finally:
            process.terminate()
            process.wait(DEADLINE)
            print(Path(log.name).read_text())


def _announced(process, scratch):
    """Its URL once it listens, which is a moment after it has written that down."""
    assert process.poll() is None, "the server ended"
    texts = [path.read_text() for path in Path(scratch).glob("runtime/jpserver-*.json")]
    with suppress(IndexError, ValueError, ConnectionRefusedError):
        info = json.loads(texts[0])
        socket.create_connection(("127.0.0.1", info["port"])).close()
        return info["url"]


@contextmanager
def chromium():
    """The Chromium on PATH, else Playwright's own. It can reach nothing but loopback."""
    expect.set_options(timeout=DEADLINE * 1000)
    path = next(filter(None, map(shutil.which, CHROMIUM_PROGRAMS)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


class Tab:
    """One browser tab on JupyterLab or Notebook. `errors` collects what its console reports."""

    def __init__(self, browser, server, **options):
        self.server = server
        # With no graphics card, drawing an animation takes time from the kernel and the server.
        defaults = {"viewport": {"width": 1400, "height": 900}, "reduced_motion": "reduce"}
        self.page = browser.new_page(**defaults | options)
        self.page.set_default_timeout(DEADLINE * 1000)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("console", self._heard)

    def _heard(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} ({message.location['url']})")

    def visit(self, path="lab"):
        self.page.goto(f"{self.server.url}{path}?token={self.server.token}")
        return self.wait_for_app()

    def wait_for_app(self):
        self.page.wait_for_function("() => window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => null)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
        return self

    def command(self, name, **arguments):
        """Start one of the application's commands, without waiting for it to end."""
        script = "([name, args]) => void jupyterapp.commands.execute(name, args)"
        self.page.evaluate(script, [name, arguments])

    def open_market(self):
        self.command("dsh:open-tab")
        return MarketView(self.page.locator("#dsh-market-tab"))

    def open_sidebar(self, command="dsh:search"):
        self.command(command)
        return MarketView(self.page.locator("#dsh-market"))

    def open_notebook(self, *sources, name="analysis.ipynb"):
        """Write a notebook of these code cells, open it in JupyterLab, and wait for its kernel."""
        write_notebook(self.server.folder / name, *sources)
        self.command("docmanager:open", path=name)
        self.wait_for_kernel(name)

    def wait_for_kernel(self, name="analysis.ipynb"):
        self.page.wait_for_function(
            """name => {
                const session = jupyterapp.shell.currentWidget?.sessionContext?.session;
                return session?.name === name && session.kernel?.status === 'idle';
            }""",
            arg=name,
        )

    def has_imported(self, module):
        """Whether the current notebook's kernel has begun to import `module`."""
        return self.page.evaluate(
            """async module => {
                const user_expressions = { found: `'${module}' in __import__('sys').modules` };
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const request = kernel.requestExecute({ code: '', silent: true, user_expressions });
                const { content } = await request.done;
                return content.user_expressions.found.data['text/plain'] === 'True';
            }""",
            module,
        )

    def cell(self, index):
        return self.page.locator(".jp-NotebookPanel:visible .jp-Cell").nth(index)

    def run(self, index):
        """Start a cell, and give the locator of its output."""
        self.page.evaluate(
            """index => {
                const panel = jupyterapp.shell.currentWidget;
                panel.content.deselectAll();
                panel.content.activeCellIndex = index;
                void jupyterapp.commands.execute('notebook:run-cell');
            }""",
            index,
        )
        return self.cell(index).locator(".jp-Cell-outputArea")


def write_notebook(path, *sources):
    from nbformat import v4, write

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [v4.new_code_cell(source) for source in sources]
    write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
