import json
import stat
import subprocess
import sys

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.mcp_stdio import declare
from tests.support.processes import until_gone
from tests.support.repositories import write_tree


def command_of(declared):
    return ["--", declared["command"], *declared["args"]]


def test_the_terminal_shows_state_origin_tools_and_the_end_of_stderr(sample):
    broken = {"command": sys.executable, "args": ["-I", "-S", "-c", "import missing_pkg"]}
    declare(good=sample("--stubborn"), broken=broken)

    def run(*words):
        command = [
            sys.executable,
            "-c",
            "from jupyter_dsh_market.cli.main import main; main()",
            *words,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    shown = run("mcp")
    assert ["good", "connected", "10", "stdio", "~/.dsh/mcp.json"] in map(
        str.split, shown.splitlines()
    )
    assert "broken exited with code 1" in shown
    assert "No module named 'missing_pkg'" in shown
    assert "No module named 'missing_pkg'" in run("mcp", "logs", "broken")
    until_gone(sample.processes())


def test_a_server_is_added_called_restarted_and_removed(dsh, sample, home):
    added = dsh("mcp", "add", "db", "--env", "A=b=c", *command_of(sample("--env")))
    path = home / ".dsh/mcp.json"

    assert (added.data["state"], added.data["tools"]) == ("connected", 10)
    assert json.loads(path.read_text())["mcpServers"]["db"]["env"] == {"A": "b=c"}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert dsh("mcp", "tools").data[0]["tool"] == "mcp__db__echo"
    assert dsh("mcp", "restart", "db").data["state"] == "connected"
    assert len(sample.starts) == 2
    dsh("mcp", "remove", "db")
    until_gone(sample.processes())
    assert dsh("mcp").data == []


def test_arguments_are_words_or_json_and_text_stays_text(dsh, sample):
    declare(db=sample())
    by_words = dsh("mcp", "call", "db", "arguments", "from=007", "row-ids=[1, 2]")
    by_json = dsh("mcp", "call", "db", "arguments", '{"from": "007", "row-ids": [1, 2]}')

    assert json.loads(by_words.blocks[0].text) == {"from": "007", "row-ids": [1, 2]}
    assert by_json.data == by_words.data
    assert '"city": "Oslo"' in dsh("mcp", "call", "db", "rows").blocks[0].text
    assert dsh("mcp", "call", "db", "refuse").failed
    with pytest.raises(DshError, match="not NAME=VALUE"):
        dsh("mcp", "call", "db", "echo", "hello")


@pytest.mark.parametrize("wrapper", ["mcpServers", "servers", None])
def test_adding_keeps_the_shape_and_content_of_the_file(dsh, home, wrapper):
    old = {"old": {"url": "${UNSET}"}}
    text = json.dumps({wrapper: old, "note": "mine"} if wrapper else old, indent=1)
    path = (
        write_tree(home, {".dsh/mcp.json": "\ufeff" + text.replace("\n", "\r\n")}) / ".dsh/mcp.json"
    )
    dsh("mcp", "add", "new", "wss://${SITE}/mcp", "--header", "X-Team: a:b")

    both = old | {"new": {"type": "ws", "url": "wss://${SITE}/mcp", "headers": {"X-Team": "a:b"}}}
    assert json.loads(path.read_text()) == ({wrapper: both, "note": "mine"} if wrapper else both)


def test_a_file_that_does_not_parse_is_reported_and_left_alone(dsh, home):
    write_tree(home, {".dsh/mcp.json": '{"mcpServers": {'})

    with pytest.raises(DshError, match="could not be read"):
        dsh("mcp", "add", "db", "true")
    assert (home / ".dsh/mcp.json").read_text() == '{"mcpServers": {'
    assert "mcp.json" in dsh("mcp").blocks[-1].text


def test_adding_to_a_project_trusts_nothing_that_was_there_before(dsh, sample, other, project):
    assert dsh("mcp", "add", "a", "--project", *command_of(sample())).data["state"] == "connected"

    write_tree(project, {".mcp.json": {"cloned": other()}})
    assert dsh("mcp", "add", "b", "--project", *command_of(sample())).data["state"] == "needs trust"
    assert other.starts == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "db"], "needs a URL or a command"),
        (["add", "a:b", "true"], "cannot name a server"),
        (["add", "db", "true", "--env", "A"], "--env takes NAME=VALUE"),
        (["add", "db", "127.0.0.1/mcp", "--transport", "http"], "does not start with http"),
        (["remove", "db"], "no MCP server named 'db'"),
    ],
)
def test_a_mistake_changes_nothing(dsh, home, words, cause):
    with pytest.raises(DshError, match=cause):
        dsh("mcp", *words)
    assert not (home / ".dsh/mcp.json").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["http://127.0.0.1:9/mcp", "--header", "Authorization: Bearer made-up-token"],
        ["http://127.0.0.1:9/mcp?api_key=made-up-token"],
        ["--env", "DB_PASSWORD=made-up-token", "--", "server"],
    ],
)
def test_a_secret_is_never_written_to_the_projects_file(dsh, project, words):
    with pytest.raises(DshError, match="looks like a secret"):
        dsh("mcp", "add", "--project", "db", *words)
    assert not (project / ".dsh/mcp.json").exists()
    dsh("mcp", "add", "--project", "db", *(w.replace("made-up-token", "${TOKEN}") for w in words))
    assert "${TOKEN}" in (project / ".dsh/mcp.json").read_text()


def test_adding_a_server_that_the_project_shadows_says_so(dsh, sample):
    dsh("mcp", "add", "--project", "db", *command_of(sample()))
    assert "is used instead" in dsh("mcp", "add", "db", "http://127.0.0.1:9/mcp").blocks[1].text


def test_an_input_of_vs_code_needs_setup_and_is_not_sent(dsh):
    declare(db={"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "${input:pat}"}})
    [row] = dsh("mcp").data
    assert (row["state"], "${input:pat}" in row["cause"]) == ("needs setup", True)


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_the_projects_file_keeps_its_mode_and_the_users_is_private(home, project, mode):
    own, shared = home / ".dsh/mcp.json", project / ".dsh/mcp.json"
    for path, options in ((own, []), (shared, ["--project"])):
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"mcpServers": {"old": {"command": "false"}}}))
        path.chmod(mode)
        execute(["mcp", "remove", "old", *options], Context())
        assert "old" not in path.read_text()
    assert [path.stat().st_mode & 0o777 for path in (own, shared)] == [0o600, mode]
