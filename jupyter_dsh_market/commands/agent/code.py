"""The commands `code` and `insert`, which give the user the code of the last turn."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from ...agent.types.events import Step
from ...display.report import Code, Report, Text
from ...errors import DshError
from ...handover.actions import action_of
from ...system.secrets import MASK
from ..context import CommandContext
from ..parser.spec import Argument, command


@command("code", only="kernel")
def code(context: CommandContext) -> Report:
    """Show the Python that the last turn ran.

    Of code that failed, the statements that succeeded are kept. No cell is added, because Run All
    would then run the code twice: once in the turn and once in the new cell.
    """
    from ...handover.freezing.python import code_that_ran  # It imports IPython.

    latest = context.session.conversation.latest
    ran = []
    for step in latest.turn.steps if latest else ():
        result = step.result.text if step.result else ""
        action = action_of(step.tool, step.arguments, step.status, step.plugin, result)
        if action and action.tool == "Python" and (source := code_that_ran(action)):
            ran.append(replace(step, arguments={"code": source}))
    if not ran:
        raise DshError("The last turn ran no Python.", "`%dsh history` lists the turns.")
    source = ran[0].arguments["code"] if len(ran) == 1 else _as_one_cell(ran)
    advice = "To keep this code, paste it over the prompt cell, so that it runs only once."
    if MASK in source:
        advice += f" First put the secret in place of {MASK}."
    return Report({"code": source}, [Code(source, "python"), Text(advice, "muted")])


@command(
    "insert",
    Argument("number", "Which suggestion, if there are several. They count from 1.", "optional"),
    only="kernel",
)
def insert(context: CommandContext, number: str | None) -> Report:
    """Replace this cell by the code that the last turn suggested.

    A front end without our extension cannot let the agent edit the notebook, so it suggests edits.
    """
    from IPython.core.getipython import get_ipython

    latest = context.session.conversation.latest
    steps = latest.turn.steps if latest else ()
    sources = [
        step.arguments["new_source"]
        for step in steps
        if step.tool == "NotebookEdit" and step.result and step.result.data == {"suggested": True}
    ]
    if not sources:
        raise DshError("The last turn suggested no cell.", "Ask the agent to write one.")
    choices = {str(index): source for index, source in enumerate(sources, 1)}
    source = choices.get(number or "1") if number or len(sources) == 1 else None
    if source is None:
        raise DshError(f"Choose one of the last turn's suggestions, from 1 to {len(sources)}.")
    if MASK in source:
        cause = f"The suggestion has {MASK} in place of a secret, which the model was not shown."
        raise DshError(cause, "Copy the lines that you need.")
    if shell := get_ipython():
        shell.set_next_input(source, replace=True)
    return Report({"code": source})


def _as_one_cell(steps: Sequence[Step]) -> str:
    """Join the calls into one cell, in which their cell magics and separate plots still work."""
    from IPython.core.inputtransformer2 import cell_magic

    parts = []
    for step in steps:
        source = step.arguments["code"].strip("\n")
        parts.append("".join(cell_magic(source.splitlines(keepends=True))).rstrip("\n"))
        has_drawn = step.result and step.result.images and "matplotlib.pyplot" in sys.modules
        if has_drawn and step is not steps[-1] and not source.endswith("show()"):
            parts[-1] += "\nimport matplotlib.pyplot as plt\nplt.show()"
    return "\n\n".join(parts)
