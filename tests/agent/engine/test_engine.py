import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import TextDelta
from tests.support.kernel import start_kernel
from tests.support.processes import until_gone
from tests.support.repositories import skill

PUPPET = [sys.executable, str(Path(__file__).parents[2] / "support" / "acp_agent.py")]


def shell(command, **more):
    return ["ask", {"title": "Run", "kind": "execute", "rawInput": {"command": command, **more}}]


def test_updates_become_events_and_our_own_agent_carries_on_from_them(dsh, model):
    report = dsh("engine", *PUPPET)
    assert "Hooks do not run on its own tools" in " ".join(report.data["limits"])
    thought = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hm."}}
    entry = {"content": "Count", "priority": "high", "status": "pending"}
    plan = {"sessionUpdate": "plan", "entries": [entry]}
    turn = dsh.play(["update", thought], ["say", "First."], ["update", plan], shell("ls"))
    assert [(step.tool, step.status) for step in turn.steps] == [
        ("TodoWrite", "done"),
        ("Bash", "done"),
    ]
    assert turn.text == "allow_once"
    assert TextDelta("Hm.", "reasoning") in dsh.session.frontend.events
    assert dsh.play(["stop", "refusal"]).status == "stopped"
    child = psutil.Process(dsh.report()["pid"])
    assert not model.requests
    assert "not counted" in dsh("cost").blocks[0].text

    assert dsh("engine", "builtin").data["engine"] == "builtin"
    until_gone([child])
    model.script("Ours.")
    assert dsh.session.ask("Go on").text == "Ours."
    assert "First." in model.sent()


def test_its_requests_are_held_against_our_rules(dsh, project):
    dsh("engine", *PUPPET)
    frontend = dsh.session.frontend
    dsh("deny", "Bash(curl *)", "Edit(/raw/**)", "WebFetch(domain:example.com)")
    dsh("allow", "Bash(git status)", "Python")
    moved = [{"path": str(project / name)} for name in ("a.csv", "raw/a.csv")]
    for denied in (
        shell("ls && curl example.com"),
        shell(["curl", "example.com"]),
        ["ask", {"title": "Move", "kind": "move", "locations": moved}],
        ["ask", {"title": "write", "rawInput": {"file_path": "raw/b.csv", "content": ""}}],
        ["ask", {"title": "Get", "kind": "fetch", "rawInput": {"url": "https://example.com"}}],
    ):
        turn = dsh.play(denied)
        assert (turn.text, turn.steps[0].status) == ("reject_once", "denied")
    assert dsh.play(shell("git status")).text == "allow_once"
    assert dsh.play(["ask", {"title": "mcp__dsh_kernel__Python"}]).steps == ()
    assert not frontend.requests

    (project / "a.txt").write_text("old\n")
    diff = {"type": "diff", "path": str(project / "a.txt"), "oldText": "old", "newText": "new"}
    assert dsh.play(["ask", {"title": "Fix", "kind": "edit", "content": [diff]}]).steps[0].result
    assert "-old\n+new" in frontend.requests[-1].diff

    frontend.decide = "always"
    assert [dsh.play(["ask", {"title": "Python"}]).text for _ in "12"] == ["allow_once"] * 2
    assert [request.tool for request in frontend.requests] == ["Edit", "engine__Python"]

    frontend.decide = None
    for unread in ({"title": "mcp__dsh_kernel__Python", "kind": "execute"}, {"title": "grep"}):
        assert dsh.play(["ask", unread]).text == "reject_once"
    assert "%dsh allow engine__grep" in frontend.notices[-1]


def test_it_gets_skills_over_a_private_socket_and_only_the_variables_named(
    dsh, install, monkeypatch
):
    monkeypatch.setenv("ITS_API_KEY", "short")
    monkeypatch.setenv("OTHER_API_KEY", "another-key")
    monkeypatch.setenv("DATABASE", "ours")
    dsh("engine", *PUPPET, "--env", "ITS_API_KEY")
    install("kit", {"skills/tidy/SKILL.md": skill("tidy", "Tidy", "Sort it.", context="fork")})
    turn = dsh.play(["call", "Skill", {"skill": "tidy"}])
    assert "Sort it." in turn.text
    assert [step.tool for step in turn.steps] == ["Skill"]
    about = json.loads(dsh.session.ask('/tidy\n[["report"]]').text)
    assert "Sort it." in about["heard"][-1]
    assert about["env"]["ITS_API_KEY"] == "[redacted]"  # it was given, and its answer is masked
    assert not {"OTHER_API_KEY", "DATABASE"} & about["env"].keys()
    socket = Path(about["args"][-1])
    assert socket.is_socket()
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    dsh.session.close()
    assert not socket.parent.exists()


def test_a_cell_run_again_an_undo_and_a_crash_leave_it_knowing_the_conversation(dsh):
    dsh("engine", *PUPPET)
    dsh.play(["say", "kept"])
    dsh.play(["say", "replaced"], cell="a")
    again = dsh.report(cell="a")
    [heard] = again["heard"]
    assert "Assistant: kept" in heard
    assert "replaced" not in heard
    assert dsh.report()["session"] == again["session"]
    dsh("undo")
    assert dsh.report()["session"] != again["session"]

    with pytest.raises(DshError, match=r"exited with status 3\.\nout of cheese"):
        dsh.play(["crash"])
    after = dsh.report()
    assert after["pid"] != again["pid"]
    assert "Assistant: kept" in after["heard"][0]
    dsh("reset")
    assert "kept" not in dsh.report()["heard"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["no-such-agent", "--acp"], "no-such-agent could not start"),
        (["sh", "-c", "echo bad flag >&2; exit 2"], "exited with status 2.\nbad flag"),
        (["sh", "-c", "sleep 60 & exit 4"], "exited with status 4"),
        ([*PUPPET, "--logged-out"], "Log in with its own program"),
        ([*PUPPET, "--env", "UNSET"], "UNSET is not set"),
        ([*PUPPET, "--plugin", "a.ts"], "for DeepSeek Harness"),
        (["builtin", "more"], "did not expect"),
    ],
)
def test_an_engine_that_cannot_start_says_why_and_changes_nothing(dsh, words, message):
    with pytest.raises(DshError, match=message):
        dsh("engine", *words)
    assert dsh("engine").data["engine"] == "builtin"


def test_replay_is_refused_in_either_order(dsh, monkeypatch):
    dsh("session", "talk", "--replay")
    with pytest.raises(DshError, match="cannot be recorded or replayed"):
        dsh("engine", *PUPPET)
    dsh("session", "talk")
    assert any("talk ends here" in block.text for block in dsh("engine", *PUPPET).blocks)
    for flags in (["--replay"], []):
        with pytest.raises(DshError, match="cannot be recorded or replayed"):
            dsh("session", "talk", *flags)
    with pytest.raises(DshError, match="compacts its own"):
        dsh("compact")
    monkeypatch.setenv("DSH_REPLAY", "1")
    with pytest.raises(DshError, match="DSH_REPLAY"):
        dsh.play(["say", "live"])


def test_the_extras_are_not_imported_unasked_and_are_named_when_missing():
    code = """
import sys
from jupyter_dsh_market.commands.context import CommandContext as Context
from jupyter_dsh_market.commands.parser.grammar import execute
Context.surface = "kernel"
execute(["engine", "builtin"], Context())
assert not {"acp", "mcp", "deepseek_harness_runtime"} & sys.modules.keys()
sys.modules["acp"] = sys.modules["deepseek_harness_runtime"] = None
for word in ("dsh", "agent"):
    try:
        execute(["engine", word], Context())
    except Exception as error:
        print(error.remedy)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.splitlines() == [
        f'Run: %pip install "jupyter-dsh-market[{extra}]"' for extra in ("dsh", "engine")
    ]


def test_in_a_kernel_it_runs_python_is_interrupted_and_dies_with_the_kernel():
    def turn(*actions):
        return f"%%dsh\n{json.dumps(actions)}"

    def pid():
        kernel.do(turn(["report"]))
        return json.loads(kernel.value("dsh.current_session().turns[-1].text"))["pid"]

    with start_kernel() as kernel:
        kernel.do("%load_ext jupyter_dsh_market\nimport jupyter_dsh_market as dsh\nx = 20")
        kernel.do(f"%dsh engine {' '.join(PUPPET)}\n%dsh allow Python")
        run = kernel.do(turn(["call", "Python", {"code": "y = x + 1; y * 2"}]))
        assert "42" in run.text
        assert kernel.value("y") == 21
        first = pid()
        for heeds_cancel in (True, False):
            run = kernel.start(turn(["wait", heeds_cancel]))
            kernel.wait(run, lambda run: "waiting" in run.text)
            kernel.interrupt()
            assert "interrupted" in kernel.wait(run).text
            assert kernel.value("dsh.current_session().turns[-1].status") == "interrupted"
            assert (pid() == first) == heeds_cancel
        run = kernel.start(turn(["wait", False]))
        kernel.wait(run, lambda run: "waiting" in run.text)
        process = psutil.Process(kernel.manager.provisioner.pid)
        children = process.children(recursive=True)
        assert any(PUPPET[1] in child.cmdline() for child in children)
        process.kill()
        until_gone(children)


def test_a_secret_that_arrives_in_pieces_is_not_shown(dsh, monkeypatch):
    monkeypatch.setenv("DB_TOKEN", "hunter2-0123456789")
    dsh("engine", *PUPPET)
    said = "Use hunter2-0123456789 at pg://ada:swordfish@db/x and hunt"
    dsh.play(*(["say", character] for character in said))
    shown = [each.text for each in dsh.session.frontend.events if isinstance(each, TextDelta)]

    assert "".join(shown) == "Use [redacted] at pg://ada:[redacted]@db/x and hunt"
