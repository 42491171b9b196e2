import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.processes import end_leftovers
from tests.support.repositories import marketplace, write_tree

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job starts with interrupts ignored, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "SYSTEMROOT", "PYTEST_", "DSH_TEST_", "PLAYWRIGHT_")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """Fail the run if a test has left a process behind."""
    if hasattr(session.config, "workerinput"):  # the main process checks after its workers end
        return
    if leftovers := end_leftovers(session.config._tmp_path_factory.getbasetemp()):
        print("\nThe tests left these processes running:", *leftovers, sep="\n")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home, with a space in its path, and an environment free of the machine's own."""
    folder = tmp_path_factory.mktemp("user") / "my home"
    folder.mkdir()
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture(autouse=True)
def project(tmp_path_factory, monkeypatch):
    """An empty project, as the working folder."""
    folder = tmp_path_factory.mktemp("project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def test_data():
    """The folder that holds `corpus/` and `routing/`, which are not ours to ship."""
    if "DSH_TEST_DATA" not in os.environ:
        pytest.skip("DSH_TEST_DATA is not set")
    return Path(os.environ["DSH_TEST_DATA"])


@pytest.fixture
def model(home, monkeypatch):
    """A scripted model on loopback, which sessions and child processes use."""
    from tests.support.model import ScriptedModel

    with ScriptedModel() as scripted:
        for name, value in scripted.environment.items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def install(tmp_path_factory):
    """`install(name, files)` installs a plugin from a folder source of its own; gives its root."""
    from jupyter_dsh_market import Market

    def install(name, files, *, trust=True):
        root = tmp_path_factory.mktemp("source") / "a source"
        write_tree(root, marketplace(f"{name}-source", {name: files}))
        Market().add_source(str(root))
        Market().install(name, trust=trust)
        return root / "plugins" / name

    return install
