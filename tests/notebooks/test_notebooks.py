"""After an intended change to what the notebooks show, run `python -m tests.notebooks.record`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import nbformat
import pytest

from jupyter_dsh_market import Market
from tests.notebooks.record import NOTEBOOKS
from tests.support.repositories import commit, git

NAMES = sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb") if "." not in path.stem)
FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


@pytest.fixture
def copy(project):
    """The notebooks in a folder of a repository, as they are in a checkout."""
    made = shutil.ignore_patterns("data", "plugins", "*.*.ipynb", ".ipynb_checkpoints")
    shutil.copytree(NOTEBOOKS, project / "notebooks", ignore=made)
    commit(project)
    return project / "notebooks"


def nbval(path):
    """It compares text and HTML. Of a plot it compares the size, and replay checks the data."""
    command = [sys.executable, "-m", "pytest", "-p", "nbval.plugin", "-p", "no:cacheprovider"]
    command += ["--nbval", "--nbval-current-env", "-rfp", path]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def figures(text):
    return {float(each.replace(",", "")) for each in FIGURE.findall(text)}


@pytest.mark.parametrize("name", NAMES)
def test_with_no_model_a_notebook_gives_its_stored_outputs_and_leaves_git_clean(name, copy):
    cells = code_cells(nbformat.read(copy / f"{name}.ipynb", 4))
    assert all(cell.execution_count for cell in cells), "nbval does not compare an unrun cell"

    ran = nbval(copy / f"{name}.ipynb")

    assert ran.returncode == 0, ran.stdout
    assert f"{len(cells)} passed" in ran.stdout
    assert git(copy, "status", "--porcelain") == ""
    elsewhere = Market(copy.parent)
    assert elsewhere.installed() == []
    assert [source.id for source in elsewhere.sources()] == ["starter"]


def test_nbval_fails_each_cell_whose_text_html_or_printed_figure_was_changed(copy):
    notebook = nbformat.read(copy / "tour.ipynb", 4)
    install, _, session, turn, *_ = code_cells(notebook)
    install.outputs[0].data["text/plain"] += "."
    session.outputs[0].data["text/html"] += "<br>"
    printed = next(output for output in turn.outputs if output.output_type == "stream")
    printed.text = printed.text.replace("25461", "25462")
    nbformat.write(notebook, copy / "tour.ipynb")

    report = nbval(copy / "tour.ipynb").stdout

    assert re.findall(r"FAILED \S+::Cell (\d)", report) == ["0", "2", "3"]
    assert report.count("Cell outputs differ") >= 3


@pytest.mark.parametrize("name", NAMES)
def test_every_figure_in_a_scripted_answer_is_in_a_prompt_or_result_before_it(name):
    known, stated = set(), set()
    for line in (NOTEBOOKS / f".dsh/sessions/{name}.jsonl").read_text("utf-8").splitlines():
        threads = json.loads(line)["threads"]
        main = threads.pop("main")
        for message in [each for thread in (*threads.values(), main) for each in thread]:
            known |= figures(message.get("prompt", ""))
            for outcome in message.get("outcomes", ()):
                if outcome["tool"] != "Agent":  # whose result is scripted too
                    known |= figures(outcome["result"]["text"].replace(",", ", "))
                    known |= figures(outcome["result"]["text"])
            said = figures(" ".join(part.get("text", "") for part in message.get("parts", ())))
            assert said <= known
            stated |= said
    assert stated


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_says_that_it_is_scripted_and_is_fit_to_ship(name):
    text = (NOTEBOOKS / f"{name}.ipynb").read_text("utf-8")
    notebook = nbformat.reads(text, 4)
    settings = tomllib.loads((NOTEBOOKS.parent / "pyproject.toml").read_text("utf-8"))
    shipped = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]

    assert "were scripted, and its tools really run" in notebook.cells[0].source
    assert f"notebooks/{name}.ipynb" in shipped
    pictures = json.dumps([cell.get("attachments") for cell in notebook.cells])
    assert len(text) - len(pictures) < 100_000
    assert "jupyter.widget" not in text
    text += (NOTEBOOKS / f".dsh/sessions/{name}.jsonl").read_text("utf-8")
    assert not re.search(r"(?<![\w>+/])/(?:tmp|home|Users|root|var|usr|opt)/", text)
