"""The commands `run`, which takes a turn in the terminal, and `code`, which shows its Python."""

import os
import stat
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from ...agent.types.events import Step, Turn
from ...agent.types.extension import Passage
from ...display.report import Code, Report, Text
from ...errors import DshError
from ...handover.actions import action_of
from ...system.secrets import MASK
from ..context import CommandContext
from ..parser.spec import Argument, command

LONGEST_PIPED = 200_000


@command(
    "run",
    Argument("prompt", "The prompt. `-` reads it from stdin.", "many"),
    Argument("--allow", "Add an allow rule for this turn.", "repeated", "RULE"),
    Argument("--off-peak", "Wait for the provider's cheaper hours.", "flag"),
    only="terminal",
)
def run(
    context: CommandContext, prompt: Sequence[str], allow: Sequence[str], off_peak: bool = False
) -> Report:
    """Run one turn in the terminal.

    The answer goes to stdout, and the steps to stderr. There is no kernel, so no Python tool.
    Text that is piped in is attached.
    """
    text = sys.stdin.read() if list(prompt) == ["-"] else " ".join(prompt)
    if not text.strip():
        raise DshError(
            "The prompt is empty.", 'Give one: jupyter dsh run "What is in this folder?"'
        )
    streamed = context.stream_answers()
    session = context.session
    session.gate.add("allow", allow)
    if list(prompt) != ["-"] and (piped := _piped(context)):
        attached = Passage("files", f"<stdin>\n{piped}\n</stdin>")
        session.conversation.loaded["<stdin>"] = attached
    turn = session.ask(text, off_peak=off_peak)
    return Report(_data(turn), [] if streamed else [Text(turn.text)], failed=turn.status != "done")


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


def _piped(context: CommandContext) -> str:
    """Read piped text. It stays out of the prompt, where an `@path` in it would attach a file."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError):  # stdin is closed, or is not a file.
        return ""
    if not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return ""
    context.show([Text("Reading stdin. To attach nothing, add < /dev/null", "muted")])
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as stream:
        text = stream.read(LONGEST_PIPED + 1)
    if len(text) > LONGEST_PIPED or "\0" in text:
        raise DshError(
            f"What was piped in is not text of at most {LONGEST_PIPED:,} characters.",
            "Save it as a file, and name that in the prompt.",
        )
    return text.strip("\n")


def _data(turn: Turn) -> dict[str, Any]:
    steps = [
        {"tool": step.tool, "arguments": dict(step.arguments), "status": step.status}
        | {"result": step.result and step.result.text}
        for step in turn.steps
    ]
    own = {name: getattr(turn, name) for name in ("text", "status", "model", "seconds", "replayed")}
    return own | {"steps": steps, "usage": asdict(turn.usage)}
