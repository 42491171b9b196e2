"""The Glob tool, and the search for files that it shares with Grep."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from ...formats.text.gitignore import Ignores, ignores_in, is_ignored, outer_ignores
from ...formats.text.globs import compile_glob, expand_braces
from ..permissions.targets import outputs_folder, real, shown, split_glob
from ..types.tool import Call, Result, Tool
from .files import checkpoint, file_tool, missing_path
from .schemas import STRING, record

MOST_FILES = 200
SKIPPED = {".git", ".hg", ".ipynb_checkpoints", ".venv", "__pycache__", "node_modules"}
RECORDINGS = (".dsh", "sessions")
NO_MATCHES = "No matches."


class Search:
    """Finds the files under a call's root that Read could open without further approval."""

    def __init__(self, call: Call, root: Path) -> None:
        if not root.exists():
            raise missing_path(root, call.ctx.cwd)
        self._root, self._tool = root, call.tool.name
        self._real_root = real(root)
        self._policy = call.ctx.file_rules()
        self._root_decision = self._policy.on_path(self._tool, root)
        self._outputs = real(outputs_folder())
        self._real_folder = lru_cache(maxsize=1)(real)
        self._withheld = 0
        names = call.arguments.get(call.tool.glob_argument or "glob", "")
        self._wants_recordings = root.name == RECORDINGS[0] or RECORDINGS[0] in names

    def files(self, *wanted: Names, ignored: bool) -> Iterator[Path]:
        """Yield the files in order of name. With `ignored`, include those in .gitignore."""
        if not self._root.is_dir():
            return iter([self._root] if self._root.is_file() else [])
        rules = None if ignored else outer_ignores(self._root)
        start = len(self._root.as_posix().rstrip("/")) + 1
        paths = _walk(self._root, wanted[0].depth, rules, self._wants_recordings)
        for names in wanted:
            paths = filter(partial(_is_among, names, start), paths)
        return filter(self._visible, map(Path, paths))

    def result(self, rows: list[str], more: str = "") -> Result:
        withheld = f"[{self._withheld} files left out: Read needs permission for them]"
        notes = filter(None, (more, withheld if self._withheld else ""))
        return Result("\n".join([*(rows or [NO_MATCHES]), *notes]))

    def _visible(self, path: Path) -> bool:
        # Resolving the whole of each path would take longer than searching its file.
        folder = self._real_folder(path.parent)
        resolved = real(path) if os.path.islink(path) else folder / path.name  # noqa: PTH114
        decision = self._policy.on_path(self._tool, path, resolved=resolved)
        # Approving the root also approves the files in it that would ask for the same reason.
        root = self._root_decision
        same = (decision.caution, decision.deciding_rule) == (root.caution, root.deciding_rule)
        answered = decision.behavior == "ask" and same
        visible = decision.behavior == "allow" or (
            answered and resolved.is_relative_to(self._real_root)
        )
        # Saved outputs come from every project, so they can be read only by their exact name.
        visible = visible and folder != self._outputs
        self._withheld += not visible
        return visible


def _is_among(names: Names, start: int, path: str) -> bool:
    return path[start:].replace(os.sep, "/") in names


def _walk(
    folder: Path, depth: int | None, ignores: Ignores | None, recordings: bool
) -> Iterator[str]:
    """Yield the files in a folder, skipping links to folders and folders that cannot be listed.

    The paths are strings, as making a `Path` takes longer than finding the file.
    """
    checkpoint()
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    ignores = None if ignores is None else ignores + ignores_in(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path, is_folder = entry.path, entry.is_dir(follow_symlinks=False)
        if entry.name in SKIPPED or (ignores and is_ignored(Path(path), is_folder, ignores)):
            continue
        if is_folder and not recordings and (folder.name, entry.name) == RECORDINGS:
            continue
        if is_folder and depth != 0:
            yield from _walk(Path(path), depth and depth - 1, ignores, recordings)
        # `isfile` follows a link, and does not raise if its target may not be looked at.
        elif entry.is_file(follow_symlinks=False) or os.path.isfile(path):  # noqa: PTH113
            checkpoint()
            yield path


class Names:
    """A set of relative paths, given as globs with `*`, `**` and `{a,b}`."""

    def __init__(self, wanted: Iterable[str], unwanted: Iterable[str] = ()) -> None:
        wanted = [each for pattern in wanted for each in expand_braces(pattern)]
        is_deep = any("**" in each for each in wanted)
        self.depth = None if is_deep else max(each.count("/") for each in wanted)
        self._wanted = list(map(compile_glob, wanted))
        self._unwanted = [compile_glob(each) for text in unwanted for each in expand_braces(text)]

    def __contains__(self, name: str) -> bool:
        return any(each.fullmatch(name) for each in self._wanted) and not any(
            each.fullmatch(name) for each in self._unwanted
        )


def _run(call: Call, root: Path) -> Result:
    search = Search(call, root)
    wanted = Names([split_glob(call.arguments["pattern"])[1]])
    found = list(islice(search.files(wanted, ignored=True), MOST_FILES + 1))
    more = f"[the first {MOST_FILES} only: narrow the pattern]" if len(found) > MOST_FILES else ""
    return search.result([shown(path, call.ctx.cwd) for path in found[:MOST_FILES]], more)


GLOB = Tool(
    "Glob",
    "List the files under path (default: the working folder) that match a glob such as "
    "**/*.{py,sql}.",
    record({"pattern": STRING}, {"path": STRING}),
    file_tool(_run),
    effect="read",
    path_argument="path",
    searches=True,
    glob_argument="pattern",
)
