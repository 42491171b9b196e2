"""Replay over files that the recorded calls, or someone else, have changed since."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import course
from tests.support.internals.system import store_root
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


def kept():
    return [path.read_text() for path in store_root().glob("kept/*")]


def allowed(restart, mode="auto"):
    session = restart(mode)
    session.gate.add("allow", ["Edit", "Bash"])
    return session


def give_outputs(text):
    book = nbformat.read(BOOK, 4)
    book.cells[0].outputs = [nbformat.v4.new_output("stream", text=text)]
    nbformat.write(book, BOOK)


def test_a_write_is_not_made_again_for_code_that_has_no_use_for_it(run_all):
    run_all([WRITE, bash("echo other")], [ROUND])
    left = files()
    run_all()
    assert (files(), kept()) == (left, [])


@pytest.mark.parametrize("start", [WRITE, bash("echo 'show(price)' > clean.py")])
def test_what_a_file_held_is_kept_and_named_when_a_turn_takes_it_back(model, restart, start):
    model.script(start, bash("cat clean.py"), "Done.", ROUND, "Done.")
    session = allowed(restart)
    session.ask("Draft", cell="a")
    session.ask("Round", cell="b")
    edited = SCRIPT.read_text()

    session = allowed(restart, "replay")
    session.ask("Draft", cell="a")
    [copy] = store_root().glob("kept/*")
    assert copy.read_text() == edited != SCRIPT.read_text()
    assert copy.name in session.frontend.notices[-1]


@pytest.mark.parametrize("start", [WRITE, bash("echo 'show(price)' > clean.py")])
def test_a_file_stays_as_it_is_if_no_copy_can_be_kept(run_all, start):
    run_all([start, bash("cat clean.py")], [ROUND])
    edited = texts()
    (store_root() / "kept").touch()
    with pytest.raises(DshError, match=r"No copy of clean\.py can be kept"):
        run_all()
    assert texts() == edited


@pytest.mark.parametrize("dropped", ["undone", "replaced"])
def test_a_file_is_not_taken_back_over_edits_that_will_not_replay(model, restart, dropped):
    model.script(WRITE, bash("cat clean.py"), "Done.", ROUND, "Done.", edit("round", "int"), "Ok.")
    session = allowed(restart)
    session.ask("Draft", cell="a")
    session.ask("Round", cell="b")
    session.undo() if dropped == "undone" else session.ask("Truncate", cell="b")
    left = files()
    with pytest.raises(DshError, match=r"Bash used clean\.py"):
        allowed(restart, "replay").ask("Draft", cell="a")
    assert files() == left


def test_a_notebook_with_outputs_is_not_taken_back(run_all):
    write = call("Write", file_path="book.ipynb", content=BOOK.read_text())
    BOOK.unlink()
    run_all([write, bash("test -f book.ipynb")], [cell("insert", "a")])
    give_outputs("three hours of results")
    with pytest.raises(DshError, match=r"Bash used book\.ipynb"):
        run_all()
    assert "three hours" in BOOK.read_text()


@pytest.mark.parametrize(
    ("prompt", "replies"),
    [
        ("Look", [call("Read", file_path="book.ipynb")]),
        ("Look", [call("Read", file_path="book.ipynb", offset=4, limit=3)]),
        ("Look", [call("Grep", pattern="accuracy", output_mode="content")]),
        ("Look at @book.ipynb", []),
    ],
)
def test_a_later_edit_does_not_excuse_a_notebooks_other_outputs(model, restart, prompt, replies):
    give_outputs("accuracy 0.91")
    model.script(*replies, "Good.", cell("insert", "b"), "Done.")
    session = allowed(restart)
    session.ask(prompt, cell="a")
    session.ask("Add", cell="b")
    assert restart("replay").ask(prompt, cell="a").replayed

    give_outputs("accuracy 0.42")
    with pytest.raises(DshError, match=r"0\.91.*0\.42"):
        restart("replay").ask(prompt, cell="a")


@pytest.mark.parametrize("change", [edit("load", "read"), bash("sed -i s/show/plot/ clean.py")])
def test_a_changed_module_leaves_no_bytecode_behind(run_all, change):
    compiled = "__pycache__/clean.cpython-311.pyc"
    run_all([VAT, bash(f"mkdir __pycache__; touch {compiled} __pycache__/other.a.pyc"), change])
    assert [path.name for path in Path("__pycache__").iterdir()] == ["other.a.pyc"]


def test_code_is_recorded_changing_a_file_that_a_picked_up_turn_wrote(model, restart):
    model.script(WRITE, "Done.", bash("sed -i s/show/plot/ clean.py"), "Done.")
    for prompt in ("Draft", "Plot"):
        allowed(restart).ask(prompt, cell=prompt)
    session = allowed(restart, "replay")
    assert all(session.ask(prompt, cell=prompt).replayed for prompt in ("Draft", "Plot"))
    assert SCRIPT.read_text() == "plot(price)\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_file_that_is_not_utf8_has_changed_and_is_not_missing(model, restart, encoding):
    model.script(WRITE, "Done.")
    allowed(restart).ask("Go")
    SCRIPT.write_text("Zoë", encoding)
    with pytest.raises(DshError, match=r"clean\.py has changed since this Write"):
        allowed(restart, "replay").ask("Go")


def test_replaying_a_turn_goes_through_no_later_turns(run_all, monkeypatch):
    turns = 12
    run_all(
        [edit("load()", "load(0)")], *([edit(f"({n})", f"({n + 1})")] for n in range(turns - 1))
    )
    seen, calls = [], course._calls
    monkeypatch.setattr(course, "_calls", lambda take: seen.append(take) or calls(take))
    run_all()
    assert len(seen) == turns
