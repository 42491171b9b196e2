"""Replay over files that the recorded calls, or someone else, have changed since."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.system import store_root
from tests.support.model import call
from tests.support.repositories import commit, write_tree

SCRIPT = Path("clean.py")
FIRST = "price = load()\nshow(price)\n"
READ = call("Read", file_path="clean.py")
WRITE = call("Write", file_path="clean.py", content="show(price)\n")
GREP = call("Grep", pattern="price", output_mode="content")


def edit(old, new):
    return call("Edit", file_path="clean.py", old_string=old, new_string=new)


def bash(command):
    return call("Bash", command=command)


VAT = edit("price = load()", "price = load()\nprice *= 1.19")
ROUND = edit("show(price)", "show(round(price))")
SESSIONS = {
    "read first": [[GREP, READ, VAT, READ]],
    "one reply": [[[READ, VAT, ROUND]]],
    "later turns": [[READ], [VAT, READ], [bash("echo other")], [ROUND]],
    "write, run, fix": [[WRITE, bash("cat clean.py")], [ROUND, bash("cat clean.py")]],
    "list, then save": [[call("Glob", pattern="*.csv"), bash("ls"), bash("echo 1 > new.csv")]],
    "subagent": [[call("Agent", prompt="Do it"), READ, VAT, "Did it.", ROUND]],
}


@pytest.fixture(autouse=True)
def _script():
    SCRIPT.write_text(FIRST)


@pytest.fixture
def run_all(model, restart):
    """Records `turns`, each a list of replies. With none, it replays them all."""
    prompts = []

    def run_all(*turns):
        for replies in turns:
            model.script(*replies, "Done.")
            prompts.append(f"Step {len(prompts)} of @clean.py")
        session = restart("auto" if turns else "replay", "once")
        for prompt in prompts:
            session.ask(prompt)
        return session.frontend

    return run_all


def texts():
    return {path: path.read_text() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("turns", SESSIONS.values(), ids=SESSIONS)
def test_a_second_run_a_clone_and_a_fresh_start_end_alike(run_all, project, monkeypatch, turns):
    run_all(*turns)
    edited = texts()
    run_all()
    assert texts() == edited

    monkeypatch.chdir(shutil.copytree(project, f"{project} clone"))
    for path in edited:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    run_all()
    assert texts() == edited

    Path("new.csv").unlink(missing_ok=True)
    SCRIPT.write_text(FIRST)
    run_all()
    assert texts() == edited


STEPS = [
    bash("echo made > report.md"),
    bash("echo more >> report.md"),
    bash("mkdir -p out && echo 1 > out/a.csv"),
    bash("rm -rf out"),
    bash("git checkout -q -- clean.py"),
    call("Write", file_path="report.md", content="Draft\n"),
    VAT,
]


@pytest.mark.parametrize("seed", range(12))
def test_a_change_by_hand_between_any_two_steps_survives(model, new_session, project, seed):
    choose = random.Random(seed)
    commit(project)
    steps = choose.sample(STEPS, 4)

    def run_all(mode, edit_before=None):
        session = new_session("always")
        session.record("churn", mode)
        for number in range(len(steps)):
            if number == edit_before:
                write_tree(project, {name: "My own work\n"})
            with suppress(DshError):
                session.ask(f"Step {number}")

    model.script(*(reply for step in steps for reply in (step, "Done.")))
    run_all("auto")
    name = choose.choice(["report.md", "clean.py", "out/a.csv", "out/mine.csv"])
    run_all("replay", edit_before=choose.randrange(len(steps)))

    if not (Path(name).exists() and "My own work" in Path(name).read_text()):
        # Only a call that left the file alone when it was recorded cannot be stopped beforehand.
        assert name == "clean.py"
        assert [path.read_text() for path in store_root().glob("kept/*clean.py")] == [
            "My own work\n"
        ]


@pytest.mark.parametrize("change", [VAT, WRITE, bash("echo new > clean.py"), bash("rm clean.py")])
def test_no_approval_lets_replay_touch_a_file_that_was_edited_by_hand(model, restart, change):
    model.script(change, "First.", "Second.")
    restart(decide="once").ask("Go")
    SCRIPT.write_text(mine := FIRST + "mine()\n")

    with pytest.raises(DshError, match=r"clean\.py has changed since this \w+ was recorded"):
        restart("replay", "always").ask("Go")
    assert restart(decide="always").ask("Go").text == "Second."
    assert "Read the file first" in model.sent()
    assert restart("replay").ask("Go").text == "Second."
    assert SCRIPT.read_text() == mine


def test_one_review_asks_again_about_a_turns_effects_and_names_the_files(run_all):
    run_all([bash("echo row >> table.db"), bash("true"), READ])
    (review,) = run_all().reviews

    assert [request.arguments["command"] for request in review] == ["echo row >> table.db", "true"]
    assert "changed table.db" in review[0].reason


def test_what_a_file_held_is_kept_and_named_when_a_write_takes_it_back(run_all, restart):
    run_all([WRITE], [ROUND])
    session = restart("replay", "once")
    session.ask("Step 0 of @clean.py")

    (copy,) = store_root().glob("kept/*")
    assert copy.read_text() == "show(round(price))\n"
    assert copy.name in session.frontend.notices[0]


def test_the_agent_may_read_and_search_its_own_notebook(run_all):
    def save(*sources):
        cells = map(nbformat.v4.new_code_cell, ["%dsh session churn", *sources])
        nbformat.write(nbformat.v4.new_notebook(cells=list(cells)), "book.ipynb")

    save()
    run_all([call("Read", file_path="book.ipynb"), GREP])
    save("price")

    assert run_all().notices == ["Not checked: what it read of this notebook."]
