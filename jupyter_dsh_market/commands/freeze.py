"""The command `freeze`, which turns a notebook's conversation into plain cells."""

from dataclasses import asdict

from ..config import typed_path
from ..display.report import Report, Text
from ..errors import DshError
from .context import CommandContext
from .handover import NOTEBOOK, OUTPUT, chosen_notebook
from .parser.spec import Argument, command


@command("freeze", NOTEBOOK, OUTPUT, Argument("--force", "Replace OUT if it exists.", "flag"))
def freeze(
    context: CommandContext, notebook: str | None, output: str | None, force: bool = False
) -> Report:
    """Write a plain copy of a notebook, which needs neither a model nor this package.

    Prompts and answers become Markdown, and the agent's work becomes code cells. Nothing is run.
    """
    from ..handover.freezing.notebook import freeze_notebook  # It imports IPython.

    source = chosen_notebook(context, notebook)
    target = typed_path(output) if output else source.path.with_suffix(".frozen.ipynb")
    if target.exists() and not (force or target.samefile(source.path)):
        raise DshError(f"{target} exists already.", "Give -o another name, or add --force.")
    frozen = freeze_notebook(source, target, context.market.loadout())
    turns = "1 turn" if frozen.turns == 1 else f"{frozen.turns} turns"
    blocks = [Text(f"Wrote {output or target.name}, with {turns} as plain cells.")]
    blocks += [Text(f"Keep {each} beside it. The code uses its files.") for each in frozen.copies]
    blocks += [Text(each, "warning") for each in frozen.warnings]
    return Report({"path": str(target), **asdict(frozen)}, blocks)
