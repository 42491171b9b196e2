"""`demo` opens JupyterLab on a copy of the demo notebooks."""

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
from .context import CommandContext
from .parser.spec import Argument, command

NOTEBOOK = "tour.ipynb"
FOLDER = f"jupyter-dsh-demo-{__version__}"
"""The copy's default folder. It is outside the store, because the gate protects the store's files.

It carries the version, because a release's recordings replay only with that release's plugins.
"""
_PACKAGE = Path(__file__).parents[1]


@command(
    "demo",
    Argument("arguments", "These go to JupyterLab, such as --port 9000.", "rest", "ARGS"),
    Argument("--folder", "Put the copy here, not in your home folder.", type=Path),
    only="terminal",
)
def demo(context: CommandContext, arguments: Sequence[str], folder: Path | None) -> Report:
    """Open JupyterLab on a copy of the demo, which needs no key and no network.

    A file that is already in the copy is never replaced.
    """
    if missing := [name for name in ("jupyterlab", "pandas", "matplotlib") if not find_spec(name)]:
        raise DshError(
            f"The demo needs {', '.join(missing)}.", f"Run: pip install {' '.join(missing)}"
        )
    copy = typed_path(folder or Path.home() / FOLDER).resolve()
    shipped = _PACKAGE / "notebooks"
    in_checkout = _PACKAGE.parent / "notebooks"
    copy_demo(shipped if shipped.is_dir() else in_checkout, copy)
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
