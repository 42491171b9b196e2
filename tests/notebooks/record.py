"""Make the notebooks' lock, recordings and stored outputs anew.

    python -m tests.notebooks.record [NAME...]

Edit a notebook's cells in the notebook, and what the model says in `replies.py`.
"""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from tests.notebooks.replies import REPLIES
from tests.support.browser import clean_environment
from tests.support.kernel import start_kernel
from tests.support.model import ScriptedModel

NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"
IMAGES = NOTEBOOKS.parent / "docs/images"
LOCKED = ("dataframes", "analysis-review", "raw-data-guard", "sqlite")
WIDGET = "application/vnd.jupyter.widget-view+json"


def lock():
    (NOTEBOOKS / "dsh.lock").write_text(json.dumps({"version": 1, "plugins": {}}))
    command = [Path(sys.executable).with_name("jupyter-dsh"), "install", *LOCKED, "--project"]
    with TemporaryDirectory() as home:
        subprocess.run(command, cwd=NOTEBOOKS, env=clean_environment(home), check=True)


def run(notebook, project, variables):
    """Run All as JupyterLab would, in a new kernel and an empty home."""
    with TemporaryDirectory() as home:
        environment = clean_environment(home) | variables
        with start_kernel(environment=environment, folder=project) as kernel:
            cells = (cell for cell in notebook.cells if cell.cell_type == "code")
            for count, cell in enumerate(cells, 1):
                ran = kernel.do(cell.source, by="notebook", cell=cell.id)
                cell.execution_count, cell.outputs = count, list(stored(ran))


def stored(ran):
    """A cell's outputs, with a widget's text in place of a widget that has no kernel behind it."""
    for output in ran.outputs:
        if "text" in output:
            yield nbformat.v4.new_output("stream", **output)
            continue
        output["data"].pop(WIDGET, None)
        kind = "execute_result" if "execution_count" in output else "display_data"
        yield nbformat.v4.new_output(kind, **output)


def leave_out_packages(path):
    """The stored outputs have to hold for whichever pandas a reader has."""
    lines = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    kept = ({key: value for key, value in line.items() if key != "packages"} for line in lines)
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in kept), "utf-8")


def attach_pictures(notebook):
    """A notebook holds its own copy of each picture that it takes from the manual."""
    for cell in notebook.cells:
        for name in re.findall(r"\(attachment:(.+?)\)", cell.source):
            picture = base64.b64encode((IMAGES / name).read_bytes()).decode()
            cell.setdefault("attachments", {})[name] = {"image/png": picture}


def record(name):
    """The outputs that are kept are those of a replay, which is what a reader will get."""
    path, recording = NOTEBOOKS / f"{name}.ipynb", Path(".dsh", "sessions", f"{name}.jsonl")
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as first, TemporaryDirectory() as second, ScriptedModel() as model:
        for project in (first, second):
            shutil.copy(NOTEBOOKS / "dsh.lock", project)
            shutil.copy(path, project)
        model.script(*REPLIES[name])
        run(notebook, first, model.environment)
        assert len(model.requests) == len(REPLIES[name]), "some replies were never asked for"
        leave_out_packages(first / recording)
        shutil.copytree(Path(first, ".dsh"), Path(second, ".dsh"))
        run(notebook, second, {})
        shutil.copy(first / recording, NOTEBOOKS / recording)
    attach_pictures(notebook)
    nbformat.write(notebook, path)
    print(f"Recorded {path.name}")


if __name__ == "__main__":
    lock()
    for each in sys.argv[1:] or REPLIES:
        record(each)
