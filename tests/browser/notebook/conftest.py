"""These tests share a JupyterLab, its page and a model. Each has new files and a new kernel."""

import shutil
from pathlib import Path

import pytest

from tests.support.browser import Tab, clean_environment, serve

CLOSE_ALL = """async () => {
    [...jupyterapp.shell.widgets()].forEach(widget => widget.dispose());
    sessionStorage.clear();
    await jupyterapp.serviceManager.sessions.shutdownAll();
}"""


@pytest.fixture
def model(shared_model, home, monkeypatch):
    shared_model.forget()
    for name, value in shared_model.environment.items():
        monkeypatch.setenv(name, value)
    return shared_model


@pytest.fixture(scope="package")
def open_tab(browser, shared_model, tmp_path_factory):
    environment = clean_environment(tmp_path_factory.mktemp("a home")) | shared_model.environment
    root = tmp_path_factory.mktemp("root")
    with (
        serve("lab", folder=root, environment=environment) as server,
        (tab := Tab(browser, server)).page,
    ):
        yield tab.visit()


@pytest.fixture
def lab(open_tab, home, monkeypatch):
    """The shared JupyterLab. The test gets the same home as its kernels."""
    page, server = open_tab.page, open_tab.server
    monkeypatch.setenv("HOME", server.environment["HOME"])
    size = page.viewport_size
    yield open_tab
    if not page.evaluate("'jupyterapp' in window"):
        open_tab.visit()
    page.evaluate(CLOSE_ALL)
    page.set_viewport_size(size)
    shutil.rmtree(Path.home() / ".dsh", ignore_errors=True)
    for path in server.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
