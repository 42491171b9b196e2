import pytest

from tests.support.browser import Tab, chromium, clean_environment, serve
from tests.support.model import ScriptedModel
from tests.support.shop import open_shop


@pytest.fixture(scope="package")
def browser():
    """Not for the whole run: while Playwright is open, its event loop occupies the main thread."""
    with chromium() as started:
        yield started


@pytest.fixture
def lab(browser, home, project):
    """JupyterLab in this test's home and project. Ask for `model` first if kernels need it."""
    with serve("lab") as server:
        tab = Tab(browser, server)
        with tab.page:
            yield tab.visit()


@pytest.fixture(scope="package")
def shared_model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="package")
def shared_lab(browser, shared_model, tmp_path_factory):
    """Under a base URL like the ones that JupyterHub gives. GitHub is a folder in its home."""
    home = tmp_path_factory.mktemp("home")
    github = (home / "github").as_uri()
    (home / ".gitconfig").write_text(f'[url "{github}/"]\ninsteadOf = https://github.com/\n')
    environment = clean_environment(home) | shared_model.environment
    place = {"folder": tmp_path_factory.mktemp("root"), "environment": environment}
    with serve("lab", "--ServerApp.base_url=/user/a%40b/", **place) as server:
        tab = Tab(browser, server)
        with tab.page:
            yield tab.visit()


@pytest.fixture
def desk(shared_lab, shared_model):
    """The shared JupyterLab with an empty store. A console error fails the test."""
    shared_lab.server.reset()
    shared_model.forget()
    shared_lab.errors.clear()
    yield shared_lab
    shared_lab.page.keyboard.press("Escape")
    shared_lab.page.evaluate("() => [...jupyterapp.shell.widgets()].forEach(w => w.dispose())")
    assert shared_lab.errors == []


@pytest.fixture
def shop(desk, tmp_path):
    """The repository of the only source."""
    desk.server.api("POST", "sources", {"url": open_shop(tmp_path / "shop")})
    desk.server.api("DELETE", "sources/starter")
    return tmp_path / "shop"


@pytest.fixture
def market(desk, shop):
    return desk.open_market()
