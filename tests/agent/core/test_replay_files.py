"""Replay over files that the recorded calls, or someone else, have changed since."""

import os
import random
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import nbformat
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import Result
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
    "make a folder": [[bash("ls"), bash("mkdir out")]],
    "fill a folder": [[bash("mkdir out out/a && ls out/a")], [bash("echo 1 > out/a/new.csv")]],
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
    files = [*Path().iterdir(), *Path().glob("out/**/*")]
    return {path: path.read_text() for path in files if path.is_file()}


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
    shutil.rmtree("out", ignore_errors=True)
    SCRIPT.write_text(FIRST)
    run_all()
    assert texts() == edited


STEPS = [
    bash("echo made > report.md"),
    bash("echo more >> report.md"),
    bash("mkdir -p out && echo 1 > out/a.csv"),
    bash("rm -rf out"),
    bash("git checkout -q -- clean.py"),
    bash("git clean -qf -- '*.tmp'"),
    bash("grep -q load clean.py || echo 'load()' > clean.py"),
    call("Write", file_path="report.md", content="Draft\n"),
    bash("echo made > run.log"),
    bash('echo made > "$HOME/far.md"'),
    VAT,
]


@pytest.mark.parametrize("seed", range(8))
def test_a_change_by_hand_between_any_two_steps_survives(model, new_session, project, seed):
    choose = random.Random(seed)
    commit(project)
    steps = choose.sample(STEPS, 4)
    names = choose.sample(["report.md", "clean.py", "out/a.csv", "out/mine.csv", "a.tmp"], 3)
    names += ["run.log", str(Path.home() / "far.md")]

    def run_all(mode, edits):
        session = new_session("always")
        session.record("churn", mode)
        for number in range(len(steps)):
            write_tree(project, {name: "My own work\n" for name in edits if edits[name] == number})
            with suppress(DshError):
                session.ask(f"Step {number}")

    model.script(*(reply for step in steps for reply in (step, "Done.")))
    run_all("auto", {})
    run_all("replay", {name: choose.randrange(len(steps)) for name in names})

    assert [Path(name).read_text() for name in names] == ["My own work\n"] * 5


@pytest.mark.parametrize("size", [0, 70 * 2**20], ids=["small", "too large to hold"])
def test_a_file_that_the_call_left_alone_when_recorded_is_put_back(model, restart, project, size):
    commit(project)
    model.script(bash("git checkout -q -- ."), "Clean.", "Your edit is still there.")
    restart(decide="once").ask("Tidy up")
    SCRIPT.write_bytes(mine := b"mine()" + bytes(size))

    assert restart(allow=["Bash"]).ask("Tidy up").text == "Your edit is still there."
    assert "would have lost work in clean.py, so it was put back" in model.sent()
    assert restart("replay", allow=["Bash"]).ask("Tidy up").text == "Your edit is still there."
    assert SCRIPT.read_bytes() == mine


@pytest.mark.parametrize("answer", [{"put_back": False}, None], ids=["asked", "unattended"])
def test_a_file_that_was_saved_during_a_call_stays_as_saved(model, restart, answer):
    async def train(call):
        if saved:
            SCRIPT.write_text(saved)
        return Result("Trained.")

    saved = ""
    model.script(call("Train"), "Done.")
    restart(decide="once", Train=("local", train)).ask("Train")
    saved, session = "saved()", restart("replay", "once", Train=("local", train))
    session.frontend.answer = answer

    assert session.ask("Train").replayed
    assert "clean.py changed during" in session.frontend.forms[0].message
    assert SCRIPT.read_text() == saved
    assert [each.read_text() for each in store_root().glob("kept/*")] == [FIRST]


@pytest.mark.parametrize("command", ["mkdir -p out && mv old.csv out", "rm old.csv"])
def test_a_turn_that_moved_or_removed_a_file_replays(run_all, project, monkeypatch, command):
    Path("old.csv").write_text("1")
    run_all([bash("ls -F"), bash(command)])
    ended = texts()
    if "mv" in command:  # A clone has what was moved, and not what was removed.
        monkeypatch.chdir(shutil.copytree(project, f"{project} clone"))
    run_all()
    assert texts() == ended


def test_a_shared_file_that_a_call_reads_keeps_what_its_owner_wrote(model, restart, home):
    async def read(call):
        (home / "feed.csv").write_text("new") if is_replay else None
        return Result("Read.")

    (home / "feed.csv").write_text("old")
    model.script(call("Load", file="~/feed.csv"), "Done.")
    for is_replay in (False, True):
        turn = restart(allow=["Load"], Load=("local", read)).ask("Load")
        assert turn.replayed == is_replay
    assert (home / "feed.csv").read_text() == "new"


def test_an_edit_of_nothing_but_a_password_is_kept(run_all):
    Path("word").write_text("Xk29fjq81Lm")
    run_all([bash("printf '%s=' password | cat - word > db.ini")])
    assert run_all().notices == []
    Path("db.ini").write_text(mine := "password=Zq77abc91Pw")

    assert "db.ini is kept as" in run_all().notices[0]
    assert [each.read_text() for each in store_root().glob("kept/*")] == [mine]


def test_a_folder_keeps_its_files_while_the_call_that_made_it_runs_again(run_all, restart):
    def identities():
        return [(each.st_ino, each.st_mode) for each in map(os.stat, ["out", "out/run.sh"])]

    run_all([bash("mkdir out")], [bash("echo 1 > out/run.sh && chmod +x out/run.sh")])
    Path("out").chmod(0o700)
    before = identities()
    assert restart("replay", "once").ask("Step 0 of @clean.py").replayed
    assert identities() == before
    assert [each.name for each in Path(".dsh").iterdir()] == ["sessions"]

    Path("out/mine.csv").write_text("mine")
    with pytest.raises(DshError, match="result of Bash has changed"):
        run_all()
    assert Path("out/mine.csv").read_text() == "mine"


@pytest.mark.parametrize(("then", "now"), [("touch", "mkdir"), ("mkdir", "touch")])
def test_a_folder_returns_though_the_call_now_makes_another_kind_of_entry(run_all, then, now):
    Path("make.sh").write_text(f"{then} out/x")
    run_all([bash("mkdir out && sh make.sh")], [bash("echo 1 > out/a.csv")])
    Path("make.sh").write_text(f"{now} out/x")
    with suppress(DshError):  # Whether it replays is another matter.
        run_all()
    assert [each.name for each in Path(".dsh").iterdir()] == ["sessions"]
    assert Path("out/a.csv").read_text() == "1\n"


def test_a_folder_that_has_become_a_link_stays_where_it_is(run_all, tmp_path):
    run_all([bash("mkdir -p out && echo 1 > out/a.csv")])
    Path("out").symlink_to(Path("out").rename(tmp_path / "out"))
    run_all()
    assert (Path("out").is_symlink(), Path("out/a.csv").read_text()) == (True, "1\n")


def test_a_log_that_a_call_removes_with_its_folder_is_put_back(run_all):
    run_all([bash("rm -rf runs")])
    write_tree(Path.cwd(), {"runs/monday.log": "mine"})
    with pytest.raises(DshError, match="result of Bash has changed"):
        run_all()
    assert Path("runs/monday.log").read_text() == "mine"


@pytest.mark.parametrize("save", ["mkdir -p 2023 2024 && touch 2023/a 2024/a", "touch 2023 2024"])
def test_a_value_that_is_also_a_name_that_is_made_later_is_still_compared(run_all, model, save):
    Path("best").write_text("2023")
    run_all([bash("cat best"), bash(save)])
    assert "This session is recorded" in model.sent()
    Path("best").write_text("2024")
    with pytest.raises(DshError, match="it was '2023' and is now '2024'"):
        run_all()


def sql(statement):
    code = f"import sqlite3; db = sqlite3.connect('a.db'); db.executescript('{statement}')"
    return bash(f'{sys.executable} -c "{code}"')


def rows():
    with closing(sqlite3.connect("a.db")) as database:
        return database.execute("select count(*) from t").fetchone()[0]


@pytest.mark.parametrize("is_new", [True, False])
def test_rows_are_never_added_twice(run_all, project, monkeypatch, is_new):
    create, insert = "create table if not exists t(n);", "insert into t values (1)"
    if not is_new:
        with closing(sqlite3.connect("a.db")) as database:
            database.execute(create)
    run_all([sql(create + insert)], [sql(insert), bash("echo '# note' >> clean.py")])
    ended = 2, FIRST + "# note\n"
    run_all()
    assert (rows(), SCRIPT.read_text()) == ended

    monkeypatch.chdir(shutil.copytree(project, f"{project} clone"))
    assert any("clean.py already held this call's work" in each for each in run_all().notices)
    assert (rows(), SCRIPT.read_text()) == ended


def test_a_result_file_follows_new_data_and_outlives_a_call_that_fails(model, restart):
    Path("data").write_text("12")
    model.script(bash("test -e data && cp data out"), "Copied.")
    restart(decide="once").ask("Copy")
    Path("data").write_text("13")
    assert restart("replay", "once").ask("Copy").replayed

    Path("data").unlink()
    with pytest.raises(DshError, match="result of Bash has changed"):
        restart("replay", "once").ask("Copy")
    assert Path("out").read_text() == "13"


@pytest.mark.parametrize("change", [VAT, WRITE, bash("echo new > clean.py"), bash("rm clean.py")])
def test_no_approval_lets_replay_touch_a_file_that_was_edited_by_hand(model, restart, change):
    model.script(change, "First.", "Second.")
    restart(decide="once").ask("Go")
    SCRIPT.write_text(mine := FIRST + "mine()\n")

    with pytest.raises(DshError, match=r"clean\.py has changed since this \w+ call was recorded"):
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
