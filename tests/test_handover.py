"""`check` and `pack`, on a notebook that was recorded in a real kernel with a scripted model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from jupyter_dsh_market import DshError, Market, Session
from tests.notebooks.record import run
from tests.support.browser import write_notebook
from tests.support.internals.commands import Context, execute
from tests.support.model import call
from tests.support.repositories import commit, marketplace, skill, write_tree

HOOK = {"type": "command", "command": 'echo ran >> "$CLAUDE_PROJECT_DIR/hook.log"'}
STOCK = {
    "skills/restock/SKILL.md": skill("restock", "Plan an order.", "Add two spares."),
    "hooks/hooks.json": {"hooks": {"PreToolUse": [{"matcher": "Python", "hooks": [HOOK]}]}},
}
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SETUP = "%load_ext jupyter_dsh_market\n%dsh session stock"


def dsh(*words):
    return execute(words, Context())


def problems(*cells):
    write_notebook(Path("stock.ipynb"), *cells)
    report = dsh("check", "stock.ipynb")
    found = [each["message"] for each in report.data["findings"] if each["is_problem"]]
    assert report.failed == bool(found)
    return found


def record(model, *prompts, replies=()):
    model.script(*replies or ["Yes."] * len(prompts))
    with Session() as session:
        session.record("stock")
        session.gate.add("allow", ["Write", "Bash"])
        for prompt in prompts:
            session.ask(prompt)
    return [f"%%dsh\n{prompt}" for prompt in prompts]


def test_check_names_each_prompt_that_would_not_replay(model):
    assert problems("%%dsh\nOne?") == ["No session records the prompt in cell 1."]
    assert problems(SETUP, "%%dsh\nOne?") == ["The recording .dsh/sessions/stock.jsonl is missing."]
    first, second = record(model, "One?", "Two?")
    assert problems(SETUP, first.replace("%%dsh", "%%dsh --effort low"), second) == []
    assert "--live" in problems(f"{SETUP} --live", first, second)[0]

    [reworded] = record(model, "One, then?")

    [found] = problems(SETUP, reworded, second)
    assert found.startswith("The prompt in cell 3 has no take. The turns before it are not")
    with pytest.raises(DshError, match="cell 3 has no take"):
        dsh("pack", "stock.ipynb")
    assert not Path("stock.packed.ipynb").exists()


def test_turns_from_python_are_checked_and_packed_and_an_undo_is_named(model):
    asking = "s = current_session()\ns.ask('One?'), s.ask('Two?')"
    assert problems(SETUP, asking) == ["No take was found for what cell 2 asks from Python."]
    *_, last = record(model, "One?", "Two?", "Three?")
    assert problems(SETUP, asking, last) == []
    assert dsh("pack", "stock.ipynb").data["holds"]["turn"] == 3

    model.script("Good.", "Bad.")
    with Session() as session:
        session.record("stock")
        session.ask_many(["Lovely", "Awful"])
    assert problems(SETUP, asking, last, "s.ask_many(reviews)") == []
    with pytest.raises(DshError, match="cell 4 does not say which recorded rows it uses"):
        dsh("pack", "stock.ipynb")

    [found] = problems(SETUP, asking, last, "%dsh undo")
    assert found.startswith("`%dsh undo` in cell 4 throws a turn away")


def test_check_names_a_plugin_installed_after_lock_and_a_skill_from_home(model, home):
    dsh("lock")
    Market().install("dataframes")
    write_tree(home, {".dsh/skills/mine/SKILL.md": skill("mine", "Mine.", "Be brief.")})
    cells = record(model, "/check-join a b id", "/mine")

    plugin, own = problems(SETUP, *cells)

    assert plugin == "The plugin dataframes, which cell 2 uses, is not in dsh.lock."
    assert own.startswith("mine, which cell 3 uses, is set up for you alone")
    dsh("lock")
    assert problems(SETUP, *cells) == [own]


def test_check_names_the_files_that_a_clone_lacks_but_not_those_that_are_made(model, project, home):
    commit(project, {".gitignore": "data/\n*.out\n", "kept.csv": "a"})
    write_tree(project, {"data/raw.csv": "a", "data/notes.txt": "n", "data/made.csv": "m"})
    write_tree(home, {"far.csv": "a"})
    code = "a = pd.read_csv('data/raw.csv')\nopen('~/far.csv'), open('kept.csv')"
    replies = [call("Write", file_path="sum.out", content="3"), "Done."]
    [prompt] = record(model, "Sum @data/notes.txt", replies=replies)

    assert problems(SETUP, code, "a.to_csv('data/made.csv')", prompt) == [
        "data/raw.csv, which cell 2 reads, is ignored by git.",
        f"{home}/far.csv, which cell 2 reads, is outside the project.",
        "data/notes.txt, which cell 4 reads, is ignored by git.",
    ]
    assert dsh("check", "stock.ipynb").data["holds"]["Write result"] == 1
    Path(".gitignore").write_text(".dsh/\n")
    assert problems(SETUP, prompt) == [".dsh/sessions/stock.jsonl is ignored by git."]


def test_check_finds_the_files_in_a_shell_command(model, project):
    commit(project, {".gitignore": "data/\n"})
    write_tree(project, {f"data/{name}": "a" for name in ("a.csv", "b.csv", "c d.csv", "e.csv")})
    words = f"{sys.executable} {project}/data/a.csv --from=data/b.csv 'data/c d.csv' > data/e.csv"
    [prompt] = record(model, "Sum", replies=[call("Bash", command=f"echo {words}"), "Done."])

    names = [each.partition(",")[0] for each in problems(SETUP, prompt)]
    assert names == ["data/a.csv", "data/b.csv", "data/c d.csv"]


def test_pack_refuses_a_take_that_holds_a_cell_which_is_now_private(model):
    write_notebook(Path("stock.ipynb"), "pin = 'open sesame'")
    [prompt] = record(model, "Read it", replies=[call("Read", file_path="stock.ipynb"), "Done."])
    notebook = nbformat.read("stock.ipynb", 4)
    notebook.cells[0].source += "  # dsh: private"
    notebook.cells += map(nbformat.v4.new_code_cell, [SETUP, prompt])
    nbformat.write(notebook, "stock.ipynb")

    with pytest.raises(DshError, match="The turn in cell 3 holds cell 1, which is private"):
        dsh("pack", "stock.ipynb")


def test_bad_files_are_refused_and_no_notebook_is_overwritten(model):
    assert problems(SETUP, *record(model, "One?")) == []
    write_tree(Path(), {"list.ipynb": "[]", "cut.ipynb": '{"cells": ['})
    untyped = Path("stock.ipynb").read_text().replace('"cell_type"', '"type"', 1)
    write_tree(Path(), {"untyped.ipynb": untyped})
    shutil.copy("stock.ipynb", "other.ipynb")
    for words, cause in [
        (["check"], "No notebook is named"),
        (["check", "gone.ipynb"], "could not be read"),
        (["check", "list.ipynb"], "is not a notebook"),
        (["check", "cut.ipynb"], "is not a notebook"),
        (["check", "untyped.ipynb"], "is not a notebook.*cell_type"),
        (["pack", "stock.ipynb", "-o", "stock.ipynb"], "would overwrite"),
        (["pack", "stock.ipynb", "-o", "other.ipynb"], "would overwrite"),
    ]:
        with pytest.raises(DshError, match=cause):
            dsh(*words)
    assert Path("other.ipynb").read_text() == Path("stock.ipynb").read_text()


def test_a_packed_notebook_replays_in_an_empty_folder_and_home_with_no_trust_or_secret(
    model, project, tmp_path, monkeypatch
):
    commit(tmp_path / "depot", marketplace("depot", {"stock": STOCK}))
    commit(project)
    Market().install((tmp_path / "depot").as_uri(), project=True, trust=True)
    folder = project / "analysis"
    folder.mkdir()
    write_notebook(
        folder / "stock.ipynb",
        "pin = 'open sesame'",
        f"token = '{TOKEN}'\nprint(token)",
        "short = 40\nprint(short)",
        f"{SETUP}\n%dsh sync\n%dsh allow Python",
        "%%dsh\nIs that many?",
        "%%dsh\n/restock widgets",
        "from jupyter_dsh_market import current_session\ncurrent_session().ask_many(['Kept']);",
        "print(order)",
    )
    notebook = nbformat.read(folder / "stock.ipynb", 4)
    code = "import os\norder = short + 2\nopen('order.txt', 'w').write('42'), os.getcwd()"
    model.script("Old.", "Quite.", call("Python", code=code), "Order **42**.", "New.")
    with Session() as session:
        session.record("stock")
        session.ask_many(["A row that is no longer used"])
    run(notebook, folder, model.environment)
    notebook.cells[0].source += "  # dsh: private"  # The first turn has shown it as sent.
    nbformat.write(notebook, folder / "stock.ipynb")
    inbox, new_home = tmp_path / "inbox", tmp_path / "reader"
    new_home.mkdir()

    report = dsh("pack", "analysis/stock.ipynb", "-o", str(inbox / "sent.ipynb"))

    dsh("freeze", "analysis/stock.ipynb", "-o", "frozen.ipynb")
    for text in (Path("frozen.ipynb").read_text(), (inbox / "sent.ipynb").read_text()):
        nbformat.validate(nbformat.reads(text, 4))
        assert [each for each in (TOKEN, "sesame", "no longer used") if each in text] == []
    subjects = ["turn", "permission", "secret", "secret"]
    assert [each["subject"] for each in report.data["findings"]] == subjects
    monkeypatch.chdir(inbox)
    environment = {"HOME": str(new_home), "PATH": os.environ["PATH"]}
    convert = ["nbconvert", "--to=notebook", "--execute", "--inplace", "sent.ipynb"]
    subprocess.run([sys.executable, "-m", *convert], env=environment, check=True)

    *_, carrier, _, first, second, rows, last = nbformat.read("sent.ipynb", 4).cells
    assert "stock@depot wait for `%dsh trust" in json.dumps(carrier.outputs)
    for cell, answer in ((first, "Quite."), (second, "<strong>42</strong>")):
        assert answer in json.dumps(cell.outputs)
        assert cell.outputs[-1].data["text/plain"].startswith("replayed")
    assert rows.outputs[-1].data["text/plain"].startswith("replayed")
    assert last.outputs[0].text == "42\n"
    assert sorted(path.name for path in inbox.iterdir()) == ["order.txt", "sent.ipynb"]
    assert dsh("check", "sent.ipynb").data["replays"]


def test_a_copy_warns_of_no_change_after_a_second_run_and_does_not_pack_itself(model, project):
    load, session = SETUP.splitlines()
    cells = ["short = 40\nshort", f"{load}\nprint('ready')", session, "%%dsh\nIs that many?"]
    write_notebook(project / "stock.ipynb", load, *cells, "# For the others\n%dsh pack stock.ipynb")
    notebook = nbformat.read("stock.ipynb", 4)
    model.script("Quite.")
    run(notebook, project, model.environment)
    del notebook.cells[0]  # It stood for an earlier run in the same kernel.
    nbformat.write(notebook, "stock.ipynb")
    dsh("pack", "stock.ipynb", "-o", "inbox/stock.ipynb")

    copy = nbformat.read("inbox/stock.ipynb", 4)
    run(copy, project / "inbox", {})

    *_, turn, last = copy.cells
    answer, footer = (output.data["text/plain"] for output in turn.outputs)
    assert (answer, footer.split()[0]) == ("Quite.", "replayed")
    assert (last.source.strip(), last.outputs) == ("# For the others", [])
