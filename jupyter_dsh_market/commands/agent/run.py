"""The command `run`, which takes one turn in the terminal."""

import os
import stat
import sys
from collections.abc import Sequence
from dataclasses import asdict
from io import TextIOWrapper
from typing import Any

from ...agent.types.events import Turn
from ...agent.types.extension import Passage
from ...display.report import Report, Text
from ...errors import DshError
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
    text = _read_stdin() if list(prompt) == ["-"] else " ".join(prompt)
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


def _piped(context: CommandContext) -> str:
    """Read piped text. It stays out of the prompt, where an `@path` in it would attach a file."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError):  # stdin is closed, or is not a file.
        return ""
    if not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return ""
    context.show([Text("Reading stdin. To attach nothing, add < /dev/null", "muted")])
    text = _read_stdin(LONGEST_PIPED + 1)
    if len(text) > LONGEST_PIPED or "\0" in text:
        raise DshError(
            f"What was piped in is not text of at most {LONGEST_PIPED:,} characters.",
            "Save it as a file, and name that in the prompt.",
        )
    return text.strip("\n")


def _read_stdin(most: int = -1) -> str:
    """Read UTF-8 whatever the locale is, without the byte order mark that Windows may add."""
    if isinstance(sys.stdin, TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
    return sys.stdin.read(most) if sys.stdin else ""


def _data(turn: Turn) -> dict[str, Any]:
    steps = [
        {"tool": step.tool, "arguments": dict(step.arguments), "status": step.status}
        | {"result": step.result and step.result.text}
        for step in turn.steps
    ]
    own = {name: getattr(turn, name) for name in ("text", "status", "model", "seconds", "replayed")}
    return own | {"steps": steps, "usage": asdict(turn.usage)}
