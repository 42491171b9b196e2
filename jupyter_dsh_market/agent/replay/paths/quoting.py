"""Puts this machine's paths into a recorded call so that they are read as paths, never as syntax.

Code that was written for `/data/churn` need not cope with `/data/churn copy`. A path is quoted
only where it is plainly read once; anywhere else the call is refused.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

from ....errors import DshError
from ....formats.templates.shell_quoting import quote_after
from ....system.secrets import map_strings
from ...permissions.rules import PATH_ARGUMENTS
from ...types.messages import Part
from .escapes import specials
from .marks import MARK, PathMarks

Quote = Callable[[str, str, str], str | None]
"""Takes the text before a path, the path and the text after. Returns it quoted, or else None."""

_PROSE_ARGUMENTS = ("description", "prompt")
_PROSE_FILES = (".md", ".txt", ".rst", ".log")
_SHELL_READS_AGAIN = re.compile(
    r"<<|\b(?:eval|xargs|parallel|ssh|su|watch|trap|alias|make|read|awk)(?![\w./-])"
    r"|\b(?:ba|da|z)?sh\s+(?:-\w+\s+)*-\w*c|\|\s*(?:\S*/)?(?:ba|da|z)?sh\b"
)
_PYTHON_READS_AGAIN = re.compile(
    r"\b(?:system|popen|get(?:status)?output|\w*_shell|exec|eval|get_ipython|shlex)\b"
    r"""|\bshell\s*=|\.split\(\s*(?:["'] ["']\s*)?\)|["']-\w*c["']|(?:^|=)[ \t]*[!%]""",
    re.MULTILINE,
)
_OPENS_FILE = re.compile(
    r"\b(?:open|run_path|savefig|(?:read|to)_(?:csv|excel|json|parquet|pickle))"
    r"""\(\s*[rf]?["']\Z"""
)
_RUNS_SCRIPT = re.compile(r"""^[ \t]*%run (?:-i )?["']\Z""", re.MULTILINE)
_PYTHON_TEXT = re.compile(
    r"""\#[^\n]*|(?P<prefix>[A-Za-z]{0,2})(?P<quote>'{3}|"{3}|'|")"""
    r"(?P<body>(?:\\.|[^\\])*?)(?:(?P<closed>(?P=quote))|\Z)",
    re.DOTALL,
)


def with_local_paths(call: Part, marks: PathMarks) -> dict[str, Any]:
    """Return the call's arguments for this machine. Raise if their meaning would change."""
    return {
        key: map_strings(value, partial(_fill, call.tool, _quote_for(call, key), marks))
        for key, value in call.arguments.items()
    }


def _fill(tool: str, quote: Quote, marks: PathMarks, text: str) -> str:
    def fill(mark: re.Match[str]) -> str:
        name, path = mark["name"], marks.path(mark)
        if path is None and name.startswith("plugin:"):
            raise DshError(f"The recorded {tool} call uses the folder of {name}, which is missing.")
        if path is None or not (unforeseen := marks.unforeseen(mark)):
            return marks.reveal(mark[0])
        before, after = (
            MARK.sub("/x", part) for part in (text[: mark.start()], text[mark.end() :])
        )
        if (quoted := quote(before, path, after) if path.isprintable() else None) is None:
            raise DshError(
                f"The recorded {tool} call holds the {name} folder's path, which on this machine "
                f"has {unforeseen!r} in it and cannot be quoted safely there."
            )
        return quoted

    return MARK.sub(fill, text)


def _quote_for(call: Part, key: str) -> Quote:
    file = PurePath(str(call.arguments.get("file_path", "")))
    whole_file = file.suffix if (call.tool, key) == ("Write", "content") else ""
    if (call.tool, key) == ("Bash", "command") or whole_file == ".sh":
        return _in_shell
    if (call.tool, key) == ("Python", "code") or whole_file == ".py":
        return _in_python
    if (
        key in (*_PROSE_ARGUMENTS, PATH_ARGUMENTS.get(call.tool))
        or call.tool in ("Glob", "Grep")
        or file.suffix in _PROSE_FILES
    ):
        return lambda before, path, after: path
    if call.tool in (*PATH_ARGUMENTS, "Skill") or key in ("command", "code"):
        return lambda before, path, after: None
    return lambda before, path, after: None if before or re.search(r"\s", after) else path


def _in_shell(before: str, path: str, after: str) -> str | None:
    """Quote a path that is a word or starts a quoted one, unless the line splits text again."""
    line = f"{before}/x{after}"
    expansions = re.finditer(r"\$[\w{(@*]|`", line)
    if _SHELL_READS_AGAIN.search(line) or any(_unquoted(line[: at.start()]) for at in expansions):
        return None
    if _unquoted(before) or (before.endswith(("'", '"')) and _unquoted(before[:-1])):
        return quote_after(before, path)
    return None


def _unquoted(before: str) -> bool:
    return quote_after(before, " ") == "' '"


def _in_python(before: str, path: str, after: str) -> str | None:
    """Escape a path that starts a string literal, unless that string could reach a shell."""
    code = f"{before}/x{after}"
    is_file = _OPENS_FILE.search(before) or (
        _RUNS_SCRIPT.search(before) and specials(path) == {" "}  # it expands some of the others
    )
    if not is_file and _PYTHON_READS_AGAIN.search(code):
        return None
    if "glob" in code and re.search(r"[*?\[]", path):
        return None
    token = next(
        (each for each in _PYTHON_TEXT.finditer(before) if each.end() == len(before)), None
    )
    if token is None or token["closed"]:
        return None
    if not token["quote"]:  # a comment
        return path
    if not re.fullmatch(r"(?:\w+:/{2,3})?", token["body"]):
        return None
    prefix, quote = token["prefix"].lower(), token["quote"][0]
    if "f" in prefix:
        path = re.sub(r"[{}]", r"\g<0>\g<0>", path)
    if "r" in prefix:
        return None if quote in path else path
    return re.sub(rf"[\\{quote}]", r"\\\g<0>", path)
