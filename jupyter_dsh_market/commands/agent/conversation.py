"""Commands about the conversation: its model, its recording, its turns and their cost."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from ...agent.settings import EFFORTS
from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...system.files import preferences
from ...system.secrets import redact_url
from ..parser.context import Context
from ..parser.spec import Argument, Command
from ..parser.typed import free_text, verbatim

if TYPE_CHECKING:
    from ...agent.types.events import Usage

_MODES = {
    "auto": "Unchanged turns replay; the others go live and are recorded.",
    "replay": "Every turn replays, and one that has changed fails.",
    "live": "Every turn goes live and is recorded.",
}


def model(
    context: Context, name: str = "", base_url: str = "", effort: str = "", save: bool = False
) -> Report:
    """Show or choose the model: `provider:name`, or a name at an OpenAI-compatible endpoint."""
    session = context.session
    save = save or context.surface == "terminal"
    if effort and context.surface == "terminal":
        raise DshError("--effort lasts for one kernel.", "To keep it, set AgentSettings.effort.")
    if redact_url(base_url) != base_url:
        raise DshError("The base URL holds a secret.", "Take it out, and set DSH_API_KEY.")
    blocks: list[Block] = []
    if name or base_url:
        choice = session.use_model(name, base_url)
        if save:
            with preferences().edit() as saved:
                saved.update(model=choice.name, base_url=choice.base_url)
            blocks.append(
                Text("Saved. DSH_MODEL and a project's settings still come first.", "muted")
            )
    choice = session.model
    session.settings.effort = effort or session.settings.effort
    data = {
        "model": choice.name,
        "base_url": redact_url(choice.base_url),
        "effort": session.settings.effort,
        "origin": choice.origin,
        "key": choice.key_state,
    }
    labels = ["Model", "Endpoint", "Effort", "Chosen by", "Key"]
    rows = [row for row in zip(labels, data.values(), strict=True) if all(row)]
    return Report(data, [Table((), rows), *blocks])


def session(context: Context, name: str = "", replay: bool = False, live: bool = False) -> Report:
    """Record the conversation in `.dsh/sessions/NAME.jsonl`, so that Run All replays it."""
    if replay and live:
        raise DshError("--replay and --live rule each other out.")
    if not name:
        link, names = context.session.link, list(_recordings(context))
        now = f"Session {link.recording.name}." if link else "This conversation is not recorded."
        known = [Text(f"Recordings: {', '.join(names)}", "muted")] if names else []
        return Report(
            {"name": link and link.recording.name, "recordings": names}, [Text(now), *known]
        )
    dropped = sum(not entry.id for entry in context.session.conversation.entries)
    link = context.session.record(name, "replay" if replay else "live" if live else "auto")
    recording = link.recording
    path = recording.path.relative_to(recording.project).as_posix()
    blocks = [
        Text(f"Session {name}, recorded in {path}", "success"),
        Text(_MODES[link.mode], "muted"),
    ]
    if dropped:
        left_out = f"{dropped} earlier turn{'s' * (dropped > 1)}"
        afresh = f"The conversation starts afresh, and the recording leaves out {left_out}."
        remedy = "To record a turn, put its cell below this one and run it again."
        blocks.append(Text(f"{afresh} {remedy}", "warning"))
    if recording.damage:
        blocks.append(
            Text(f"{recording.damage} Its turn is lost; the others are whole.", "warning")
        )
    return Report(
        {"name": name, "path": path, "mode": link.mode, "turns": len(recording.head)}, blocks
    )


def history(context: Context) -> Report:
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
            _line(turn.prompt),
            _line(turn.text),
            str(len(turn.steps)),
            "replayed" if turn.replayed else turn.status,
        ]
        for number, turn in enumerate(turns, 1)
    ]
    table = Table(["Turn", "Prompt", "Answer", "Steps", "Status"], rows)
    return Report(data, [table if rows else Text("No turns yet.", "muted")])


def undo(context: Context) -> Report:
    """Drop the last turn from the conversation."""
    turn = context.session.undo()
    kept = "What it did remains: variables, files and anything that it sent."
    return Report(
        {"prompt": turn.prompt}, [Text(f"Dropped: {_line(turn.prompt)}"), Text(kept, "muted")]
    )


def reset(context: Context) -> Report:
    """Start the conversation afresh. Variables, rules and the model stay."""
    count = len(context.session.turns)
    context.session.reset()
    return Report({"dropped": count}, [Text("The conversation starts afresh.", "success")])


def compact(context: Context, focus: list[str]) -> Report:
    """Replace the conversation by the model's summary of it."""
    return Report({"usage": asdict(context.session.compact(free_text(focus)).usage)})


def cost(context: Context) -> Report:
    """Total the session's tokens and cost, with its subagents, by model."""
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


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:59]}…"


def _recordings(context: Context) -> Iterable[str]:
    return sorted(path.stem for path in context.market.project.glob(".dsh/sessions/*.jsonl"))


COMMANDS = [
    Command(
        "model",
        model,
        (
            Argument("name", "Such as deepseek:deepseek-flash or ollama:qwen3.", "optional"),
            Argument("--base-url", "An OpenAI-compatible endpoint.", metavar="URL"),
            Argument("--effort", "How hard the model reasons.", choices=EFFORTS),
            Argument(
                "--save", "Keep the choice for later kernels. The terminal always does.", "flag"
            ),
        ),
    ),
    Command(
        "session",
        session,
        (
            Argument(
                "name", "The recording. Without it, list them.", "optional", complete=_recordings
            ),
            Argument("--replay", "Never call the model; fail a turn that has changed.", "flag"),
            Argument("--live", "Call the model even where a turn could replay.", "flag"),
        ),
        only="kernel",
    ),
    Command("history", history, only="kernel"),
    Command("undo", undo, only="kernel"),
    Command("reset", reset, only="kernel"),
    Command(
        "compact",
        compact,
        (Argument("focus", "What to dwell on.", "any", type=verbatim),),
        only="kernel",
    ),
    Command("cost", cost, only="kernel"),
]
