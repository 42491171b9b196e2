"""How each part of a turn looks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

from ...agent.types.events import Notice, Step, StepProgress, Turn
from ...agent.types.tool import Result
from ...display import steps as calls
from ...display.html import Drawing, blocks_html, code_html, progress_html, text_html
from ...display.markdown.html import markdown_html
from ...display.report import Block, Code, Table, Text, Tone
from ...display.text import printable
from ...system.secrets import map_strings

LONGEST_SHOWN = 8_000
MOST_ROWS = 25
WORKING = Drawing('<div class="dsh-working">Working…</div>', "Working…")


@dataclass
class Branch:
    """A step, with the steps of the subagent that it started."""

    step: Step
    children: list["Branch"] = field(default_factory=list)
    progress: StepProgress | None = None


def answer(text: str) -> Drawing:
    return Drawing(f'<div class="dsh-answer">{markdown_html(text)}</div>', printable(text).strip())


def reasoning(text: str, *, finished: bool) -> Drawing:
    """Folded. While it is being written, its last words show on the fold."""
    text = printable(text).strip()
    latest = "" if finished else f' <span class="dsh-gist">{escape(text[-90:])}</span>'
    body = f'<div class="dsh-thought">{escape(text)}</div>' if finished else ""
    state = "dsh-reasoning" if finished else "dsh-reasoning dsh-running"
    summary = f'<span class="dsh-mark">{"∴" if finished else "◌"}</span> Reasoning{latest}'
    return Drawing(_fold(state, summary, body), "∴ Reasoning")


def notice(event: Notice) -> Drawing:
    text = printable(event.text)
    tone: Tone = "warning" if event.level == "warning" else "muted"
    html = blocks_html([Text(text, tone)])
    return Drawing(f'<div class="dsh-notice dsh-{tone}">{html}</div>', text)


def footer(turn: Turn) -> Drawing:
    parts = calls.footer(turn)
    marks = ("replayed", turn.status)
    html = [f"<b>{part}</b>" if part in marks else escape(part) for part in parts]
    return Drawing(
        f'<p class="dsh-footer"><small>{" · ".join(html)}</small></p>', " · ".join(parts)
    )


def steps(branch: Branch) -> Drawing:
    return Drawing(_step_html(branch), "\n".join(_step_lines(branch)))


def _step_lines(branch: Branch) -> Iterator[str]:
    yield from calls.step_lines(branch.step)
    for child in branch.children:
        yield from (f"  {line}" for line in _step_lines(child))


def _step_html(branch: Branch) -> str:
    step = branch.step
    if items := calls.todos(step):
        return f'<ul class="dsh-todos">{"".join(_todo(*item) for item in items)}</ul>'
    tags = [step.plugin, "" if step.status in ("running", "done") else step.status]
    summary = " ".join(
        [
            f'<span class="dsh-mark">{calls.MARKS[step.status]}</span>',
            f"<b>{text_html(calls.short_name(step))}</b>",
            f'<span class="dsh-gist">{escape(calls.gist(step))}</span>',
            *(f'<small class="dsh-tag">{text_html(tag)}</small>' for tag in tags if tag),
        ]
    )
    arguments = map_strings(dict(step.arguments), _clip)
    if arguments.get("description") == calls.gist(step):
        del arguments["description"]
    body = blocks_html(calls.argument_blocks(step.tool, arguments)) + _result_html(step)
    html = _fold(f"dsh-{step.status}", summary, body)
    if branch.progress and step.status == "running":
        html += progress_html(branch.progress.message, branch.progress.fraction)
    if branch.children:
        html += f'<div class="dsh-nested">{"".join(map(_step_html, branch.children))}</div>'
    return html


def _fold(state: str, summary: str, body: str) -> str:
    return (
        f'<details class="dsh-step {state}"><summary>{summary}</summary>'
        f'<div class="dsh-body">{body}</div></details>'
    )


def _todo(status: str, text: str) -> str:
    mark = f'<span class="dsh-mark">{calls.TODO_MARKS[status]}</span>'
    return f'<li class="dsh-{status}">{mark} {text_html(text)}</li>'


def _result_html(step: Step) -> str:
    """What Python prints and displays is in the cell already."""
    if not step.result or not step.result.text or (step.tool == "Python" and step.status == "done"):
        return ""
    if step.tool == "Agent" and step.status == "done":
        return answer(step.result.text).html
    structured = _structured(step.result) if step.tool.startswith("mcp__") else None
    return (
        blocks_html([structured]) if structured else code_html(_clip(printable(step.result.text)))
    )


def _structured(result: Result) -> Block | None:
    """Records as a table, and any other JSON indented. Data that only wraps the text is left."""
    if records := _records(result.data):
        return _records_table(records)
    try:
        value = json.loads(result.text)
    except (ValueError, RecursionError):
        return None
    if records := _records(value):
        return _records_table(records)
    return Code(_clip(json.dumps(value, indent=2, ensure_ascii=False)), "json")


def _records(value: Any) -> list[dict[str, Any]]:
    """The rows of a list of objects, of an object that wraps one, or of an object of columns."""
    if isinstance(value, list):
        return value if all(isinstance(each, dict) for each in value) else []
    columns = list(value.values()) if isinstance(value, dict) else []
    if not all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns):
        return []
    wrapped = _records(columns[0]) if len(columns) == 1 else []
    return wrapped or [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _records_table(records: list[dict[str, Any]]) -> Table:
    shown = records[:MOST_ROWS]
    columns = list({key: None for record in shown for key in record})
    rows = [[_cell(record.get(key, "")) for key in columns] for record in shown]
    more = [[f"… {len(records) - MOST_ROWS:,} more"]] if len(records) > MOST_ROWS else []
    return Table(columns, rows + more)


def _cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clip(text: str) -> str:
    left = len(text) - LONGEST_SHOWN
    return text if left <= 0 else f"{text[:LONGEST_SHOWN]}\n… {left:,} more characters"
