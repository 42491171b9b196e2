"""Files of the store that were truncated, overwritten, edited wrongly or deleted."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession
from tests.support.internals.commands import main
from tests.support.internals.system import store_root
from tests.support.mcp_stdio import declare
from tests.support.model import call
from tests.support.repositories import skill, write_tree

CACHES = ("index", "mcp/cache", "outputs", "approvals", "hooks", "locks")
DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"\xff\x00" * 100),
    "edited": lambda path: path.write_bytes(path.read_bytes().replace(b"nputSchema", b"nput")),
    "deleted": lambda path: shutil.rmtree(path.parent, ignore_errors=True),
}


def work(session, model):
    """The results of a turn that goes through every cache."""
    long = call("Bash", command="seq 20000")
    echo = call("mcp__busy__sample__echo", words="hello")
    write_tree(Path(), {"token.txt": "none"})
    approved = call("Read", file_path="token.txt")
    model.script([approved, call("Bash", command="echo forbidden"), echo, long], "Done.")
    session.ask("Work.")
    return model.results()[-3:]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_caches_change_no_result(install, plugin, model, damage):
    install("busy", plugin() | {"skills/write/SKILL.md": skill("write", "Write things down")})
    with (
        AgentSession(frontend=Recorder("once")) as running,
        AgentSession(frontend=Recorder("once")) as new,
    ):
        running.record("first")
        expected = work(running, model)
        files = [[p for p in (store_root() / name).rglob("*") if p.is_file()] for name in CACHES]
        assert all(files)
        for paths in files:
            for path in paths:
                DAMAGE[damage](path)
        new.record("second")
        for session in (new, running):
            assert work(session, model) == expected
    assert "Not that." in expected[0]
    [output] = (store_root() / "outputs").iterdir()
    assert len(output.read_text().split()) == 20000


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("preferences.json", '{"version": 1, "permissions": {"deny": ["Ba', "allow Python"),
        ("preferences.json", {"version": 1, "permissions": {"deny": "Bash"}}, "allow Python"),
        ("preferences.json", {"version": 1, "model": 7}, "model"),
        ("preferences.json", {"version": 1, "model": "a", "base_url": ["b"]}, "model"),
        ("preferences.json", b"\xff\xfe\x00", "bridge on"),
        ("state.json", {"version": 1, "trust": {"a@b": 7}}, "list"),
        ("mcp/tokens.json", {"version": 1, "values": []}, "mcp logout remote"),
        ("mcp/tokens.json", {"version": 1, "values": {"a": 1}}, "mcp logout remote"),
        ("mcp/tokens.json", {"version": 1, "values": {"a": {"expires": "x"}}}, "mcp logout remote"),
    ],
)
def test_a_damaged_record_is_named_and_left_as_it_is(name, content, command, capsys):
    declare(remote={"type": "http", "url": "http://127.0.0.1:9/mcp"})
    path = write_tree(store_root(), {name: content}) / name
    before = path.read_bytes()
    assert main(command.split()) == 1
    assert path.name in capsys.readouterr().err.replace("\n", "")
    assert path.read_bytes() == before


def test_saved_rules_that_cannot_be_read_let_no_call_run_until_they_are_mended(model, project):
    path = store_root() / "preferences.json"
    with AgentSession(frontend=Recorder("once")) as session:
        session.gate.add("deny", ["Bash(touch *)"], save=True)
        saved = path.read_text()

        def damage(_):
            path.write_text(saved[:-9])
            return call("Bash", command="touch made")

        model.script(damage, call("Bash", command="touch made"), "Done.")
        with pytest.raises(DshError, match=r"preferences\.json could not be read"):
            session.ask("Make it.")
        path.write_text(saved)
        assert session.ask("Make it.").steps[0].status == "denied"
    assert not (project / "made").exists()


@pytest.mark.parametrize("rule", ["bash(touch *)", "Bash(touch\xa0*)"])
def test_a_deny_rule_with_a_slip_of_the_keyboard_still_denies(model, project, rule):
    write_tree(project, {".claude/settings.json": {"permissions": {"deny": [rule]}}})
    model.script(call("Bash", command="touch made"), "Done.")
    with AgentSession(frontend=Recorder("once")) as session:
        assert session.ask("Make it.").steps[0].status == "denied"


def test_damaged_trust_runs_nothing_and_can_be_given_again(install, plugin, sample):
    install("busy", plugin())
    path = store_root() / "state.json"
    state = json.loads(path.read_text())
    [digest] = state["trust"]["busy@busy-source"]
    path.write_text(path.read_text().replace(digest, digest[::-1]))
    assert not Market().loadout().hooks
    assert main(["install", "busy", "--trust"]) == 0
    assert Market().loadout().hooks


@pytest.mark.skipif(sys.platform == "win32", reason="a working folder cannot be deleted there")
def test_a_working_folder_that_was_deleted_is_named(model, project, tmp_path, monkeypatch):
    with AgentSession() as session:
        project.rmdir()
        with pytest.raises(DshError, match="working folder"):
            session.ask("Hello.")
        monkeypatch.chdir(tmp_path)
        model.script("Hello.")
        assert session.ask("Hello.").text == "Hello."


def test_gc_clears_old_outputs_and_the_transcripts_of_killed_kernels():
    names = ["outputs/old.txt", "outputs/new.txt", "hooks/old/main.jsonl", "hooks/new/main.jsonl"]
    store = write_tree(store_root(), dict.fromkeys(names, "text"))
    for name in ("outputs/old.txt", "hooks/old"):
        os.utime(store / name, (0, 0))
    Market().gc()
    assert [name for name in names if (store / name).exists()] == [names[1], names[3]]
