"""The Grep tool. It reads files a block at a time, so their size does not matter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ...errors import DshError
from ...formats.text.values import words
from ...system.secrets import redact, without_private_keys
from ..permissions.targets import shown
from ..types.tool import Call, Result, Tool
from .files import LARGEST_FILE, NonUtf8, checkpoint, file_tool, non_utf8_content
from .glob import Names, Search
from .notebook import has_private_cell
from .schemas import BOOLEAN, COUNT, STRING, field, record

if TYPE_CHECKING:
    from regex import Pattern

BLOCK = 2**17
MOST_ROWS = 250
ROW_WIDTH = 300
STUCK_SECONDS = 1.0
"""The time limit for one search in one block. `re` has none, so the `regex` library is used."""
_TYPES = {
    "python": "py", "js": "{js,jsx,mjs,cjs}", "ts": "{ts,tsx}", "rust": "rs", "r": "{r,R,Rmd}",
    "markdown": "md", "yaml": "{yaml,yml}", "julia": "jl", "cpp": "{cc,cpp,h,hpp}",
}  # fmt: skip


def _parse_globs(globs: str, root: Path, cwd: Path) -> Names:
    """Parse Grep's `glob` as ripgrep would. It may list several, and `!` excludes files."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for glob in _split_globs(globs):
        found = _from_root(glob.removeprefix("!"), root, cwd)
        if glob.startswith("!"):
            unwanted += [*found, *(f"{each}/**" for each in found)]
        else:
            wanted += found
    return Names(wanted or ["**"], unwanted)


def _split_globs(globs: str) -> Iterator[str]:
    """Split a list of globs. A space separates two globs only if both have a wildcard."""
    for part in words(globs, spaces=False):
        pieces = words(part)
        yield from pieces if all(re.search(r"\*|^!", each) for each in pieces) else [part]


def _from_root(glob: str, root: Path, cwd: Path) -> list[str]:
    """Make a glob relative to `root`. One with a slash may also start at the working folder."""
    glob += "**" * glob.endswith("/")
    if "/" not in glob:
        return [f"**/{glob}"]
    glob = glob.removeprefix("./")
    starts = (f"{root.as_posix()}/", f"{shown(root, cwd)}/", "/", "")
    return [glob.removeprefix(start) for start in starts if glob.startswith(start)]


class _Matcher:
    """Finds the lines of a file that match the pattern of a call."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        import regex

        self._multiline = bool(arguments.get("multiline"))
        flags = regex.MULTILINE | regex.DOTALL * self._multiline
        flags |= regex.IGNORECASE * bool(arguments.get("-i"))
        self._needs_utf8 = not arguments["pattern"].isascii()
        self.not_utf8: set[Path] = set()
        """The files in another encoding, in which non-ASCII letters could not be found."""
        try:
            self._pattern: Pattern[str] = regex.compile(arguments["pattern"], flags)
        except regex.error as error:
            raise DshError(f"The pattern is not a regular expression: {error}.") from error

    def lines(self, path: Path) -> Iterator[int]:
        """Yield the numbers of the matching lines, in order."""
        number = 1
        with _open(path) as file:
            while block := file.read(LARGEST_FILE if self._multiline else BLOCK):
                block += file.readline(LARGEST_FILE)
                if self._needs_utf8 and "\ufffd" in block:
                    self.not_utf8.add(path)
                position = 0
                for start in self._starts(block):
                    number += block.count("\n", position, start)
                    position = start
                    yield number
                number += block.count("\n", position)

    def _starts(self, block: str) -> Iterator[int]:
        position = 0
        while position < len(block) and (found := self._search(block, position, len(block))):
            position = block.rfind("\n", 0, found.start()) + 1
            last = max(found.end() - 1, found.start()) if self._multiline else position
            while position <= last and position < len(block):
                end = block.find("\n", position)
                end = len(block) if end < 0 else end
                if self._multiline or found.end() <= end or self._search(block, position, end):
                    yield position
                position = end + 1

    def _search(self, block: str, start: int, end: int) -> Any:
        checkpoint()
        seconds = STUCK_SECONDS * max(1, (end - start) / 2**23)
        try:
            return self._pattern.search(block, start, end, concurrent=True, timeout=seconds)
        except TimeoutError as error:
            raise DshError("The pattern backtracks too much.", "Make it simpler.") from error


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _content_rows(
    path: Path, name: str, numbers: list[int], arguments: Mapping[str, Any]
) -> Iterator[str]:
    """Yield rows as grep prints them, with `:` for a matching line and `-` for its context."""
    before, after = (int(arguments.get(key, arguments.get("-C", 0))) for key in ("-B", "-A"))
    matching, index = set(numbers), 0
    with _open(path) as file:
        for number, line in enumerate(islice(without_private_keys(file), numbers[-1] + after), 1):
            checkpoint()
            while numbers[index] + after < number:
                index += 1
            if number >= numbers[index] - before:
                text, mark = redact(line.rstrip("\n")), ":" if number in matching else "-"
                yield f"{name}{mark}{number}{mark}{text[:ROW_WIDTH]}{'…' * (len(text) > ROW_WIDTH)}"


def _files(call: Call, search: Search, root: Path) -> Iterator[Path]:
    wanted = _parse_globs(call.arguments.get("glob", ""), root, call.ctx.cwd)
    kind = call.arguments.get("type")
    of_kind = [Names([f"**/*.{_TYPES.get(kind, kind)}"])] if kind else []
    return search.files(wanted, *of_kind, ignored=False)


def _rows(call: Call, search: Search, root: Path, most: int) -> Iterator[str]:
    arguments, matcher = call.arguments, _Matcher(call.arguments)
    mode = arguments.get("output_mode", "files_with_matches")
    for path in _files(call, search, root):
        name = shown(path, call.ctx.cwd)
        try:
            if content := non_utf8_content(path):
                # Pictures and the like are skipped silently, unless the call names one.
                if content is NonUtf8.WIDE_TEXT or path == root:
                    yield f"[{name}: not searched, because it is {content.value}. Use Python.]"
                continue
            if has_private_cell(path):
                yield f"[{name}: not searched, because it has a private cell. Use Read.]"
                continue
            lines, rows = matcher.lines(path), []
            if mode == "count":
                rows = [f"{name}:{count}"] if (count := sum(1 for _ in lines)) else []
            elif numbers := list(islice(lines, most if mode == "content" else 1)):
                found = (
                    _content_rows(path, name, numbers, arguments) if mode == "content" else [name]
                )
                rows = list(islice(found, most))
            yield from rows
            if path in matcher.not_utf8 or any("\ufffd" in row for row in rows):
                yield f"[{name}: not UTF-8, so letters beyond ASCII may have been missed]"
        except OSError as error:
            yield f"[{name}: {error.strerror}]"


def _run(call: Call, root: Path) -> Result:
    search = Search(call, root)
    first = int(call.arguments.get("offset", 0))
    end = first + int(call.arguments.get("head_limit") or MOST_ROWS)
    rows = list(islice(_rows(call, search, root, end + 1), first, end + 1))
    more = f"[more: offset={end}]" if first + len(rows) > end else ""
    return search.result(rows[: end - first], more)


GREP = Tool(
    "Grep",
    "Search text files for a regular expression, skipping what .gitignore lists. "
    "Lists the matching files, unless output_mode says otherwise.",
    record(
        {"pattern": STRING},
        {
            "path": STRING,
            "glob": field("string", "Only such files, e.g. *.py"),
            "output_mode": field("string", enum=["files_with_matches", "content", "count"]),
            "-i": field("boolean", "Ignore case"),
            "-C": field("integer", "Lines of context", minimum=0),
            "-A": COUNT,
            "-B": COUNT,
            "multiline": BOOLEAN,
            "type": STRING,
            "head_limit": COUNT,
            "offset": COUNT,
        },
    ),
    file_tool(_run),
    effect="read",
    path_argument="path",
    searches=True,
)
