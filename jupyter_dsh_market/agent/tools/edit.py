"""The tools Write, Edit and NotebookEdit. Each plans its change once to preview and once to run."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import DshError
from ...system.hashing import hash_text, hash_values
from ...system.secrets import (
    MASK,
    redact,
    redact_code,
    restore_secrets,
    secret_values,
    without_private_keys,
)
from ..permissions.targets import real, shown, target
from ..types.tool import HINT, Call, Result, Tool
from .edit_hints import hint_for_edit
from .files import (
    checkpoint,
    file_tool,
    in_style_of,
    read_text,
    save_text,
    usual_ending,
    with_endings_of,
)
from .notebook import edit_notebook, has_private_cell, readable_sources
from .schemas import BOOLEAN, STRING, field, record

LONGEST_DIFF = 5000
"""Past this many differing lines, the shortest diff would take too long to find."""


@dataclass(frozen=True)
class Change:
    """What a call would do to its file."""

    before: str
    after: str
    summary: str
    replaced: str
    """A hash of the text that the change replaces. Changes elsewhere in the file leave it as is."""


@dataclass(frozen=True)
class Preview:
    """What the user is shown of a change. It is empty if the call edits no file."""

    diff: str = ""
    replaced: str = ""
    failure: str = ""
    """Why the call would fail."""


class MismatchError(DshError):
    """The text that an Edit replaces is not in its file, or is there more than once."""


def preview_edits(calls: Sequence[Call]) -> list[Preview]:
    """Return a preview of each call, made on the text that the calls before it would leave."""
    pending: dict[Path, str] = {}
    return [_preview(call, pending) if call.tool.run is _apply else Preview() for call in calls]


def _preview(call: Call, pending: dict[Path, str]) -> Preview:
    path = target(call)
    name = shown(path, call.ctx.cwd)
    try:
        text = pending[real(path)] if real(path) in pending else _current_text(call, path)
        change = _plan(call, text, name)
    except DshError as error:
        return Preview(failure=str(error))
    except (OSError, ValueError) as error:
        return Preview(failure=f"{name}: {getattr(error, 'strerror', None) or error}.")
    pending[real(path)] = change.after
    return Preview(_diff_of(call, change, name), change.replaced)


def _diff_of(call: Call, change: Change, name: str) -> str:
    before, after = change.before, change.after
    if call.tool.name == "NotebookEdit":
        before, after = readable_sources(before, after, name)
    return text_diff(before, after, name)


def _current_text(call: Call, path: Path) -> str:
    """Return the file's text. A missing file counts as empty if the call may create it."""
    if call.tool.name != "NotebookEdit" and has_private_cell(path):
        name = shown(path, call.ctx.cwd)
        raise DshError(f"{name} has a private cell.", "Change its other cells with NotebookEdit.")
    creates = call.tool.name == "Write" or call.arguments.get("old_string") == ""
    return "" if creates and not path.exists() else read_text(path, call.ctx.cwd)


def text_diff(before: str, after: str, name: str) -> str:
    """Return a unified diff. The common start and end are cut off first, which is much faster."""
    old, new = _lines(before), _lines(after)
    same = max(_shared(old, new) - 3, 0)
    end = max(_shared(old[same:][::-1], new[same:][::-1]) - 3, 0)
    old, new = old[same : len(old) - end], new[same : len(new) - end]
    if len(old) + len(new) > LONGEST_DIFF:
        rows = [f"@@ -1,{len(old)} +1,{len(new)} @@", *(f"-{line}" for line in old)]
        rows += (f"+{line}" for line in new)
    else:
        rows = list(unified_diff(old, new))[2:]
    rows = [
        re.sub(r"[-+](\d+)", lambda at: f"{at[0][0]}{int(at[1]) + same}", row)
        if row.startswith("@@")
        else row
        for row in rows
    ]
    rows = [row if row.startswith("+") else row[0] + redact(row[1:]) for row in rows]
    rows = [f"--- {name}", f"+++ {name}", *rows]
    return redact_code("".join(row.rstrip("\n") + "\n" for row in rows))


def _lines(text: str) -> list[str]:
    """Split into lines. Secrets of several lines are masked first, as a diff would split them."""
    text = text.replace("\r\n", "\n")
    for key in secret_values():
        if "\n" in key:
            text = text.replace(key, re.sub(r".+", MASK, key))
    return list(without_private_keys(re.findall(r"[^\n]*\n|[^\n]+", text)))


def _shared(old: list[str], new: list[str]) -> int:
    """Return how many lines the two lists have in common at their start."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _plan_write(arguments: Mapping[str, Any], before: str, name: str) -> Change:
    content = arguments["content"]
    after = restore_secrets(before, in_style_of(before, content) if before else content)
    return Change(before, after, f"Wrote {name}.", hash_text(before))


def _old_and_new(arguments: Mapping[str, Any]) -> list[str]:
    return [arguments[key].replace("\r\n", "\n") for key in ("old_string", "new_string")]


def _plan_edit(arguments: Mapping[str, Any], before: str, name: str) -> Change:
    old, new = _old_and_new(arguments)
    if old == new:
        raise DshError("old_string and new_string are the same.")
    if not old:
        if before:
            raise DshError(f"old_string is empty, and {name} is not.", "Use Write to replace it.")
        return _plan_write({"content": new}, before, name)
    pattern = r"\r?\n".join(map(re.escape, old.split("\n")))
    usual = usual_ending(before)
    styled = cache(lambda found: with_endings_of(found, new, usual))
    as_read = redact(before) if MASK in old else before
    after, count = re.subn(pattern, lambda found: styled(found[0]), as_read)
    if not count:
        raise MismatchError(f"old_string is not in {name}.", "Read it, and copy the text exactly.")
    if count > 1 and not arguments.get("replace_all"):
        raise MismatchError(
            f"old_string is in {name} {count} times.", "Give more of its text, or set replace_all."
        )
    after = restore_secrets(before, after)
    summary = f"Edited {name}" + (f" in {count} places." if count > 1 else ".")
    return Change(before, after, summary, hash_values(count, _removed_lines(before, after)))


def _plan_cell(arguments: Mapping[str, Any], before: str, name: str) -> Change:
    after, summary, replaced = edit_notebook(before, name, arguments)
    return Change(before, after, summary, hash_text(replaced))


def _removed_lines(before: str, after: str) -> list[str]:
    return sorted((Counter(before.splitlines()) - Counter(after.splitlines())).elements())


_PLANS: dict[str, Callable[[Mapping[str, Any], str, str], Change]] = {
    "Write": _plan_write,
    "Edit": _plan_edit,
    "NotebookEdit": _plan_cell,
}


def _plan(call: Call, before: str, name: str) -> Change:
    """Work out the change.

    A hint quotes the file, so it is given only if the file may be read without asking.
    """
    try:
        return _PLANS[call.tool.name](call.arguments, before, name)
    except MismatchError as error:
        if call.ctx.file_rules().on_path("Read", target(call)).behavior != "allow":
            raise
        hint = hint_for_edit(before, *_old_and_new(call.arguments))
        raise DshError(error.cause, f"{error.remedy}{HINT}{hint}") from error


def _is_as_approved(call: Call, change: Change) -> bool:
    """Return whether the change replaces what the user was shown, if the user was asked."""
    if call.previewed == "":
        # The user saw only the arguments, which do not tell how far `replace_all` reaches.
        return not call.arguments.get("replace_all")
    return call.previewed in (None, change.replaced)


@file_tool
def _apply(call: Call, path: Path) -> Result:
    name = shown(path, call.ctx.cwd)
    change = _plan(call, _current_text(call, path), name)
    if not _is_as_approved(call, change):
        raise DshError(
            f"{name} changed after the user was shown this {call.tool.name}, so nothing was done.",
            "Read it again.",
        )
    checkpoint()
    save_text(path, change.after, call.ctx.cwd)
    data = {"filePath": str(path), "success": True, "diff": _diff_of(call, change, name)}
    return Result(change.summary, data=data)


WRITE = Tool(
    "Write",
    "Create a text file, or replace all of one that you have read.",
    record({"file_path": STRING, "content": STRING}),
    _apply,
    path_argument="file_path",
)
EDIT = Tool(
    "Edit",
    "Replace exact text in a file. old_string must occur once, unless replace_all is set. "
    "Leave out Read's line numbers.",
    record(
        {"file_path": STRING, "old_string": STRING, "new_string": STRING}, {"replace_all": BOOLEAN}
    ),
    _apply,
    path_argument="file_path",
)
NOTEBOOK_EDIT = Tool(
    "NotebookEdit",
    "Replace, insert or delete a cell of an .ipynb file on disk, without running it. "
    "insert adds after cell_id, or at the top.",
    record(
        {"notebook_path": STRING, "new_source": STRING},
        {
            "cell_id": STRING,
            "cell_type": field("string", enum=["code", "markdown"]),
            "edit_mode": field("string", enum=["replace", "insert", "delete"]),
        },
    ),
    _apply,
    path_argument="notebook_path",
)
