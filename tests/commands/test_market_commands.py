import pytest

from tests.support.internals.commands import Context, TextRenderer, complete, execute
from tests.support.remotes import Upstream, guard, notes
from tests.support.repositories import write_tree


class User(Context):
    """Says yes to every question and fills in every form, and keeps what was shown."""

    def __init__(self, **answers):
        self.answers, self.shown = answers, []

    def confirm(self, question, blocks=()):
        self.shown.append(TextRenderer().render(blocks))
        return True

    def ask(self, form):
        self.shown.append(form.schema)
        return self.answers


def run(line, context=None):
    return execute(line.split(), context or Context())


def say(line, context=None):
    return TextRenderer().render(run(line, context).blocks)


@pytest.fixture(autouse=True)
def tools(tmp_path):
    options = {"token": {"type": "string", "sensitive": True, "required": True}}
    db = {".claude-plugin/plugin.json": {"name": "db", "userConfig": options}}
    upstream = Upstream(tmp_path / "tools", "tools", {"notes": notes(), "guard": guard(), "db": db})
    assert say(f"source add {upstream.url}").startswith("Added tools: 3 plugins at")
    return upstream


def test_list_and_info_give_the_documented_json(tools):
    run("install guard")
    kinds = ("skills", "commands", "agents", "rules", "hooks", "mcp_servers", "lsp_servers")
    expected = {
        "id": "guard@tools",
        "name": "guard",
        "source": "tools",
        "description": "guard tools",
        "installable": True,
        "installed": True,
        "enabled": True,
        "trusted": False,
        "commit": tools.head,
        "components": {kind: [] for kind in kinds} | {"hooks": ["PreToolUse"]},
        "diagnostics": [],
    }
    for data in (*run("list --installed").data, run("info guard").data):
        assert {key: data[key] for key in expected} == expected


def test_install_shows_what_waits_for_trust_and_how_to_give_it(tools):
    assert say("install guard").splitlines() == [
        f"Installed guard@tools at {tools.head[:8]}: 1 hook.",
        "These wait for `jupyter dsh trust guard@tools`:",
        "hook PreToolUse: on Bash, runs ./guard.sh",
    ]
    assert "installed, untrusted" in say("list --source tools")
    assert "runs ./guard.sh" in say("trust guard")
    assert "untrusted" not in say("list --installed")
    assert say("untrust guard") == "Withdrew trust from guard@tools."
    assert say("trust") == "Nothing in this project runs or connects."


def test_install_asks_for_required_options_or_says_how_to_give_them():
    assert "It needs a value for token" in say("install db")
    user = User(token="dummy-token-12345")
    assert "needs a value" not in say("install db", user)
    assert user.shown[0]["properties"]["token"]["writeOnly"]
    assert "(hidden)" in say("configure db")
    assert run("configure db token=").data["missing"] == ["token"]


def test_update_holds_a_trusted_plugin_with_nobody_to_ask_and_asks_somebody(tools):
    run("install guard --trust")
    tools.change("guard", guard("./new.sh"))
    assert "1 update on offer" in say("source refresh")
    assert "Would update guard@tools" in say("update --dry-run", User())
    held = say("update")
    assert "Did not update guard@tools" in held
    assert "update guard@tools --trust" in held
    user = User()
    assert "+++ b/hooks/hooks.json" in say("update --diff", user)
    assert "-   on Bash, runs ./guard.sh\n+   on Bash, runs ./new.sh" in user.shown[0]
    assert say("update") == "1 plugin already up to date."
    assert say("rollback guard").startswith("Rolled guard@tools back")
    assert say("gc").startswith("Freed ")


def test_the_project_commands_say_when_the_lock_still_decides(tools, project):
    assert say("sync") == "There is no dsh.lock to sync yet. `jupyter dsh lock` writes one."
    run("install notes guard")
    assert say("lock").endswith(f"{project.name}/dsh.lock pins 2 plugins.")
    _, waiting = say("sync").splitlines()
    assert "of guard@tools wait for `jupyter dsh trust guard@tools`" in waiting
    assert say("sync --trust") == "In sync with dsh.lock: 2 plugins."
    tools.change("notes", notes("Later."))
    assert "update --project" in say("update")
    assert "dsh.lock still pins notes@tools" in say("uninstall notes")


def test_a_colleague_is_not_told_of_errors_or_hooks_that_are_not_there(tools, home, monkeypatch):
    tools.change("guard", notes())
    run("source refresh")
    run("install guard:write --project")
    monkeypatch.setenv("DSH_HOME", str(home / "colleague"))
    assert "installed, project, not fetched" in say("list --installed")
    assert say("sync") == "In sync with dsh.lock: 1 plugin."


def test_finding_shows_components_and_their_text():
    assert "Matches: write" in say("search write things")
    assert "No plugin matches" in say("search zebra")
    run("install notes")
    run("disable notes:write")
    assert "write (disabled)" in say("info notes")
    assert say("info notes --show write") == "Take notes."


def test_a_source_that_fails_to_refresh_fails_the_command(tools, tmp_path):
    moved = tools.root.rename(tmp_path / "moved")
    assert run("source refresh").failed
    assert "now comes from" in say(f"source edit tools --url {moved.as_uri()}")
    assert not run("source refresh tools").failed
    assert moved.as_uri() in say("source list")
    assert say("source remove tools") == "Removed tools."


def test_plugins_components_and_sources_complete():
    run("install notes")
    assert complete(["install"], "gu", Context()) == ["guard"]
    assert complete(["disable"], "no", Context()) == ["notes", "notes:write"]
    assert complete(["source", "remove"], "t", Context()) == ["tools"]


def test_removing_a_source_says_what_the_lock_still_pins(tools):
    run(f"source add {tools.url}")
    run("install notes")
    assert "Result" in say("lock")
    said = say("source remove tools")
    assert "dsh.lock still pins notes@tools" in said
    assert "uninstalled" not in said


def test_import_suggests_a_trust_command_that_works_for_plugins_of_one_name(tools, home, tmp_path):
    urls = {"tools": tools.url, "more": Upstream(tmp_path / "more", "more", {"guard": guard()}).url}
    known = {id: {"source": {"source": "git", "url": url}} for id, url in urls.items()}
    installs = {"plugins": {f"guard@{id}": [{"scope": "user"}] for id in urls}}
    files = {"known_marketplaces.json": known, "installed_plugins.json": installs}
    write_tree(home / ".claude/plugins", files)
    command = say("import claude").rpartition("`jupyter dsh ")[2].partition("`")[0]
    assert [one["trusted"] for one in run(command).data] == [True, True]
