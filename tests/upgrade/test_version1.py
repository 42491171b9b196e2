"""A store and a project that release 0.1.0 wrote, which have to open whole in every later one.

The files in `version1/` are as that release left them, without the caches and the checkouts of
starter plugins, and with `<project>` for the project's path. Never write them again with a later
release. Its recordings are tested in `tests/agent/core/test_replay_version1.py`.
"""

import json
import shutil
from pathlib import Path

import pytest

from jupyter_dsh_market import Market
from tests.support.internals.commands import Context, execute
from tests.support.tools import agent  # noqa: F401


@pytest.fixture(autouse=True)
def store(home, project, monkeypatch):
    written = Path(__file__).with_name("version1")
    shutil.copytree(written / "dsh_home", home / ".dsh")
    shutil.copytree(written / "project", project, dirs_exist_ok=True)
    for file in (home / ".dsh/market").glob("*.json"):
        file.write_text(file.read_text().replace("<project>", project.as_posix()))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")  # Its checkouts have to do.
    return home / ".dsh/market"


def dsh(line):
    return execute(line.split(), Context()).data


def body(market, name):
    active = market.loadout().skills[name]
    return (active.origin.root / active.component.path).read_text().splitlines()[-1]


def test_its_installs_switches_and_trust_hold():
    market = Market()
    market.sync()
    loadout = market.loadout()

    assert not loadout.diagnostics
    assert {"notes:write", "charts:plot", "local:own"} == {
        name for name in loadout.skills if not name.startswith("sqlite:")
    }
    assert sorted(each.component.command for each in loadout.hooks) == ["echo notes", "sh check.sh"]
    assert not market.trust_request("sqlite").trusted
    assert {each.status for each in market.update("notes", "charts", refresh=False)} == {"current"}


def test_a_rollback_returns_to_its_earlier_pin_with_the_trust(project, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    market = Market()
    assert body(market, "notes:write") == "Second."
    assert market.rollback("notes").trusted
    assert body(market, "notes:write") == "First."


def test_writing_its_files_again_loses_nothing(store, project):
    files = [project / "dsh.lock", *store.glob("*.json")]
    before = [json.loads(file.read_bytes()) for file in files]
    for line in ["sync", "lock", "configure notes retries=5", "gc", "bridge on skills"]:
        dsh(line)
    for file, old in zip(files, before, strict=True):
        new = json.loads(file.read_bytes())
        assert {key: new[key] for key in old} == old


def test_its_options_are_set():
    form = Market().option_form("notes")
    assert (form.values, form.stored) == ({"region": "EMEA", "retries": 5}, ["password"])


def test_its_rules_and_its_model_hold(agent):  # noqa: F811
    assert agent.behavior("Bash", command="git status -s") == "allow"
    assert agent.behavior("Bash", command="make test") == "allow"
    assert agent.behavior("Read", file_path="hr/pay.csv") == "deny"
    agent.rules(allow="Edit")
    assert agent.behavior("Write", file_path="data/a.csv", content="") == "ask"
    assert agent.session.model.name == "ollama:qwen3"


def test_its_memories_and_their_earlier_versions_are_there():
    assert dsh("memory show units")[0]["body"] == "Amounts are in k€."
    dsh("memory restore units year")
    assert dsh("memory show units")[0]["body"] == "Amounts are in €."
    assert dsh("memory show year")[0]["body"] == "The year starts in April."


def test_its_login_is_found(store):
    """The server that gave the tokens is gone, so logging out shows that they are looked up."""
    tokens = store / "mcp/tokens.json"
    assert "refresh_token" in tokens.read_text()
    dsh("mcp logout crm")
    assert "refresh_token" not in tokens.read_text()
