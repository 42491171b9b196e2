"""Write, Edit and NotebookEdit. One function plans each change, for its preview and for its run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import unified_diff
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from ...errors import DshError
from ...system.secrets import MASK, redact, redact_code, secret_values
from ..types.tool import Call, Result, Tool
from .blocking import checkpoint, file_tool
from .notebook import edit_notebook, notebook_sources
from .schemas import BOOLEAN, STRING, field, record
from .targets import shown, target
from .text_files import in_style_of, read_text, save_text, usual_ending, with_endings_of

LONGEST_DIFF = 5000
"""In lines that differ. Past it, finding the shortest diff takes too long."""

_previewed: WeakKeyDictionary[object, dict[tuple[str, Path], int]] = WeakKeyDictionary()
"""By scope, call and file, what a Write was shown to replace."""


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    summary: str


def preview_diff(call: Call) -> str:
    """What the call would change, as a unified diff. Empty if it would fail, or changes no file."""
    if call.tool.name not in _PLANS:
        return ""
    path = target(call)
    name = shown(path, call.ctx.cwd)
    try:
        change = _PLANS[call.tool.name](call, path, name)
    except (DshError, OSError, ValueError):
        return ""  # the call itself reports why
    if call.tool.name == "Write":
        _previewed.setdefault(call.ctx, {})[call.id, path] = hash(change.before)
    if call.tool.name == "NotebookEdit":
        before, after = (notebook_sources(text, name) for text in (change.before, change.after))
        return _diff(before, after, name)
    return _diff(change.before, change.after, name)


def _diff(before: str, after: str, name: str) -> str:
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
    rows = [f"--- {name}", f"+++ {name}", *rows]
    return redact_code("".join(row.rstrip("\n") + "\n" for row in rows))


def _lines(text: str) -> list[str]:
    """A key of several lines is masked now: among a diff's marks it would not be recognised."""
    text = text.replace("\r\n", "\n")
    for key in secret_values():
        if "\n" in key:
            text = text.replace(key, re.sub(r".+", MASK, key))
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _plan_write(call: Call, path: Path, name: str) -> Change:
    content = call.arguments["content"]
    if not path.exists():
        return Change("", content, f"Wrote {name}.")
    before = read_text(path, call.ctx.cwd)
    return Change(before, in_style_of(before, content), f"Wrote {name}.")


def _plan_edit(call: Call, path: Path, name: str) -> Change:
    old, new = (call.arguments[key].replace("\r\n", "\n") for key in ("old_string", "new_string"))
    if old == new:
        raise DshError("old_string and new_string are the same.")
    before = read_text(path, call.ctx.cwd) if old or path.exists() else ""
    if not old:
        if before:
            raise DshError(f"old_string is empty, and {name} is not.", "Use Write to replace it.")
        return Change("", new, f"Wrote {name}.")
    pattern = r"\r?\n".join(map(re.escape, old.split("\n")))
    usual = usual_ending(before)
    styled = cache(lambda found: with_endings_of(found, new, usual))
    after, count = re.subn(pattern, lambda found: styled(found[0]), before)
    if not count:
        raise DshError(f"old_string is not in {name}.", "Read it, and copy the text exactly.")
    if count > 1 and not call.arguments.get("replace_all"):
        raise DshError(
            f"old_string is in {name} {count} times.", "Give more of its text, or set replace_all."
        )
    return Change(before, after, f"Edited {name}" + (f" in {count} places." if count > 1 else "."))


def _plan_cell(call: Call, path: Path, name: str) -> Change:
    before = read_text(path, call.ctx.cwd)
    return Change(before, *edit_notebook(before, name, call.arguments))


_PLANS: dict[str, Callable[[Call, Path, str], Change]] = {
    "Write": _plan_write,
    "Edit": _plan_edit,
    "NotebookEdit": _plan_cell,
}


@file_tool
def _apply(call: Call, path: Path) -> Result:
    name = shown(path, call.ctx.cwd)
    change = _PLANS[call.tool.name](call, path, name)
    before, after = change.before, change.after
    if _previewed.get(call.ctx, {}).get((call.id, path), hash(before)) != hash(before):
        raise DshError(f"{name} changed after the user was shown this Write.", "Read it again.")
    if after.count(MASK) > before.count(MASK) and redact(before) != before:
        raise DshError(
            f"That would put {MASK} in the place of a secret that you were not shown.",
            "Use Edit on the other lines only.",
        )
    checkpoint()
    save_text(path, after, call.ctx.cwd)
    return Result(change.summary, data={"filePath": str(path), "success": True})


WRITE = Tool(
    "Write",
    "Create a text file, or replace all of one that you have read.",
    record({"file_path": STRING, "content": STRING}),
    _apply,
)
EDIT = Tool(
    "Edit",
    "Replace exact text in a file. old_string must occur once, unless replace_all is set. "
    "Leave out Read's line numbers.",
    record(
        {"file_path": STRING, "old_string": STRING, "new_string": STRING}, {"replace_all": BOOLEAN}
    ),
    _apply,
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
)
