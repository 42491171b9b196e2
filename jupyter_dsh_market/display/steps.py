"""Puts steps, approval requests and the footer of a turn into words, for cells and terminals."""

import json
from collections.abc import Mapping
from typing import Any

from ..agent.types.events import Step, Turn
from ..agent.types.frontend import ApprovalRequest
from .report import Block, Code, Text
from .text import printable

SUMMARY_LENGTH = 110
MARKS = {"running": "◌", "done": "✓", "failed": "✗", "denied": "⊘", "interrupted": "■"}
TODO_MARKS = {"completed": "☑", "in_progress": "▸", "pending": "☐"}

_CODE = {"Python": ("code", "python"), "Bash": ("command", "bash")}
_EDITS = ("Write", "Edit", "NotebookEdit")
_SUMMARY_KEYS = ("description", "code", "command", "pattern", "file_path", "notebook_path", "url")


def summary(step: Step) -> str:
    """Say in one line what a tool call is about."""
    if asked := answers(step):
        line = " · ".join(f"{question} → {answer}" for question, answer in asked)
        return " ".join(printable(line).split())
    texts = {key: value for key, value in step.arguments.items() if isinstance(value, str)}
    chosen = next((texts[key] for key in (*_SUMMARY_KEYS, *texts) if texts.get(key)), "")
    lines = printable(_cell_edit(step) or chosen).strip().splitlines()
    line = next(
        (each for each in lines if not each.startswith(("import ", "from "))), "".join(lines)
    )
    return line[:SUMMARY_LENGTH] + ("…" if len(line) > SUMMARY_LENGTH else "")


def _cell_edit(step: Step) -> str:
    """Name a finished edit of the open notebook by its kind and the first line that it changed."""
    data = step.result.data if step.result and step.tool == "NotebookEdit" else None
    if not isinstance(data, dict) or "editedCell" not in data:
        return ""
    rows = diff_of(step).splitlines()[2:]
    changed = (row[1:].strip() for sign in "+-" for row in rows if row.startswith(sign))
    verb = {"insert": "Added", "delete": "Deleted"}.get(
        step.arguments.get("edit_mode", ""), "Changed"
    )
    return f"{verb}: {next(filter(None, changed), 'an empty line')}"


def short_name(step: Step) -> str:
    """Return the tool's name, shortened to `server.tool` for an MCP tool."""
    return ".".join(step.tool.split("__")[-2:]) if step.tool.startswith("mcp__") else step.tool


def step_lines(step: Step) -> list[str]:
    if items := todos(step):
        return [f"{TODO_MARKS[status]} {printable(text)}" for status, text in items]
    outcome = "" if step.status in ("running", "done") else f"({step.status})"
    parts = (MARKS[step.status], printable(step.tool), summary(step), outcome)
    return [" ".join(filter(None, parts))]


def todos(step: Step) -> list[tuple[str, str]]:
    """Return the status and text of each item, if the step wrote a to-do list."""
    if step.tool in ("TaskUpdate", "TaskList") and step.result and step.status == "done":
        tasks = step.result.data.get("tasks", ()) if isinstance(step.result.data, Mapping) else ()
        return [(task["status"], task["subject"]) for task in tasks if task["status"] != "deleted"]
    if step.tool != "TodoWrite" or step.status != "done":
        return []
    return [(item["status"], item["content"]) for item in step.arguments["todos"]]


def answers(step: Step) -> list[tuple[str, str]]:
    """Return each question and the user's answer to it, if the step asked the user."""
    if step.tool != "AskUserQuestion" or step.status != "done" or not step.result:
        return []
    data = step.result.data
    if not isinstance(data, Mapping) or "answers" not in data:  # A hook replaced the result.
        return []
    given = data["answers"] or {
        each["question"]: "(declined)" for each in step.arguments["questions"]
    }
    return [
        (question, "; ".join(answer) if isinstance(answer, list | tuple) else answer)
        for question, answer in given.items()
    ]


def argument_blocks(tool: str, arguments: Mapping[str, Any], diff: str = "") -> list[Block]:
    """Show every argument in full. Code is code, an edit is a diff, and the rest is JSON."""
    if tool in _EDITS:
        return _edit_blocks(arguments, diff)
    key, language = _CODE.get(tool, ("", ""))
    rest = dict(arguments)
    blocks: list[Block] = []
    if key and isinstance(rest.get(key), str):
        if isinstance(rest.get("description"), str):
            blocks.append(Text(f"The agent says: {rest.pop('description')}", "muted"))
        blocks.append(Code(rest.pop(key), language))
    if rest:
        indent = None if len(str(rest)) <= SUMMARY_LENGTH else 2
        blocks.append(Code(json.dumps(rest, indent=indent, ensure_ascii=False), "json"))
    return blocks


def diff_of(step: Step) -> str:
    """Return what a finished edit changed, or nothing if its result does not say."""
    data = step.result.data if step.result and step.tool in _EDITS else None
    return str(data.get("diff", "")) if isinstance(data, dict) else ""


def request_title(request: ApprovalRequest) -> str:
    return f"Allow {request.tool}" + (f" from {request.plugin}?" if request.plugin else "?")


def request_blocks(request: ApprovalRequest) -> list[Block]:
    reason = [Text(request.reason, "muted")] if request.reason else []
    call = argument_blocks(request.tool, request.arguments, request.diff)
    return [Text(request_title(request), "heading"), *reason, *call]


def always_covers(request: ApprovalRequest) -> str:
    """Say what the answer "always" would allow, and for how long."""
    note = " (/ is the project's folder)" if any("(/*" in rule for rule in request.rules) else ""
    return f"for {', '.join(request.rules)}{note} until this session ends"


def has_footer(turn: Turn) -> bool:
    """Whether the turn gets a footer. One that failed at once shows only its error."""
    return turn.status != "failed" or bool(turn.usage.requests or turn.steps or turn.text)


def footer(turn: Turn) -> list[str]:
    usage = turn.usage
    cached = (
        f" ({usage.cached_tokens / usage.input_tokens:.0%} cached)" if usage.input_tokens else ""
    )
    tokens = f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"
    parts = [
        "" if turn.status == "done" else turn.status,
        "replayed" if turn.replayed else "",
        printable(turn.model),
        tokens if usage.requests else "",
        "" if usage.cost is None else f"${usage.cost:.4f}",
        f"recorded {printable(turn.recorded)}" if turn.recorded else "",
        "" if turn.replayed else f"{turn.seconds:.1f} s",
    ]
    return [part for part in parts if part]


def _edit_blocks(arguments: Mapping[str, Any], diff: str) -> list[Block]:
    """Show an edit as its `diff`. Without one, show the text that it removes and adds."""
    if not diff:
        path = arguments.get("file_path") or arguments.get("notebook_path", "")
        signs = {"old_string": "-", "new_string": "+", "content": "+", "new_source": "+"}
        diff = f"--- {path}\n+++ {path}\n" + "".join(
            f"{sign}{line}\n"
            for key, sign in signs.items()
            for line in str(arguments.get(key, "")).splitlines()
        )
        if arguments.get("replace_all"):
            return [Text("Every occurrence is replaced.", "muted"), Code(diff, "diff")]
        if arguments.get("cell_id"):
            action = f"{arguments.get('edit_mode', 'replace')} at cell {arguments['cell_id']}"
            return [Text(action.capitalize(), "muted"), Code(diff, "diff")]
    return [Code(diff, "diff")]
