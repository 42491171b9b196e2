"""Where servers come from, and how their placeholders are filled."""

import json
import shutil
import sys

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.mcp_stdio import SAMPLE, declare
from tests.support.model import call
from tests.support.repositories import write_tree

V1 = "https://agent-plugins.org/schemas/1.0.0"


def flags(session, name):
    return session.mcp[name].whereabouts()["flags"]


def test_the_nearer_scope_wins_once_it_is_trusted(new_session, sample, project):
    session = new_session(servers={"db": sample("settings")})
    assert flags(session, "db") == ["settings"]

    declare(db=sample("user"))
    write_tree(project, {".mcp.json": {"db": sample("project"), "own": sample()}})
    assert flags(new_session(servers={"db": sample("settings")}), "db") == ["user"]
    with pytest.raises(DshError, match="own waits for trust"):
        session.mcp["own"]

    Market().trust()
    assert flags(session, "db") == ["project"]


def test_an_untrusted_plugin_is_shown_and_never_started(session, dsh, sample, install, model):
    install("data", {".mcp.json": {"db": sample()}}, trust=False)
    model.script("Hello.")
    session.ask("Hello")
    (row,) = dsh("mcp").data

    assert (row["name"], row["state"]) == ("data:db", "needs trust")
    assert "jupyter dsh trust data@data-source" in row["remedy"]
    assert sample.starts == []


def test_a_plugin_finds_its_files_from_any_folder(session, sample, install, project, monkeypatch):
    args = ["${CLAUDE_PLUGIN_ROOT}/server.py", str(sample.journal), "${REGION:-eu}", "${TEAM}"]
    declared = {"command": sys.executable, "args": args, "env": {"CACHE": "${CLAUDE_PLUGIN_DATA}"}}
    root = install("data", {".mcp.json": {"db": declared}, "server.py": SAMPLE.read_text()})
    monkeypatch.setenv("TEAM", "a team; $(touch hit)")
    found = session.mcp["db"].whereabouts()

    assert found["flags"] == ["eu", "a team; $(touch hit)"]
    assert found["cwd"] == str(project)
    assert found["env"]["CLAUDE_PLUGIN_ROOT"] == str(root)
    assert found["env"]["CACHE"] == found["env"]["CLAUDE_PLUGIN_DATA"]


def test_a_script_named_by_a_relative_path_is_the_plugins_own(session, sample, install, project):
    declared = {
        "command": "python3",
        "args": ["server.py", str(sample.journal), "${workspaceFolder}"],
    }
    root = install("data", {".mcp.json": {"db": declared}, "server.py": SAMPLE.read_text()})
    found = session.mcp["db"].whereabouts()

    assert (found["cwd"], found["flags"]) == (str(root), [str(project)])


def test_the_open_standard_expands_only_its_two_variables(session, sample):
    manifest = {"$schema": f"{V1}/plugin.schema.json", "name": "data"}
    args = ["server.py", str(sample.journal), "${PLUGIN_ROOT}", "${HOME}", "${NONE:-x}"]
    servers = {"db": {"type": "stdio", "command": "python3", "args": args}}
    files = {
        "plugin.json": manifest,
        "mcp.json": {"$schema": f"{V1}/mcp.schema.json", "mcpServers": servers},
        "server.py": SAMPLE.read_text(),
    }
    root = write_tree(sample.journal.parent / "data", files)
    Market().add_source(str(root))
    Market().install("data", trust=True)
    found = session.mcp["db"].whereabouts()

    assert found["flags"] == [str(root), "${HOME}", "${NONE:-x}"]
    assert found["cwd"] == str(root)


def test_cursor_fills_placeholders_from_options_only(session, sample, monkeypatch):
    variables = {"type": "object", "properties": {"SITE": {"type": "string"}}}
    files = {
        ".cursor-plugin/plugin.json": {"name": "data", "variables": variables},
        "mcp.json": {"mcpServers": {"db": sample("${SITE}")}},
    }
    Market().add_source(str(write_tree(sample.journal.parent / "data", files)))
    Market().install("data", trust=True)
    monkeypatch.setenv("SITE", "from the environment")

    with pytest.raises(DshError, match=r"SITE is not set.\n.*%dsh configure data"):
        session.mcp["db"]
    Market().configure("data", {"SITE": "eu"})
    assert flags(session, "db") == ["eu"]


def test_what_is_unset_is_named_and_setting_it_is_enough(session, dsh, sample, model, monkeypatch):
    declare(
        db=sample(env={"USER_NAME": "${DB_USER}"}),
        blank={"type": "http", "url": ""},
        bearer={"url": "http://127.0.0.1:1/mcp", "bearer_token_env_var": "DB_TOKEN"},
    )
    model.script("One.", "Two.")
    session.ask("One")
    session.ask("Two")
    rows = dsh("mcp").data

    assert [row["state"] for row in rows] == ["needs setup"] * 3
    assert rows[0]["remedy"] == "Set DB_USER in the environment."
    assert "url" in rows[1]["cause"]
    assert "DB_TOKEN is not set" in rows[2]["cause"]
    assert sum("need setup: db, blank, bearer" in each for each in session.frontend.notices) == 1
    monkeypatch.setenv("DB_USER", "ada")
    assert session.mcp["db"].whereabouts()["env"]["USER_NAME"] == "ada"


def test_a_server_in_two_plugins_runs_once_and_answers_to_both(session, sample, install, model):
    install("sales", {".mcp.json": {"crm": sample()}})
    install("support", {".mcp.json": {"customers": sample()}})
    names = ["mcp__sales__crm__echo", "mcp__support__customers__echo"]
    model.script([call(name, words="hi") for name in names], "Done.")

    assert [step.result.text for step in session.ask("Echo").steps] == ["hi", "hi"]
    assert len(sample.starts) == 1
    assert sum(name in model.tools(0) for name in names) == 1


def test_rules_written_for_claude_hold_under_any_prefix(new_session, sample, install, model):
    install("data", {".mcp.json": {"db": sample()}})
    session = new_session(prefix="", delimiter="_")
    session.gate.add("deny", ["mcp__plugin_data_db__crash"])
    model.script([call("data_db_echo", words="hi"), call("data_db_crash")], "Done.")

    assert [step.status for step in session.ask("Try").steps] == ["done", "denied"]


def test_switches_in_a_declaration_are_obeyed(session, dsh, sample, other):
    declare(
        few=sample(enabledTools=["echo", "crash"], disabledTools=["crash"]),
        off=other(enabled=False),
    )

    assert dir(session.mcp["few"]) == ["echo"]
    assert dsh("mcp").data[1]["state"] == "disabled"
    assert other.starts == []


def test_a_server_gets_only_its_own_secrets_and_they_go_no_further(
    session, dsh, sample, model, home, monkeypatch
):
    secrets = ["given-0123456789", "written-0123456789", "flag-0123456789"]
    monkeypatch.setenv("PLAIN", secrets[0])
    monkeypatch.setenv("OTHER_API_KEY", "withheld-0123456789")
    env = {"DB_TOKEN": "${PLAIN}", "DB_PASSWORD": secrets[1]}
    leaky = {"command": "sh", "args": ["-c", 'echo "$DB_TOKEN" >&2'], "env": env}
    declare(db=sample("--api-key", secrets[2], env=env), leaky=leaky)
    model.script(call("mcp__db__whereabouts"), "Done.")
    turn = session.ask("Where?")
    found = session.mcp["db"].whereabouts()

    assert "OTHER_API_KEY" not in found["env"]
    assert sample.processes()[0].environ()["DB_TOKEN"] == secrets[0]
    stored = [path.read_text() for path in (home / ".dsh/market/mcp").rglob("*") if path.is_file()]
    shown = [dsh("mcp").data, dsh("mcp", "logs", "leaky").data, session.frontend.notices]
    everywhere = json.dumps([stored, shown, found, model.requests, turn.steps[0].result.text])
    assert [secret for secret in secrets if secret in everywhere] == []
    assert dsh("mcp", "logs", "leaky").data["log"] == "[redacted]"


def test_a_damaged_cache_is_rebuilt(new_session, sample, home):
    declare(db=sample())
    new_session().mcp["db"]
    (memo,) = (home / ".dsh/market/mcp/cache").glob("*.memo")
    memo.write_text('{"listing": {"tools"')

    assert "echo" in dir(new_session().mcp["db"])
    shutil.rmtree(memo.parent)
    assert "echo" in dir(new_session().mcp["db"])


def test_every_server_of_real_marketplaces_is_ready_or_says_what_it_needs(dsh, test_data):
    market = dsh.context.market
    for name in ("anthropics+knowledge-work-plugins", "anthropics+claude-plugins-official"):
        market.add_source(str(test_data / "corpus" / name))
    plugins = [
        each for each in market.plugins() if each.components and each.components["mcp_servers"]
    ]
    market.install(*(each.id for each in plugins), trust=True)
    rows = dsh("mcp", "--no-start").data

    assert len(rows) == sum(len(each.components["mcp_servers"]) for each in plugins) > 100
    assert {row["state"] for row in rows} == {"not started", "needs setup"}
    assert all(row["remedy"] for row in rows if row["state"] == "needs setup")


def test_a_held_server_follows_its_variables_and_folder_at_once(
    session, sample, tmp_path, monkeypatch
):
    declare(db=sample("${SITE:-eu}"))
    whereabouts = session.mcp["db"].whereabouts
    assert whereabouts()["flags"] == ["eu"]

    monkeypatch.setenv("SITE", "us")
    assert whereabouts()["flags"] == ["us"]
    monkeypatch.chdir(write_tree(tmp_path / "elsewhere", {".git/HEAD": ""}))
    assert whereabouts()["cwd"] == str(tmp_path / "elsewhere")


def test_a_server_has_its_own_plugins_options_as_they_are_now(session, sample, install):
    def account(plugin):
        return session.mcp[f"{plugin}:db"].whereabouts()["env"]["CLAUDE_PLUGIN_OPTION_ACCOUNT"]

    for name in ("sales", "support"):
        option = {"type": "string", "title": "Account", "description": "Whose", "default": name}
        manifest = {"name": name, "userConfig": {"account": option}}
        install(name, {".claude-plugin/plugin.json": manifest, ".mcp.json": {"db": sample()}})

    assert [account("sales"), account("support")] == ["sales", "support"]
    Market().configure("sales", {"account": "export"})
    assert account("sales") == "export"


def test_the_data_of_a_call_command_holds_no_secret(dsh, sample, monkeypatch):
    monkeypatch.setenv("DB_TOKEN", "hunter2-0123456789")
    declare(db=sample(env={"DB_TOKEN": "${DB_TOKEN}"}))
    data = json.dumps(dsh("mcp", "call", "db", "whereabouts").data)

    assert "DB_TOKEN" in data
    assert "hunter2" not in data
