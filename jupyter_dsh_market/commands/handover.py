"""The commands that prepare a notebook for someone else."""

from pathlib import Path

from ..config import typed_path
from ..errors import DshError
from ..handover.notebook import Notebook, read_notebook
from .context import CommandContext
from .parser.spec import Argument

NOTEBOOK = Argument(
    "notebook", "The notebook's file. In a notebook, the default is that one.", "optional"
)
OUTPUT = Argument("--output", "The file to write.", metavar="OUT", short="-o")


def chosen_notebook(context: CommandContext, notebook: str | None) -> Notebook:
    """Read the notebook that was named, or else the one that the command runs in."""
    path: Path | None = typed_path(notebook) if notebook else context.own_notebook()
    if path is None:
        raise DshError("No notebook is named.", "Give the path of its .ipynb file.")
    return read_notebook(path)
