"""A project's files are written by others: they cannot leak, replace a guard or outlive trust."""

import json
import shlex
import sys

import pytest

from jupyter_dsh_market import DshError, Session
from tests.support.frontend import Recorder
from tests.support.internals.commands import Context, execute
from tests.support.model import say
from tests.support.remotes import guard, notes
from tests.support.repositories import skill, write_tree


def locked(id="x@y", folder=""):
    entry = {"kind": "folder", "folder": folder, "hash": "sha256:" + "0" * 64}
    return {"dsh.lock": {"version": 1, "plugins": {id: entry}}}


def hooks(market):
    return [hook.component.command for hook in market.loadout().hooks]


def settings(command):
    return {".claude/settings.json": guard(command)["hooks/hooks.json"]}


def hello(model, *deny):
    model.script("Hello.")
    with Session(frontend=Recorder()) as session:
        session.gate.add("deny", deny)
        session.ask("Hello")
    return model.sent()


@pytest.mark.parametrize("name", [".env", ".git/config", "secrets.txt", "secrets/db.md", "a.csv"])
def test_a_locked_folder_draws_no_text_from_private_files(market, project, model, name):
    manifest = {"name": "x", "systemPromptPath": f"./{name}", "commands": f"./{name}"}
    write_tree(
        project, {name: "PRIVATE", "kimi.plugin.json": manifest, "skills/s/x": ""} | locked()
    )
    (project / "skills/s/SKILL.md").symlink_to(project / name)
    assert "PRIVATE" not in hello(model)
    assert not market.loadout().skills


def test_a_prompt_file_is_held_to_read_rules(project, model):
    manifest = {"name": "x", "systemPromptPath": "./hr/pay.md"}
    write_tree(project, {"hr/pay.md": "PRIVATE", "kimi.plugin.json": manifest} | locked())
    assert "PRIVATE" in hello(model)
    assert "PRIVATE" not in hello(model, "Read(/hr/**)")


def test_a_plugin_may_be_named_secrets(market, install):
    install("secrets", notes() | {"commands/secrets/rotate.md": "Rotate them."})
    assert set(market.loadout().skills) == {"secrets:write", "secrets:secrets:rotate"}


def test_a_locked_folder_that_differs_from_its_hash_says_so(market, project):
    write_tree(project, {"p/skills/s/SKILL.md": skill("s", "Does it.")} | locked(folder="p"))
    [fault] = market.loadout().diagnostics
    assert "does not match the hash" in fault.message
    market.lock()
    assert market.loadout().diagnostics == ()


def test_a_lock_cannot_switch_off_the_users_hooks(market, tools, project, move_home):
    market.install("guard", trust=True)
    market.lock()
    lock = json.loads((project / "dsh.lock").read_text())
    lock["plugins"]["guard@tools"]["disabled"] = ["hooks/PreToolUse"]
    write_tree(project, {"dsh.lock": lock})
    assert hooks(market) == ["./guard.sh"]
    assert "disable guard@tools:hooks/PreToolUse" in market.loadout().diagnostics[0].remedy
    assert market.lock()[0].status == "unchanged"
    market.disable("guard@tools:hooks/PreToolUse")
    assert (hooks(market), market.loadout().diagnostics) == ([], ())
    move_home()
    market.sync(trust=True)
    assert hooks(market) == []


def test_the_users_hooks_run_until_the_projects_replacement_is_trusted(market, tools, project):
    market.install("guard", trust=True)
    write_tree(project, locked("guard@tools", "p"))
    assert hooks(market) == ["./guard.sh"]
    write_tree(project, {"p/README.md": "No hooks."})
    assert hooks(market) == ["./guard.sh"]
    assert market.trust_request("guard").lines == [
        "stops, in this project, your own hook PreToolUse: on Bash, runs ./guard.sh"
    ]
    execute(["trust", "guard"], Context())
    assert hooks(market) == []


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("sh h.sh", "h.sh"),
        ("cat | tools/check --all", "tools/check"),
        ('"$CLAUDE_PROJECT_DIR"/my\\ hooks/run', "my hooks/run"),
        ('python3 -u "${CLAUDE_PROJECT_DIR}/my hooks/h"', "my hooks/h"),
        ("$(git rev-parse --show-toplevel)/h.sh", "h.sh"),
        ("bash -c 'cd tools && node h.js'", "tools/h.js"),
        ("A=1 python -m tools.check", "tools/check.py"),
        ("sh <project>/h.sh", "h.sh"),
    ],
)
def test_a_projects_trust_is_bound_to_its_scripts_and_not_its_data(
    market, project, command, script
):
    line = command.replace("<project>", str(project)) + " data.db >> log"
    write_tree(project, settings(line) | {script: "true"})
    assert f"script {script}: runs as it is now" in market.trust().lines[1]
    write_tree(project, {"data.db": "rows", "log": "lines"})
    assert hooks(market) == [line]
    write_tree(project, {script: "false"})
    assert hooks(market) == []
    assert [fault.severity for fault in market.loadout().diagnostics] == ["error"]


@pytest.mark.parametrize(
    ("command", "files", "helper"),
    [
        ("python hooks/h.py", {"hooks/h.py": "load_all('checks')"}, "hooks/checks/one.py"),
        ("python h.py", {"h.py": "import os, a", "a.py": "from b.c import (\n d)"}, "b/c/d.py"),
        ("python .dsh/h.py", {".dsh/h.py": "from kit import x"}, "src/kit/__init__.py"),
        ("python a/h.py", {"a/h.py": "sys.path.append(TOP / 'lib')\nimport b"}, "lib/b.py"),
        ("PYTHONPATH=lib python a/h.py", {"a/h.py": "import b"}, "lib/b.py"),
        ("python -c 'import b; b.run()'", {}, "b.py"),
        ("node a/h.js", {"a/h.js": "require('../lib/b')"}, "lib/b/index.js"),
        ("sh a/h.sh", {"a/h.sh": '. "$(dirname "$0")/../lib/common"'}, "lib/common"),
        ("Rscript h.R", {"h.R": 'source("my lib/b.R")'}, "my lib/b.R"),
    ],
)
def test_a_projects_trust_covers_the_code_that_its_scripts_load_and_not_everyday_work(
    market, project, command, files, helper
):
    write_tree(project, settings(command) | files | {helper: "first"})
    assert any(line.startswith(f"script {helper}:") for line in market.trust().lines)
    everyday = ("analysis.py", "a/work.ipynb", "hooks/log", "hooks/rows.csv", "lib/other.py")
    installed = ("hooks/__pycache__/h.pyc", "a/node_modules/b/index.js")
    write_tree(project, dict.fromkeys((*everyday, *installed), "new"))
    assert hooks(market) == [command]
    write_tree(project, {helper: "second"})
    assert hooks(market) == []


def test_a_hook_whose_helper_changed_does_not_run_until_trusted_again(market, project, model):
    def run_with(word):
        write_tree(project, {"lib/helper.py": f"print({word!r}, file=open('ran', 'a'))"})
        model.script(say("Hello."))
        Session().ask("Hi")
        return (project / "ran").read_text().split()

    hook = {"type": "command", "command": f"{shlex.quote(sys.executable)} -B h.py"}
    declared = {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}
    write_tree(project, {".claude/settings.json": declared, "h.py": "import lib.helper", "ran": ""})
    assert run_with("first") == []
    market.trust()
    assert run_with("first") == ["first"]
    assert run_with("second") == ["first"]
    market.trust()
    assert run_with("second") == ["first", "second"]


def test_a_new_module_that_a_hook_would_import_asks_again(market, project):
    write_tree(project, settings("python h.py") | {"h.py": "import json"})
    market.trust()
    write_tree(project, {"json.py": ""})
    assert hooks(market) == []


def test_trust_that_version_0_1_recorded_for_a_project_still_holds(market, project, store):
    handlers = [{"type": "command", "command": "sh h.sh"}, {"type": "prompt", "prompt": "Done?"}]
    files = {".claude/settings.json": {"hooks": {"Stop": [{"hooks": handlers}]}}, "h.sh": "true"}
    write_tree(project, files)
    recorded = "cd1bacecde39cf405c34afece1e956cf7bad9814e0554973e75a52fabfac3c08"
    write_tree(store, {"state.json": {"version": 1, "trust": {f"project:{project}": [recorded]}}})
    assert len(hooks(market)) == 2


@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": {"mcpServers": {"s": {"command": "python", "args": ["s.py"]}}}},
        {".claude/commands/go.md": "!`python s.py`"},
    ],
)
def test_a_script_that_appears_after_trust_asks_again(market, project, files):
    write_tree(project, files)
    market.trust()
    write_tree(project, {"s.py": ""})
    assert not market.trust_request().trusted


def test_a_folder_that_only_the_lock_names_is_bound_to_its_scripts(market, project):
    write_tree(project / "p", guard("${CLAUDE_PLUGIN_ROOT}/guard.sh"))
    write_tree(project, locked(folder="p"))
    market.lock()
    market.sync(trust=True)
    assert hooks(market)
    write_tree(project, {"p/guard.sh": "exit 0"})
    assert hooks(market) == []
    assert "what it runs has changed" in market.loadout().diagnostics[0].message


def test_the_request_says_that_a_projects_endpoint_gets_the_key(market, project):
    write_tree(project, {".dsh/settings.json": {"base_url": "http://127.0.0.1/v1"}})
    assert market.trust_request().lines == [
        "settings: sends your prompts and $DSH_API_KEY to http://127.0.0.1/v1"
    ]


@pytest.mark.parametrize(
    ("link", "words"),
    [("dsh.lock", ["lock"]), (".dsh", ["mcp", "add", "--project", "s", sys.executable])],
)
def test_nothing_is_written_through_a_link_out_of_the_project(project, home, link, words):
    (project / ".git").mkdir()
    (project / link).symlink_to(home / "elsewhere")
    with pytest.raises(DshError, match="a link leads from it"):
        execute(words, Context())
    assert not (home / "elsewhere").exists()


def test_adding_or_removing_a_locked_folders_source_leaves_its_trust(market, project):
    write_tree(project / "p", guard() | notes())
    market.install("./p", project=True)
    market.remove_source("p")
    market.sync(trust=True)
    market.add_source("./p")
    assert hooks(market) == ["./guard.sh"]
    market.untrust("p")
    market.trust("p")
    market.remove_source("p")
    assert hooks(market) == ["./guard.sh"]


def test_adding_a_source_does_not_trust_a_script_that_changed_before(market, project):
    write_tree(project / "p", guard() | notes())
    write_tree(project, locked(folder="p"))
    market.trust("x")
    write_tree(project, {"p/guard.sh": "exit 0"})
    market.add_source("./p")
    assert hooks(market) == []
