import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernel.conftest import kernel, shared_kernel  # noqa: F401
from tests.support.loadouts import server_files
from tests.support.repositories import commit, git, marketplace, skill, write_tree

GIT_CONFIG = """
[user]
name = reader
email = reader@example.invalid
[url "{hosts}/"]
insteadOf = https://
"""
DATA = {
    "skills/explore-data/SKILL.md": skill("explore-data", "Profile and explore a dataset."),
    **server_files(1),
}


@pytest.fixture(autouse=True)
def hosts(home, tmp_path, monkeypatch):
    """Git finds `https://HOST/PATH` in this folder, and can reach nothing else."""
    folder = tmp_path / "hosts"
    write_tree(home, {".gitconfig": GIT_CONFIG.format(hosts=folder.as_uri())})
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return folder


@pytest.fixture
def publish(hosts):
    """`publish("HOST/PATH", name, plugins)` puts a marketplace there, with a branch `stable`."""

    def publish(place, name, plugins):
        commit(hosts / place, marketplace(name, plugins))
        git(hosts / place, "branch", "stable")

    return publish


@pytest.fixture
def knowledge_work(publish):
    """Stands in for the marketplace that the manual uses."""
    name = "knowledge-work-plugins"
    publish(f"github.com/anthropics/{name}.git", name, {"data": DATA})


@pytest.fixture
def sh():
    """Runs lines in a terminal, where each has to succeed."""

    def sh(lines):
        command = ["bash", "-e", "-o", "pipefail", "-c", lines]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return sh
