"""Two users on a real JupyterHub, set up with the files that docs/jupyterhub.md shows."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.docs.pages import ROOT, examples
from tests.support.browser import DEADLINE, OFFLINE, QUIET, TOKEN, Server, Tab
from tests.support.processes import until, until_gone
from tests.support.repositories import write_tree
from tests.support.shop import open_shop

ON_LOOPBACK = """
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = {urls!r}
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allowed_users = {{"user1", "user2"}}
c.JupyterHub.services = [{{"name": "test", "api_token": {token!r}}}]
c.JupyterHub.load_roles = [
    {{"name": "test", "services": ["test"], "scopes": ["servers", "access:servers"]}}
]
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {folder!r} + "/{{username}}"
c.Spawner.args = ["--allow-root", "--LabApp.expose_app_in_browser=True", *{offline!r}]
c.Spawner.http_timeout = 120
c.Spawner.environment.update({{"JUPYTER_CONFIG_PATH": {folder!r} + "/etc", "PATH": {path!r}}})
"""


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"http://127.0.0.1:{taken.getsockname()[1]}/"


def status(server, path):
    with suppress(OSError, ValueError):  # It is not listening yet, or its page says to wait.
        return server.request("GET", path)[0]


@pytest.fixture
def hub(tmp_path):
    policy, settings = examples("jupyterhub.md#set-up")
    open_shop(tmp_path / "data/plugins.git")
    programs = [Path(sys.executable).parent, ROOT / "tests/node/node_modules/.bin"]
    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    urls = [free_url() for _ in range(3)]
    own = ON_LOOPBACK.format(
        urls=urls, token=TOKEN, folder=str(tmp_path), path=path, offline=OFFLINE
    )
    files = {
        "etc/jupyter_dsh_config.py": policy.replace("https://git.example.org", tmp_path.as_uri()),
        "jupyterhub_config.py": settings + own,
    }
    write_tree(tmp_path, {f"etc/{name}": text for name, text in QUIET.items()} | files)
    environment = os.environ | {"PATH": path}
    process = subprocess.Popen([sys.executable, "-m", "jupyterhub"], cwd=tmp_path, env=environment)
    try:
        server = Server(urls[0], tmp_path, environment)
        until(lambda: status(server, "hub/api/") == 200, DEADLINE)
        yield server
    finally:
        # The hub stops only its own child, which for the proxy can be a launcher of Node.
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        process.wait(DEADLINE)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        until_gone(descendants)


def test_each_user_gets_the_seeded_source_and_keeps_their_own_installs(browser, hub):
    def installed(user):
        return [plugin["name"] for plugin in user.api("GET", "plugins?installed=true")]

    first, second = (replace(hub, url=f"{hub.url}user/user{number}/") for number in (1, 2))
    for name, user in {"user1": first, "user2": second}.items():
        assert hub.request("POST", f"hub/api/users/{name}/server", {})[0] < 300
        until(lambda user=user: status(user, "dsh/api/sources") == 200, DEADLINE)

    with (tab := Tab(browser, first)).page as page:
        page.goto(f"{first.url}lab")
        page.get_by_label("Username").fill("user1")
        page.get_by_role("button", name="Sign in").click()
        market = tab.wait_for_app().open_sidebar()
        expect(market.switch("charts")).to_be_disabled()
        market.click("Install vault")
        market.answer("Cancel")  # It asks for its required option.
        market.tab("Sources").click()
        expect(market.root).to_contain_text("Added by your administrator")
        expect(market.button("Remove shop")).to_have_count(0)
        assert page.request.get(f"{second.url}dsh/api/plugins").status == 403

    second.api("POST", "installs", {"plugins": ["style"]})
    assert (installed(first), installed(second)) == (["charts", "vault"], ["charts", "style"])
    assert second.request("POST", "dsh/api/sources", {"url": str(hub.folder)})[0] == 403
