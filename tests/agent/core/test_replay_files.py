"""Replay over files that the recorded calls, or someone else, have changed since."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest

from jupyter_dsh_market.errors import DshError
from tests.support.model import call
from tests.support.repositories import write_tree

SCRIPT, BOOK = Path("clean.py"), Path("book.ipynb")
RECORDING = Path(".dsh/sessions/churn.jsonl")
FIRST = "price = load()\nshow(price)\n"
READ = call("Read", file_path="clean.py")


def edit(old, new, **more):
    return call("Edit", file_path="clean.py", old_string=old, new_string=new, **more)


def cell(mode, cell_id):
    arguments = {"new_source": "x = 2", "cell_id": cell_id, "edit_mode": mode}
    return call("NotebookEdit", notebook_path="book.ipynb", **arguments)


def bash(command):
    return call("Bash", command=command)


VAT = edit("price = load()", "price = load()\nprice *= 1.19")
ROUND = edit("show(price)", "show(round(price))")
WRITE = call("Write", file_path="clean.py", content="show(price)\n")
GREP = call("Grep", pattern="price", output_mode="content")
SESSIONS = {
    "insert": [[VAT]],
    "everywhere": [[edit("price", "net_price", replace_all=True)]],
    "read first": [[GREP, READ, VAT, READ]],
    "one reply": [[[READ, VAT, ROUND]]],
    "later turns": [[READ], [VAT, READ], [bash("echo other")], [ROUND]],
    "failed at first": [[edit("1.19", "1.2"), VAT]],
    "write": [[READ, WRITE], [ROUND]],
    "new file": [[call("Glob", pattern="*"), call("Write", file_path="new.md", content="a\n")]],
    "subagent": [[call("Agent", prompt="Do it"), READ, VAT, "Did it.", ROUND]],
    "cells": [[call("Read", file_path="book.ipynb"), cell("insert", "a")], [cell("delete", "b")]],
}


@pytest.fixture(autouse=True)
def as_at_first():
    def put_back():
        Path("new.md").unlink(missing_ok=True)
        SCRIPT.write_text(FIRST)
        cells = [nbformat.v4.new_code_cell("x = 1", id=name) for name in "ab"]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), BOOK)

    put_back()
    return put_back


@pytest.fixture
def run_all(model, restart):
    """Records `turns`, each a list of replies. With none, it replays them all."""
    prompts = []

    def run_all(*turns, mode="replay", allow=("Edit", "Bash")):
        for replies in turns:
            model.script(*replies, "Done.")
            prompts.append(f"Step {len(prompts)} of @clean.py")
        session = restart("auto" if turns else mode)
        session.gate.add("allow", allow)
        return [session.ask(prompt, cell=prompt) for prompt in prompts]

    return run_all


def files():
    found = (path for path in Path().iterdir() if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


def texts():
    return {path: path.read_text() for path in files()}


@pytest.mark.parametrize("turns", SESSIONS.values(), ids=SESSIONS)
def test_edits_are_made_once_here_and_in_a_clone(run_all, as_at_first, project, monkeypatch, turns):
    run_all(*turns)
    left, edited = files(), texts()
    run_all()
    assert files() == left

    monkeypatch.chdir(shutil.copytree(project, f"{project} clone"))
    for path in files():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    cloned = files()
    run_all(allow=["Bash"])
    assert files() == cloned

    as_at_first()
    run_all()
    assert texts() == edited


def test_only_the_edits_that_are_missing_are_made(run_all):
    run_all([VAT], [ROUND])
    edited = SCRIPT.read_text()
    SCRIPT.write_text(edited.replace("round(price)", "price"))
    run_all()
    assert SCRIPT.read_text() == edited


@pytest.mark.parametrize("change", [VAT, WRITE, cell("insert", "a")])
def test_no_allow_rule_lets_replay_touch_a_file_that_was_edited_by_hand(model, restart, change):
    model.script(change, "Done.")
    restart(decide="once").ask("Go")
    SCRIPT.write_text(SCRIPT.read_text() + "mine()\n")
    BOOK.write_text(BOOK.read_text().replace("x = 1", "mine()"))
    left = files()

    session = restart("replay")
    session.gate.add("allow", ["Edit"])
    with pytest.raises(DshError, match=r"has changed since this \w+ was recorded"):
        session.ask("Go")
    assert files() == left


def test_the_model_is_told_of_a_stale_edit_and_both_takes_replay(model, restart):
    model.script(VAT, "First.", "Second.")
    restart(decide="once").ask("Go")
    SCRIPT.write_text(mine := SCRIPT.read_text() + "mine()\n")
    assert restart().ask("Go").text == restart("replay").ask("Go").text == "Second."
    assert "did not run. clean.py has changed" in model.sent()
    assert SCRIPT.read_text() == mine

    SCRIPT.write_text(FIRST)
    assert restart("replay").ask("Go").text == "First."
    assert SCRIPT.read_text().count("1.19") == 1


@pytest.mark.parametrize(
    ("turns", "why"),
    [
        ([[VAT, bash("cp clean.py used")], [ROUND]], "Bash used clean.py"),
        ([[VAT], [bash("echo more >> clean.py")]], "clean.py already has the change"),
    ],
)
def test_code_that_needs_an_earlier_file_is_stale_until_that_is_back(run_all, turns, why):
    run_all(*turns)
    edited = texts()
    with pytest.raises(DshError, match=why):
        run_all()
    assert SCRIPT.read_text() == edited[SCRIPT]

    SCRIPT.write_text(FIRST)
    run_all()
    assert texts() == edited


@pytest.mark.parametrize("start", [WRITE, bash("echo 'show(price)' > clean.py")])
def test_a_file_that_the_turn_makes_is_made_again_for_the_code_that_uses_it(run_all, start):
    run_all([start, bash("cp *.py used"), ROUND])
    edited = texts()
    run_all()
    assert texts() == edited


def test_a_file_is_as_its_edit_left_it_once_a_hook_has_formatted_it(run_all, install):
    hook = {"type": "command", "command": "echo '# formatted' >> clean.py"}
    install("style", {"hooks/hooks.json": {"hooks": {"PostToolUse": [{"hooks": [hook]}]}}})
    run_all([VAT])
    left = files()
    run_all()
    assert files() == left


@pytest.mark.parametrize("change", [VAT, cell("insert", "a")])
def test_a_take_without_digests_makes_its_edit_once(model, restart, as_at_first, change):
    model.script(change, "Done.")
    restart(decide="once").ask("Go")
    bare, count = re.subn(r', "changes": \[.*?\]', "", RECORDING.read_text())
    RECORDING.write_text(bare)
    edited = texts()

    as_at_first()
    assert all(restart("replay").ask("Go").replayed for _ in range(2))
    assert (count, texts()) == (1, edited)


@pytest.mark.parametrize("search", [GREP, call("Glob", pattern="**/*")])
def test_what_saving_and_locking_a_notebook_adds_to_a_search_is_no_difference(run_all, search):
    run_all([search])
    write_tree(Path(), {"dsh.lock": "price", "own.ipynb": '"%dsh session churn"\n"price"'})
    run_all()

    Path("other.ipynb").write_text("price")
    with pytest.raises(DshError, match=r"result of G\w+ has changed"):
        run_all()
