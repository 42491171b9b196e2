"""Draws each part of a turn as HTML and as plain text."""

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

MAX_CHARACTERS = 8_000
MAX_ROWS = 25
WORKING = Drawing('<div class="dsh-working">Working…</div>', "Working…")


@dataclass
class StepTree:
    """A step, together with the steps of any subagent that it started."""

    step: Step
    children: list["StepTree"] = field(default_factory=list)
    progress: StepProgress | None = None


def answer(text: str) -> Drawing:
    return Drawing(f'<div class="dsh-answer">{markdown_html(text)}</div>', printable(text).strip())


def reasoning(text: str, *, finished: bool) -> Drawing:
    """Draw reasoning folded up. While it streams, the summary line shows its last words."""
    text = printable(text).strip()
    latest = "" if finished else f' <span class="dsh-gist">{escape(text[-90:])}</span>'
    body = f'<div class="dsh-thought" dir="auto">{escape(text)}</div>'
    state = "dsh-reasoning" if finished else "dsh-reasoning dsh-running"
    summary = f'<span class="dsh-mark">{"∴" if finished else "◌"}</span> Reasoning{latest}'
    return Drawing(_details_html(state, summary, body), "∴ Reasoning")


def notice(event: Notice) -> Drawing:
    text = printable(event.text)
    if event.details:
        summary = f'<span class="dsh-mark">↑</span> <span class="dsh-gist">{escape(text)}</span>'
        body = code_html(printable(event.details))
        return Drawing(_details_html("dsh-sent", summary, body), text)
    tone: Tone = "warning" if event.level == "warning" else "muted"
    html = blocks_html([Text(text, tone)])
    return Drawing(f'<div class="dsh-notice dsh-{tone}">{html}</div>', text)


def footer(turn: Turn) -> Drawing:
    parts = calls.footer(turn)
    emphasised = ("replayed", turn.status)
    html = [f"<b>{part}</b>" if part in emphasised else escape(part) for part in parts]
    return Drawing(
        f'<p class="dsh-footer"><small>{" · ".join(html)}</small></p>', " · ".join(parts)
    )


def steps(tree: StepTree) -> Drawing:
    return Drawing(_step_html(tree), "\n".join(_step_lines(tree)))


def _step_lines(tree: StepTree) -> Iterator[str]:
    yield from calls.step_lines(tree.step)
    for child in tree.children:
        yield from (f"  {line}" for line in _step_lines(child))


def _step_html(tree: StepTree) -> str:
    step = tree.step
    if items := calls.todos(step):
        return f'<ul class="dsh-todos">{"".join(_todo(*item) for item in items)}</ul>'
    tags = [step.plugin, "" if step.status in ("running", "done") else step.status]
    summary = " ".join(
        [
            f'<span class="dsh-mark">{calls.MARKS[step.status]}</span>',
            f"<b>{text_html(calls.short_name(step))}</b>",
            f'<span class="dsh-gist">{escape(calls.summary(step))}</span>',
            *(f'<small class="dsh-tag">{text_html(tag)}</small>' for tag in tags if tag),
        ]
    )
    arguments = map_strings(dict(step.arguments), _truncate)
    if arguments.get("description") == calls.summary(step):
        del arguments["description"]
    blocks = calls.argument_blocks(step.tool, arguments, _truncate(calls.diff_of(step)))
    body = blocks_html(blocks) + _result_html(step)
    if answers := calls.answers(step):
        body = blocks_html([Table((), answers)])
    html = _details_html(f"dsh-{step.status}", summary, body)
    if tree.progress and step.status == "running":
        html += progress_html(tree.progress.message, tree.progress.fraction)
    if tree.children:
        html += f'<div class="dsh-nested">{"".join(map(_step_html, tree.children))}</div>'
    return html


def _details_html(state: str, summary: str, body: str) -> str:
    return (
        f'<details class="dsh-step {state}"><summary>{summary}</summary>'
        f'<div class="dsh-body">{body}</div></details>'
    )


def _todo(status: str, text: str) -> str:
    mark = f'<span class="dsh-mark">{calls.TODO_MARKS[status]}</span>'
    return f'<li class="dsh-{status}">{mark} {text_html(text)}</li>'


def _result_html(step: Step) -> str:
    """Draw a step's result, except for Python, whose output is already in the cell."""
    if not step.result or not step.result.text or (step.tool == "Python" and step.status == "done"):
        return ""
    if step.tool == "Agent" and step.status == "done":
        return answer(step.result.text).html
    structured = _structured(step.result) if step.tool.startswith("mcp__") else None
    return (
        blocks_html([structured])
        if structured
        else code_html(_truncate(printable(step.result.text)))
    )


def _structured(result: Result) -> Block | None:
    """Return a table for a list of records, indented text for other JSON, and otherwise None.

    Structured data that holds no records is ignored, because it usually just wraps the text.
    """
    if records := _records(result.data):
        return _records_table(records)
    try:
        value = json.loads(result.text)
    except (ValueError, RecursionError):
        return None
    if records := _records(value):
        return _records_table(records)
    return Code(_truncate(json.dumps(value, indent=2, ensure_ascii=False)), "json")


def _records(value: Any) -> list[dict[str, Any]]:
    """Find the rows in a list of objects, an object that wraps one, or an object of columns."""
    if isinstance(value, list):
        return value if all(isinstance(each, dict) for each in value) else []
    columns = list(value.values()) if isinstance(value, dict) else []
    if not all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns):
        return []
    wrapped = _records(columns[0]) if len(columns) == 1 else []
    return wrapped or [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _records_table(records: list[dict[str, Any]]) -> Table:
    shown = records[:MAX_ROWS]
    columns = list({key: None for record in shown for key in record})
    rows = [[_table_cell(record.get(key, "")) for key in columns] for record in shown]
    more = [[f"… {len(records) - MAX_ROWS:,} more"]] if len(records) > MAX_ROWS else []
    return Table(columns, rows + more)


def _table_cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _truncate(text: str) -> str:
    left = len(text) - MAX_CHARACTERS
    return text if left <= 0 else f"{text[:MAX_CHARACTERS]}\n… {left:,} more characters"
