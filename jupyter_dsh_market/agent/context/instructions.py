"""Sends the user's and the project's `AGENTS.md` and `CLAUDE.md`, and the files they import."""

# Unlike Path, os.path does not raise for a name that is too long or contains a null character.
# ruff: noqa: PTH111, PTH113
from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...config import dsh_home
from ...errors import DshError
from ...market.loadout.from_folders import (
    bridge_switches,
    folders_down_to,
    personal_folders,
    short_path,
)
from ..permissions.targets import real, target
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.tool import Call, Result
from .passages import sent_names, settings_of, size, tagged, with_retractions, within
from .reading import check_reach, read_text, warn, with_encoding_note

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md")
IMPORT_DEPTH = 4
LABEL_BYTES = 200
"""Room is kept for the tags, so that a long import is left out rather than its importer."""

_FENCED = re.compile(r"^[ \t]*(`{3,}+|~{3,}+).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"(?<!`)(`++)[^\n]+?\1")
_IMPORT = re.compile(r"(?<![A-Za-z0-9@/\\.+-])@((?:\\ |[^\s，。；、])+)")
_UP_TO_SUFFIX = re.compile(r".*?\.[A-Za-z0-9]++(?![./-]\w)", re.ASCII)
"""Matches a file name up to its suffix. In Chinese, Japanese or markup, no space follows it."""


class Instructions(Extension):
    """Sends the instruction files of the user, the project and the folders in use."""

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        return _passages(ctx, ctx.cwd)

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        """Add a folder's instructions when a tool enters it or touches a file in it."""
        ctx, folder = call.ctx, call.ctx.cwd
        if call.tool.path_argument and not result.is_error:
            path = real(target(call))
            folder = path if path.is_dir() else path.parent
        elif folder == ctx.start_cwd:
            return ()
        project = ctx.loadout.project
        reached = {*folders_down_to(folder, project), *folders_down_to(ctx.cwd, project)}
        others = reached - set(folders_down_to(ctx.start_cwd, project))
        return _passages(ctx, folder) if any(any(_files_in(each)) for each in others) else ()


def _passages(ctx: ExtensionContext, folder: Path) -> list[Passage]:
    """Return the instructions, broadest first. Over the budget, the broadest are left out."""
    reader, settings = _Reader(ctx), settings_of(ctx)
    own = [dsh_home() / "AGENTS.md"]
    if bridge_switches().get("instructions"):
        own.insert(0, settings.claude_folder / "CLAUDE.md")
    files = {short_path(path): path for path in own if os.path.isfile(path)}
    personal = set(files)
    for path in _project_files(ctx, folder):
        files[path.relative_to(ctx.loadout.project).as_posix()] = path
    texts = {
        name: tagged("instructions", text, name=name)
        for name, path in files.items()
        if (text := reader.read(path, confined=name not in personal))
    }
    kept = within(reversed(texts.values()), settings.instructions_budget)
    for name in (name for name, text in texts.items() if text not in kept):
        warn(ctx, name, _over_budget(settings.instructions_budget))
    current = [
        Passage("instructions", text, f"instructions:{name}")
        for name, text in texts.items()
        if text in kept
    ]
    return with_retractions(ctx, "instructions", current)


def _project_files(ctx: ExtensionContext, folder: Path) -> list[Path]:
    """List the files that apply. Those sent earlier stay listed, so that edits reach the model."""
    project = ctx.loadout.project
    earlier = ((project / name).parent for name in sent_names(ctx, "instructions"))
    ends = (ctx.cwd, folder, *earlier)
    folders = {each for end in ends for each in folders_down_to(end, project)}
    paths = dict.fromkeys(path for each in sorted(folders) for path in _files_in(each))
    personal = personal_folders(settings_of(ctx)) if paths else set()
    return [path for path in paths if personal.isdisjoint(path.parents)]


def _files_in(folder: Path) -> Iterator[Path]:
    for name in FILES:
        spellings = (f"{folder}/{each}" for each in (name, name.lower(), name.capitalize()))
        if found := next(filter(os.path.isfile, spellings), None):
            yield Path(found)


def _over_budget(budget: int) -> DshError:
    return DshError(
        f"Instructions are limited to {budget:,} bytes in all.",
        "Shorten them, or raise ContextSettings.instructions_budget.",
    )


class _Reader:
    """Reads files and their imports. A text that is linked, imported or copied is read once."""

    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx
        self._budget = settings_of(ctx).instructions_budget
        self._paths: set[Path] = set()
        self._texts: set[str] = set()
        self._room = 0

    def read(self, path: Path, *, confined: bool) -> str:
        self._room = self._budget
        return "\n\n".join(self._sections(path, confined, depth=0))

    def _sections(self, path: Path, confined: bool, depth: int) -> Iterator[str]:
        location = real(path)
        if location in self._paths:
            return
        try:
            if confined and (depth or location != path):
                check_reach(self._ctx, path)
            self._paths.add(location)
            name = self._label(location)
            text = with_encoding_note(self._ctx, path, name, read_text(path))
            section = f"Contents of {name}:\n{text}" if depth else text
            if size(section) + LABEL_BYTES > self._room:
                raise _over_budget(self._budget)
        except DshError as error:
            warn(self._ctx, self._label(path), error)
            return
        if text and text not in self._texts:
            self._texts.add(text)
            self._room -= size(section) + 2
            yield section
        if depth < IMPORT_DEPTH:
            for imported in _imports(text, location.parent):
                yield from self._sections(imported, confined, depth + 1)

    def _label(self, path: Path) -> str:
        project = self._ctx.loadout.project
        return path.relative_to(project).as_posix() if project in path.parents else short_path(path)


def _imports(text: str, folder: Path) -> Iterable[Path]:
    """Yield the files that `text` imports. An `@word` that names no file is ordinary text."""
    for word in dict.fromkeys(_IMPORT.findall(_SPAN.sub("", _FENCED.sub("", text)))):
        name = word.replace("\\ ", " ")
        first = _UP_TO_SUFFIX.match(name)
        names = (name, name.rstrip(".,;:!?)*_\"'"), name.partition("#")[0], first and first[0])
        paths = (os.path.normpath(folder / os.path.expanduser(each)) for each in names if each)
        if found := next(filter(os.path.isfile, paths), None):
            yield Path(found)
