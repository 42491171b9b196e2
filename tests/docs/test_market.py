import json

import pytest

from jupyter_dsh_market import DshError, Market
from tests.docs.pages import examples, filled
from tests.support.browser import TOKEN, serve
from tests.support.model import call
from tests.support.repositories import skill, write_tree

NOTES = {f"skills/{name}/SKILL.md": skill(name, "Notes.") for name in ("read", "write")}
HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}


def servers():
    return len(Market().loadout().mcp_servers)


def test_a_plugin_is_found_installed_trusted_and_locked(knowledge_work, kernel, project):
    [cell] = examples("market.md#sources-plugins-and-the-lock-file")
    added, found, described, installed, trusted, locked = cell.splitlines()
    kernel.do(added)
    assert "knowledge-work-plugins" in kernel.do(found).text
    info = kernel.do(described).text
    assert all(word in info for word in ("explore-data", "tokens", "server.py"))
    kernel.do(installed)
    assert (list(Market().loadout().skills), servers()) == (["data:explore-data"], 0)
    kernel.do(trusted)
    assert servers() == 1
    kernel.do(locked)
    assert "data@knowledge-work-plugins" in (project / "dsh.lock").read_text()


def test_the_lock_file_is_what_lock_writes(publish, project):
    [shown] = examples("market.md#the-lock-file")
    publish("github.com/acme/tools.git", "tools", {"notes": NOTES})
    market = Market()
    market.add_source("acme/tools")
    market.install("notes")
    market.disable("notes:write")
    market.lock()

    written = json.loads((project / "dsh.lock").read_text())
    pin = written["plugins"]["notes@tools"]
    digests = {"5267cf7b…": pin["commit"], "sha256:9f2c41d0…": pin["hash"]}
    assert json.loads(filled(shown, digests)) == written


def test_the_python_example_trusts_and_locks_a_plugin(project, capsys):
    [program] = examples("market.md#from-python")
    exec(program, {})
    assert ("MCP server" in capsys.readouterr().out, servers()) == (True, 1)
    assert "sqlite@starter" in (project / "dsh.lock").read_text()


def test_an_administrators_policy_holds(publish, home, kernel, model):
    [policy] = examples("market.md#for-administrators")
    plugins = {"warehouse": {"hooks/hooks.json": HOOKS}, "notes": NOTES}
    publish("git.example.org/data/plugins.git", "data-plugins", plugins)
    write_tree(home, {".jupyter/jupyter_dsh_config.py": policy})

    kernel.do("%dsh doctor")
    loadout = Market().loadout()
    assert (len(loadout.hooks), list(loadout.diagnostics)) == (1, [])
    with pytest.raises(DshError, match="read-only"):
        Market().install("notes")
    model.script(call("Bash", command="curl --version"), "Refused.")
    kernel.do("%dsh allow Bash")
    kernel.do("%%dsh\nFetch it")
    assert "Bash(curl *)" in model.results()[0]


def test_a_script_adds_a_source_and_installs_over_rest(publish, sh, project, monkeypatch):
    [script] = examples("jupyterhub.md#from-a-script")
    publish("git.example.org/data/more.git", "more", {"charts": NOTES})
    monkeypatch.setenv("TOKEN", TOKEN)
    with serve("server", "--ServerApp.base_url=/user/NAME/") as server:
        script = filled(script, {"https://hub.example.org/user/NAME/": server.url})
        assert script.count("https://") == script.count("https://git.")
        sh(f"{script.rstrip()} --output installed.json")

    installed = json.loads((project / "installed.json").read_text())
    assert [plugin["id"] for plugin in installed] == ["charts@more"]


def test_trust_is_given_and_withdrawn(knowledge_work, kernel, project):
    [cell] = examples("trust.md#trust")
    install, trust, untrust, trust_project = cell.splitlines()
    write_tree(project, {".dsh/settings.json": HOOKS})
    Market().add_source("anthropics/knowledge-work-plugins")

    assert "server.py" in kernel.do(install).text
    assert servers() == 0
    kernel.do(trust)
    assert servers() == 1
    kernel.do(untrust)
    assert (servers(), len(Market().loadout().hooks)) == (0, 0)
    kernel.do(trust_project)
    assert len(Market().loadout().hooks) == 1


def test_rules_are_added_saved_listed_and_removed(kernel, sh):
    [cell] = examples("trust.md#permissions")
    assert "Python" in kernel.do(cell).text
    left, elsewhere = kernel.do("%dsh allow").text, sh("jupyter dsh allow").stdout

    assert "Python" not in left
    assert "Bash(git status *)" in left
    assert "Bash(git status *)" not in elsewhere
    assert "Read(/hr/**)" in elsewhere


def test_a_skills_triggers_are_checked(knowledge_work, sh, project):
    [triggers] = examples("context.md#test-a-skills-triggers")
    write_tree(project, {"triggers.yaml": triggers})
    Market().add_source("anthropics/knowledge-work-plugins")
    Market().install("data")
    assert "2 of 2" in sh("jupyter dsh route --check triggers.yaml").stdout
