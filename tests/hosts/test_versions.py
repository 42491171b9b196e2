"""What a user is told when git or a library is too old, or an extra is missing."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from jupyter_dsh_market import DshError, Market

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
COLAB = {
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "jupyter-client": "7.4.9",
    "jupyter-server": "2.20.0",
    "psutil": "5.9.5",
    "tornado": "6.5.7",
    "traitlets": "5.7.1",
}
"""What Colab pins, or its kernel has imported before a cell runs, as of August 2026."""


def test_the_lowest_declared_versions_are_those_of_colabs_kernel():
    declared = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["dependencies"]
    bounds = {each.name: str(each.specifier) for each in map(Requirement, declared)}
    assert {name: bounds[name] for name in COLAB} == {
        name: f">={version}" for name, version in COLAB.items()
    }


@pytest.fixture
def old_git(tmp_path, monkeypatch):
    """Before 2.31, git ignores settings in the environment."""
    program = tmp_path / "bin/git"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo "git version 2.30.2" && exit\n'
        f'unset GIT_CONFIG_COUNT; exec {shutil.which("git")} "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def test_an_old_git_is_named_as_the_reason_for_a_failed_fetch(old_git, tmp_path):
    with pytest.raises(DshError, match=r"git 2\.30\.2 is too old"):
        Market().add_source(tmp_path.as_uri())


def test_doctor_names_an_old_git_and_an_old_library(old_git, tmp_path):
    (tmp_path / "rich-1.0.dist-info").mkdir()
    (tmp_path / "rich-1.0.dist-info/METADATA").write_text("Name: rich\nVersion: 1.0\n")
    script = "from jupyter_dsh_market.cli.main import main; main(['doctor', '--json'])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    found = {each["check"]: each for each in json.loads(printed)}
    assert (found["git"]["status"], found["libraries"]["status"]) == ("error", "error")
    assert "2.31" in found["git"]["remedy"]
    assert "rich 1.0 is installed" in found["libraries"]["detail"]
    assert "pip install" in found["libraries"]["remedy"]
