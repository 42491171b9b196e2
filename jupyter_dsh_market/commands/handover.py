"""The commands that prepare a notebook for someone else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from ..config import typed_path
from ..display.report import Report, Text
from ..errors import DshError
from ..phrases import counted, listed
from .context import CommandContext
from .parser.spec import Argument, command

if TYPE_CHECKING:  # Every command that is listed below these would wait for their imports.
    from ..handover.check import Finding
    from ..handover.notebook import Notebook

NOTEBOOK = Argument(
    "notebook", "The notebook's file. In a notebook, the default is that one.", "optional"
)
OUTPUT = Argument("--output", "The file to write.", metavar="OUT", short="-o")


def chosen_notebook(context: CommandContext, notebook: str | None) -> Notebook:
    """Read the notebook that was named, or else the one that the command runs in."""
    from ..handover.notebook import read_notebook

    path = typed_path(notebook) if notebook else context.own_notebook()
    if path is None:
        raise DshError("No notebook is named.", "Give the path of its .ipynb file.")
    context.save_if_open(path)
    return read_notebook(path)


@command("check", NOTEBOOK)
def check(context: CommandContext, notebook: str | None) -> Report:
    """Say whether a notebook will replay for someone else, without running it.

    It fails if a prompt has no take, a plugin is not pinned, or a file would not be in a clone.
    """
    from ..handover.check import examine, recorded_data
    from ..handover.inventory import Inventory

    inventory = Inventory(chosen_notebook(context, notebook))
    findings, name = examine(inventory), inventory.notebook.path.name
    summary = f"{name} should replay for someone else."
    if problems := sum(finding.is_problem for finding in findings):
        summary = f"{name} will not replay for someone else: {counted(problems, 'problem')}."
    elif not inventory.takes:
        summary = f"{name} has no turn to replay."
    counts = recorded_data(inventory)
    contents = f"Its recording holds {_listing(counts)}." if counts else ""
    return _report(summary, findings, contents, {"replays": not problems, "holds": counts})


@command("pack", NOTEBOOK, OUTPUT)
def pack(context: CommandContext, notebook: str | None, output: str | None) -> Report:
    """Write a copy of a notebook that carries its pins and takes, to send as one file.

    The default is NAME.packed.ipynb, beside the notebook. The copy grants no trust or permission.
    """
    from ..handover.check import EARLIER_TAKE, recorded_data
    from ..handover.inventory import Inventory
    from ..handover.pack import write_packed

    inventory = Inventory(chosen_notebook(context, notebook))
    target = typed_path(output) if output else inventory.notebook.path.with_suffix(".packed.ipynb")
    packed, findings = write_packed(inventory, target)
    counts = {"pin": len(packed.pins), **recorded_data(inventory)}
    counts.pop(EARLIER_TAKE, None)
    contents = f"It carries {_listing(counts)}."
    data = {"path": str(target.absolute()), "holds": counts}
    return _report(f"Wrote {output or target.name}.", findings, contents, data)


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
    turns = counted(frozen.turns, "turn")
    blocks = [Text(f"Wrote {output or target.name}, with {turns} as plain cells.")]
    blocks += [Text(f"Keep {each} beside it. The code uses its files.") for each in frozen.copies]
    blocks += [Text(each, "warning") for each in frozen.warnings]
    return Report({"path": str(target), **asdict(frozen)}, blocks)


def _listing(counts: Mapping[str, int]) -> str:
    return listed(counted(number, noun) for noun, number in counts.items() if number)


def _report(
    summary: str, findings: Sequence[Finding], contents: str, data: Mapping[str, object]
) -> Report:
    failed = any(finding.is_problem for finding in findings)
    blocks = [Text(summary, "error" if failed else "success")]
    for finding in findings:
        text = f"{finding.message} {finding.remedy}".strip()
        blocks.append(Text(f"Problem: {text}" if finding.is_problem else f"Note: {text}"))
    blocks += [Text(contents, "muted")] if contents else []
    said = {"summary": summary, "findings": list(map(asdict, findings)), "contents": contents}
    return Report({**data, **said}, blocks, failed)
