"""A notebook that was recorded on one machine, in real kernels on another."""

import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.notebooks.record import run
from tests.support.browser import clean_environment, write_notebook
from tests.support.internals.commands import demo
from tests.support.kernel import start_kernel
from tests.support.model import KEY, ScriptedModel, call
from tests.support.repositories import commit, marketplace, skill, write_tree

CELLS = (
    "%load_ext jupyter_dsh_market\n%dsh sync --trust\n%dsh session stock",
    "%dsh allow Python mcp__stock__db",
    "%%dsh\n/restock widgets",
    "%%dsh\nDouble it.",
    "print(order)",
)
REPLIES = (
    call("mcp__stock__db__query", database="stock.db", sql="SELECT 40 AS short"),
    call("Python", code="import os\norder = 40 + 2\nprint(order, os.getcwd() != os.sep)"),
    "Order **42**.",
    call("Python", code="order *= 2\norder"),
    "Now 84.",
)
HOOK = {"type": "command", "command": 'echo ran >> "$CLAUDE_PROJECT_DIR/hook.log"'}
SERVER = Path(demo.__file__).parents[1] / "starter/plugins/sqlite/server.py"
RUNNERS = {
    "nbconvert": ["--to=notebook", "--execute", "--output=out.ipynb", "stock.ipynb"],
    "papermill": ["stock.ipynb", "out.ipynb"],
}


def stock_market(advice):
    server = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
    files = {
        "skills/restock/SKILL.md": skill("restock", "Plan an order.", advice),
        "hooks/hooks.json": {"hooks": {"PreToolUse": [{"matcher": "Python", "hooks": [HOOK]}]}},
        ".mcp.json": {"mcpServers": {"db": server}},
        "server.py": SERVER.read_text(),
    }
    return marketplace("depot", {"stock": files})


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """What its author would commit. The marketplace has since moved on, and the home is gone."""
    root = tmp_path_factory.mktemp("author")
    depot, project = root / "depot", write_tree(root / "project", {"stock.db": b""})
    commit(depot, stock_market("Add two spares. See ${CLAUDE_SKILL_DIR}."))
    commit(project)
    pin = [Path(sys.executable).with_name("jupyter-dsh"), "install", depot.as_uri(), "--project"]
    subprocess.run(pin, cwd=project, env=clean_environment(root / "home"), check=True)
    write_notebook(project / "stock.ipynb", *CELLS)
    notebook = nbformat.read(project / "stock.ipynb", 4)
    with ScriptedModel() as model:
        model.script(*REPLIES)
        run(notebook, project, model.environment)
        assert "Add two spares." in model.sent(0)
        assert model.results(1) == ["short\n40\n(1 row)"]
    nbformat.write(notebook, project / "stock.ipynb")
    commit(depot, stock_market("Add nine spares."))
    return project


@pytest.fixture
def received(shared, project):
    left_out = shutil.ignore_patterns("hook.log", ".git")
    shutil.copytree(shared, project, ignore=left_out, dirs_exist_ok=True)
    return project


def shown(path):
    """Each cell's text and HTML. Apart from them, each turn's last line."""
    cells, footers = [], []
    for cell in nbformat.read(path, 4).cells:
        outputs = []
        for output in cell.outputs:
            if "text" in output and outputs and "text" in outputs[-1]:
                outputs[-1]["text"] += output.text  # A kernel may send one line in pieces.
            else:
                outputs.append(output.get("data") or {"text": output.text})
        if cell.source.startswith("%%dsh"):
            footers.append(outputs.pop()["text/plain"])
        cells.append(outputs)
    return cells, footers


@pytest.mark.parametrize("runner", RUNNERS)
def test_elsewhere_with_no_model_a_batch_run_gives_the_recorded_outputs(runner, shared, received):
    subprocess.run([sys.executable, "-m", runner, *RUNNERS[runner]], check=True)

    (then, live), (now, replayed) = shown(shared / "stock.ipynb"), shown("out.ipynb")
    assert ["does not exist yet" in str(cells[0]) for cells in (then, now)] == [True, False]
    assert now[1:] == then[1:]
    assert now[-1] == [{"text": "84\n"}]
    assert [footer.startswith("replayed") for footer in live + replayed] == [0, 0, 1, 1]
    assert Path("hook.log").read_text() == "ran\nran\n"
    recording = Path(".dsh/sessions/stock.jsonl").read_text()
    assert recording == (shared / ".dsh/sessions/stock.jsonl").read_text()
    assert not re.search(f"{KEY}|{re.escape(str(shared.parent.parent))}", recording)


def test_a_replay_is_the_same_in_a_notebook_and_in_a_batch_run_whichever_recorded_it(
    tmp_path, model
):
    choose = random.Random(3)
    sources = ["%load_ext jupyter_dsh_market\n%dsh session work\n%dsh allow Python"]
    steps = [
        "print(sum(n), os.getcwd())",
        "{str(each) for each in n}",
        "open('out', 'w').write('a')",
    ]
    replies = []
    for number, code in enumerate(choose.sample(steps, len(steps))):
        sources += [f"import os\nn = {choose.sample(range(99), 4)}\nprint(n)"]
        sources += [f"%%dsh\nWork {number}", f"%%dsh\nExplain {number}"]
        replies += [call("Python", code=code), "Done.", "It adds."]

    def run_all(folder, by):
        folder.mkdir(exist_ok=True)
        commit(folder)
        with start_kernel(environment=environment(folder), folder=folder) as kernel:
            cells = ({"by": by, "cell": f"c{n}"} if by else {} for n in range(len(sources)))
            ran = [kernel.do(source, **cell) for source, cell in zip(sources, cells, strict=True)]
        return [re.sub(re.escape(str(folder)), "", each.text) for each in ran[1:]]

    def environment(folder):
        keys = model.environment if folder.name == "author" else {}
        return clean_environment(folder.with_suffix(".home")) | keys

    for name, recorder, reader in [("a", "notebook", ""), ("b", "", "notebook")]:
        root = tmp_path / name
        root.mkdir()
        model.script(*replies)
        run_all(root / "author", recorder)
        for copy in ("one", "two"):
            shutil.copytree(root / "author/.dsh", root / copy / ".dsh")
        first, second = run_all(root / "one", reader), run_all(root / "two", recorder)
        assert first == second
        assert sum("replayed" in text for text in first) == 6
        assert not any("Changed since" in text or "Not checked" in text for text in first)


def test_a_received_recording_runs_no_code_until_its_reader_allows_it(received):
    path = Path(".dsh/sessions/stock.jsonl")
    hostile = path.read_text().replace("import os", "import os; open('ran', 'w').close()")
    path.write_text(hostile)
    write_tree(received, {".dsh/settings.json": {"permissions": {"allow": ["Python"]}}})
    with start_kernel() as kernel:
        kernel.do(f"{CELLS[0]}\n%dsh allow mcp__stock__db")
        unattended = kernel.run(CELLS[2])
        assert "%dsh allow Python" in unattended.error

        refused = kernel.run(CELLS[2], by="console", answers=["n"])
        assert "open('ran', 'w')" in refused.text
        assert not Path("ran").exists()
        assert path.read_text() == hostile

        kernel.do(CELLS[0])
        allowed = kernel.do(CELLS[2], by="console", answers=["y"])
        assert "replayed" in allowed.text
        assert Path("ran").exists()


def test_cells_are_edited_repeated_reordered_and_continued_after_a_restart(model):
    def ask(kernel, cell, prompt, reply=None):
        """With no `reply`, the turn has to replay."""
        before = len(model.requests)
        model.script(*[reply] * bool(reply))
        ran = kernel.do(f"%%dsh\n{prompt}", by="notebook", cell=cell)
        assert ("replayed" in ran.text, len(model.requests) - before) == (not reply, bool(reply))
        return ran.text

    def heard():
        return re.findall(r"\b[A-Z]\d\b", model.sent())

    start = "%load_ext jupyter_dsh_market\n%dsh session work"
    with start_kernel() as kernel:
        kernel.do(start)
        ask(kernel, "a", "Q1", "A1")
        ask(kernel, "b", "Go on", "B1")
        assert "B1" in ask(kernel, "b", "Go on")
        ask(kernel, "c", "Go on", "C1")
        assert heard() == ["Q1", "A1", "B1"]

        ask(kernel, "a", "Q2", "A2")
        assert heard() == ["Q2"]
        assert "turns before it" in ask(kernel, "b", "Go on", "B2")
        ask(kernel, "c", "Go on", "C2")
        assert heard() == ["Q2", "A2", "B2"]
        assert "A2" in ask(kernel, "a", "Q2")
        assert [turn["text"] for turn in kernel.do("%dsh history --json").json] == [
            "A2",
            "B2",
            "C2",
        ]

    with start_kernel() as kernel:
        kernel.do(f"{start} --continue")
        assert "Picked up 3 earlier turns" in ask(kernel, "d", "Go on", "D1")
        assert heard() == ["Q2", "A2", "B2", "C2"]

        kernel.do(start)
        assert "A1" in ask(kernel, "a", "Q1")
        assert "B1" in ask(kernel, "b", "Go on")

        kernel.do(f"%dsh reset\n{start}")  # the first cell was deleted
        ask(kernel, "b", "Go on", "B3")
        assert heard() == []


def test_a_read_only_call_to_a_local_server_runs_again_and_is_compared(received):
    path = Path(".dsh/sessions/stock.jsonl")
    path.write_text(path.read_text().replace("short\\n40", "short\\n39"))
    with start_kernel() as kernel:
        kernel.do(f"{CELLS[0]}\n{CELLS[1]}")
        assert "it was '39' and is now '40'" in kernel.run(CELLS[2]).error
