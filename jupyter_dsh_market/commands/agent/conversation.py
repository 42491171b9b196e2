"""The commands for the conversation's recording, turns and cost."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ...display.report import Report, Table, Text, Tone
from ...errors import DshError
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..parser.words import free_text, verbatim
from ..wording import one_line

if TYPE_CHECKING:
    from ...agent.types.events import Usage

_MODES = {
    "auto": "Unchanged turns replay; the others go live and are recorded.",
    "replay": "Every turn replays, and one that has changed fails.",
    "live": "Every turn goes live and is recorded.",
}


def _recordings(context: CommandContext) -> Iterable[str]:
    return sorted(path.stem for path in context.market.project.glob(".dsh/sessions/*.jsonl"))


def _from_here(path: Path) -> str:
    """Return a path relative to the working folder.

    The project may be a folder above the notebook, and outputs should hold no full path.
    """
    try:
        return Path(os.path.relpath(path)).as_posix()
    except (OSError, ValueError):  # The working folder has gone, or is on another drive.
        return str(path)


@command(
    "session",
    Argument(
        "name",
        "The name of the recording. Leave it out to list them.",
        "optional",
        complete=_recordings,
    ),
    Argument("--replay", "Never call the model; fail a turn that has changed.", "flag"),
    Argument("--live", "Call the model even where a turn could replay.", "flag"),
    Argument("--continue", "Go on from the turns that were last recorded.", "flag"),
    only="kernel",
)
def session(
    context: CommandContext, name: str = "", replay: bool = False, live: bool = False, **flags: bool
) -> Report:
    """Record the conversation in `.dsh/sessions/NAME.jsonl`, so that Run All replays it."""
    if replay and live:
        raise DshError("--replay and --live cannot be used together.")
    if not name:
        recorder, names = context.session.replay, list(_recordings(context))
        now = "This conversation is not recorded."
        if recorder:
            now = f"Session {recorder.recording.name}, recorded in {recorder.recording.path}"
        known = [Text(f"Recordings: {', '.join(names)}", "muted")] if names else []
        return Report(
            {"name": recorder and recorder.recording.name, "recordings": names}, [Text(now), *known]
        )
    dropped = sum(not entry.id for entry in context.session.conversation.entries)
    recorder = context.session.record(
        name,
        "replay" if replay else "live" if live else "auto",
        resume=flags.get("continue", False),
    )
    recording = recorder.recording
    path = recording.shown_path
    blocks = [
        Text(f"Session {name}, recorded in {_from_here(recording.path)}", "success"),
        Text(_MODES[recorder.mode], "muted"),
    ]
    if not recording.exists:
        level: Tone = "warning" if recorder.mode == "replay" else "muted"
        blocks.append(Text("That file does not exist yet, so there is nothing to replay.", level))
    if dropped:
        left_out = counted(dropped, "earlier turn")
        restart = f"A new conversation starts, and the recording leaves out {left_out}."
        remedy = "To record a turn, put its cell below this one and run it again."
        blocks.append(Text(f"{restart} {remedy}", "warning"))
    if recording.damage:
        blocks.append(
            Text(f"{recording.damage} Its turn is lost; the others are whole.", "warning")
        )
    return Report(
        {"name": name, "path": path, "mode": recorder.mode, "turns": len(recording.head)}, blocks
    )


@command("history", only="kernel")
def history(context: CommandContext) -> Report:
    """List the turns of the conversation."""
    turns = context.session.turns
    data = [
        {
            "prompt": turn.prompt,
            "text": turn.text,
            "steps": [{"tool": step.tool, "status": step.status} for step in turn.steps],
            "status": turn.status,
            "replayed": turn.replayed,
            "usage": asdict(turn.usage),
        }
        for turn in turns
    ]
    rows = [
        [
            str(number),
            one_line(turn.prompt, 60),
            one_line(turn.text, 60),
            str(len(turn.steps)),
            "replayed" if turn.replayed else turn.status,
        ]
        for number, turn in enumerate(turns, 1)
    ]
    table = Table(["Turn", "Prompt", "Answer", "Steps", "Status"], rows)
    return Report(data, [table if rows else Text("No turns yet.", "muted")])


@command("undo", only="kernel")
def undo(context: CommandContext) -> Report:
    """Drop the last turn from the conversation."""
    turn = context.session.undo()
    kept = "What it did remains: variables, files and anything that it sent."
    return Report(
        {"prompt": turn.prompt},
        [Text(f"Dropped: {one_line(turn.prompt, 60)}"), Text(kept, "muted")],
    )


@command("reset", only="kernel")
def reset(context: CommandContext) -> Report:
    """Start a new conversation. Variables, rules and the model stay."""
    count = len(context.session.turns)
    context.session.reset()
    return Report({"dropped": count}, [Text("A new conversation starts.", "success")])


@command(
    "compact",
    Argument("focus", "Say what the summary should focus on.", "any", type=verbatim),
    only="kernel",
)
def compact(context: CommandContext, focus: list[str]) -> Report:
    """Replace the conversation by the model's summary of it."""
    return Report({"usage": asdict(context.session.compact(free_text(focus)).usage)})


@command("cost", only="kernel")
def cost(context: CommandContext) -> Report:
    """Show the tokens and cost of the session and its subagents, for each model."""
    spent, total = dict(context.session.spent), context.session.usage
    data = {**asdict(total), "models": {name: asdict(usage) for name, usage in spent.items()}}
    uncounted = [Text("The engine's tokens are not counted.", "warning")]
    notes = uncounted if context.session.engine else []
    if not spent:
        return Report(data, notes or [Text("No model has been called.", "muted")])
    rows = [_cost_row(name, usage) for name, usage in spent.items()]
    rows += [_cost_row("Total", total)] if len(spent) > 1 else []
    columns = ["Model", "Requests", "Input", "Cached", "Output", "Cost"]
    return Report(data, [Table(columns, rows), *notes])


def _cost_row(name: str, usage: Usage) -> list[str]:
    counts = (usage.requests, usage.input_tokens, usage.cached_tokens, usage.output_tokens)
    price = "no known price" if usage.cost is None else f"${usage.cost:.4f}"
    return [name, *(f"{count:,}" for count in counts), price]
