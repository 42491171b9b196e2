"""`demo`."""

import os
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from ..config import find_project, typed_path
from ..display.report import Report, Text
from ..errors import DshError
from ..system.files import JsonFile, writing
from ..version import __version__
from .parser.context import Context
from .parser.spec import Argument, Command

NOTEBOOK = "tour.ipynb"
FOLDER = f"jupyter-dsh-demo-{__version__}"
"""Not in the store, whose files the gate guards. A release's recordings need its own plugins."""
_PACKAGE = Path(__file__).parents[1]


def demo(context: Context, arguments: Sequence[str], folder: Path | None) -> Report:
    """Open JupyterLab on a copy of the demo, which needs no key and no network.

    A file that is already in the copy is never replaced.
    """
    if missing := [name for name in ("jupyterlab", "pandas", "matplotlib") if not find_spec(name)]:
        raise DshError(
            f"The demo needs {', '.join(missing)}.", f"Run: pip install {' '.join(missing)}"
        )
    copy = typed_path(folder or Path.home() / FOLDER).resolve()
    shipped = _PACKAGE / "notebooks"
    copy_demo(shipped if shipped.is_dir() else _PACKAGE.parent / "notebooks", copy)  # a checkout
    context.show([Text(f"Your copy of the demo is in {copy}.")])
    from jupyterlab.labapp import LabApp

    os.chdir(copy)
    chosen = any("default_url" in word for word in arguments)
    opening = [] if chosen else [f"--LabApp.default_url=/lab/tree/{NOTEBOOK}"]
    LabApp.launch_instance(argv=[*opening, *arguments])  # type: ignore[no-untyped-call]
    return Report({"folder": str(copy)})


def copy_demo(original: Path, copy: Path) -> None:
    if not (original / NOTEBOOK).is_file():
        raise DshError("This installation has no demo.", "Install jupyter-dsh-market again.")
    with writing(copy):
        for path in original.rglob("*"):
            target = copy / path.relative_to(original)
            if path.is_file() and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
    if find_project(copy) != copy:
        # Otherwise the recording would be looked for in the repository around the copy.
        with JsonFile(copy / "dsh.lock").edit() as lock:
            lock["plugins"] = {}


COMMANDS = (
    Command(
        "demo",
        demo,
        (
            Argument("arguments", "Passed to JupyterLab, such as --port 9000.", "rest", "ARGS"),
            Argument("--folder", "Where the copy goes. By default, in your home.", type=Path),
        ),
        only="terminal",
    ),
)
