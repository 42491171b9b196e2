"""Watches the files around one call. A replayed call changes them only as it did when recorded.

- A file that already holds the call's work is first taken back to how the call found it, so that
  nothing is added twice. If this machine never had that version, the file ends as it began.
  A folder that the call made is set aside while it runs, unless it holds a file of the user's.
- Any other file of the user's that the call overwrites or removes is put back, and a copy of each
  version is kept.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from ....errors import DshError
from ....market.fetch.git import is_as_in_git
from ....phrases import listed
from ....remedies import CommandLine
from ....system.files import writing
from ...permissions.targets import real, shown, target
from ...tools.named_paths import NamedPaths
from ...types.frontend import Form
from ...types.messages import FileChange, Outcome
from ...types.recorder import NOT_RUN
from ...types.tool import Call, Result
from ..records import Take
from . import copies
from .history import FileHistory
from .snapshots import FOLDER, IN_USE, NO_FILE, SMALL, UNKNOWN, Snapshot, View, in_use, is_ours

MOST_OPEN = 100

_QUESTION = {"type": "boolean", "title": "Put back what was there?", "default": True}


class FileGuard:
    def __init__(
        self, call: Call, history: FileHistory, then: Outcome | None, take: Take | None
    ) -> None:
        """`then` is the call's outcome in the `take` that is being replayed, if there is one."""
        self._call, self._history, self._then, self._take = call, history, then, take
        self._recorded = {history.path(each): each for each in then.changes} if then else {}
        self._named = NamedPaths(call)
        self._before: Snapshot | None = None
        self._changes: dict[Path, FileChange] = {}
        self._copies: dict[Path, Path | None] = {}
        """A copy of each file that already held the call's work. None if it was already removed."""
        self._rewound: set[Path] = set()
        self._open: dict[str, BinaryIO] = {}
        self._harmed: dict[Path, tuple[BinaryIO, int]] = {}
        """The content and mode of each of the user's files that the call overwrote or removed."""
        self._notes: list[str] = []
        self._closing = ExitStack()

    async def run(self, run: Callable[[Call], Awaitable[Result]]) -> Result:
        """Run the call. The result says which of its changes were undone, for the model to read."""
        result = None
        with self._closing:
            try:
                if obstacle := self._rewind():
                    return Result(f"{NOT_RUN} {obstacle}", is_error=True)
                await asyncio.to_thread(self._look)
                result = await run(self._call)
                if self._call.tool.runs_code:  # Hooks come next, and their logs are not its work.
                    self._observe()
                for path in await self._written_by_others() if self._harmed else ():
                    self._keep(path, self._harmed.pop(path)[0], "What was in")
            finally:
                if result is None:
                    self._observe()
                self._follow_up(result)
        return replace(result, text="\n".join([result.text, *self._notes]))

    def changes(self) -> tuple[FileChange, ...]:
        """Return the call's changes.

        A file tool's are seen only now, after hooks have formatted it.
        """
        self._observe()
        return tuple(self._changes.values())

    def _rewind(self) -> str:
        """Take back the files that hold the call's work, or return why that cannot be done."""
        try:
            for path, change in self._recorded.items():
                if self._history.is_made(change):
                    self._rewind_file(path, change)
            moved = {self._recorded[path].after: copy for path, copy in self._copies.items()}
            for path, change in self._recorded.items():
                earlier = moved.get(change.before) or copies.cached(path, change.before)
                if change.after == NO_FILE and earlier.is_file() and not os.path.lexists(path):
                    self._copies[path] = None
                    self._rewound.add(path)
                    copies.restore(path, earlier)
                elif change.after == FOLDER and self._can_set_aside(path, change):
                    place = self._call.ctx.loadout.project / ".dsh" / f"aside-{os.urandom(4).hex()}"
                    self._closing.enter_context(copies.set_aside(path, place))
        except DshError as error:
            return error.cause
        return ""

    def _can_set_aside(self, folder: Path, change: FileChange) -> bool:
        """It cannot if we are in it, or if a link or a file of the user's would go with it."""
        named = Path(self._history.project.marks.reveal(change.path))
        if not folder.is_dir() or real(self._call.folder).is_relative_to(folder):
            return False
        has_link = any(each.is_symlink() for each in chain([named], folder.rglob("*")))
        return not (has_link or any(self._history.users_files(folder)))

    def _rewind_file(self, path: Path, change: FileChange) -> None:
        """Copy a file, and take it back to how the call found it.

        This turn's own work goes in the cache, since it is about to be made again. Another turn's
        is kept for good.
        """
        changes = [each for call in self._take.calls for each in call.changes] if self._take else []
        versions = [each.after for each in (change, *changes) if each.path == change.path]
        own = next((each for each in versions if self._history.holds(change, each)), None)
        with writing(path), path.open("rb") as file:
            copy = copies.cache(path, own, file) if own else self._keep(path, file)
        self._copies[path], earlier = copy, copies.cached(path, change.before)
        if self._call.tool.runs_code and (change.before == NO_FILE or earlier.is_file()):
            self._rewound.add(path)
            copies.restore(path, None if change.before == NO_FILE else earlier)

    def _look(self) -> None:
        """An open file stays readable after it is removed or replaced, however large it is."""
        before = self._history.project.snapshot(self._view())
        others = (name for name in before.files if name not in before.contents)
        for name in islice(others, MOST_OPEN if self._then else 0):
            if not (Path(name) in self._recorded or in_use(name, before.files)):
                with suppress(OSError):
                    self._open[name] = self._closing.enter_context(Path(name).open("rb"))  # noqa: SIM115
        self._before = before

    def _view(self) -> View:
        call = self._call
        if call.tool.edits_file:
            return View(files=[real(target(call))])
        project = [real(call.folder), real(call.ctx.loadout.project)]
        folders, files = self._named.places()
        return View(project, folders, [*files, *self._history.recorded])

    def _observe(self) -> None:
        if not (before := self._before):
            return
        self._before = None
        for change in self._history.project.changes(before, self._view()):
            path, is_code = Path(change.path), self._call.tool.runs_code
            expected, content = self._recorded.get(path), self._content(before, change.path)
            if is_code and is_ours(path):
                continue
            self._changes[path] = change
            if not is_code or change.path not in before.files or change.before == change.after:
                continue
            if self._then and not expected and self._is_harm(path, change, content):
                self._save(path, content, before)
            elif content and path not in self._copies:
                with suppress(DshError):  # Without it, a replay leaves the file as it is.
                    copies.cache(path, (expected or change).before, content)

    def _content(self, before: Snapshot, name: str) -> BinaryIO | None:
        if name in before.contents:
            return BytesIO(before.contents[name])
        file = self._open.get(name)
        is_intact = file and os.fstat(file.fileno()).st_mtime_ns == before.files[name].modified
        return file if is_intact else None

    def _is_harm(self, path: Path, change: FileChange, content: BinaryIO | None) -> bool:
        """Whether a change loses work.

        It does not if a recorded call makes it, or it only appends.
        """
        leads = self._history.leads
        if leads(NO_FILE, change.before, path) or leads(change.before, change.after, path):
            return False
        if isinstance(content, BytesIO):
            with suppress(OSError), path.open("rb") as file:
                return file.read(len(content.getvalue())) != content.getvalue()
        return not change.before.startswith(IN_USE)

    def _save(self, path: Path, content: BinaryIO | None, before: Snapshot) -> None:
        """Keep what the call overwrote.

        The copy is made before the user is asked, in case the kernel ends meanwhile.
        """
        if content is None:
            self._say(f"{self._name(path)} was overwritten, and there is no copy to put back.")
        elif self._take and self._take.version == 1:  # It does not list what its code wrote.
            self._keep(path, content)
        else:
            self._harmed[path] = content, before.files[str(path)].mode
            with suppress(DshError):
                copies.keep(path, content)

    async def _written_by_others(self) -> list[Path]:
        """We cannot see who wrote a file, so we ask."""
        names, tool = listed(map(self._name, self._harmed)), self._call.tool.name
        message = (
            f"{names} changed during a replayed {tool} call that did not change it when it was "
            "recorded. Answer no only if you or another program made that change."
        )
        schema = {"type": "object", "properties": {"put_back": _QUESTION}}
        if answers := await self._call.ctx.ask(Form("A file has changed", message, schema)):
            return [] if answers.get("put_back", True) else list(self._harmed)
        return [path for path in self._harmed if not self._is_surely_its_doing(path)]

    def _is_surely_its_doing(self, path: Path) -> bool:
        """Decide with nobody to ask. A database or shared file that it names may be its input."""
        content, project = self._harmed[path][0], real(self._call.ctx.loadout.project)
        content.seek(0)
        is_own_text = path.is_relative_to(project) and b"\0" not in content.read(8192)
        return not path.is_file() or (is_own_text and self._named.has(path)) or is_as_in_git(path)

    def _follow_up(self, result: Result | None) -> None:
        """Put back what the call harmed or made twice. `result` is None if it did not finish."""
        for path, (content, mode) in self._harmed.items():
            with suppress(OSError, DshError), path.open("rb") as file:
                self._keep(path, file, "What was written to")
            copies.put_back(path, content, mode)
            self._changes.pop(path, None)
            self._say(f"This call would have lost work in {self._name(path)}, so it was put back.")
        then = self._then
        has_failed = not result or (result.is_error and not (then and then.result.is_error))
        for path, expected in self._recorded.items():
            made = self._changes.get(path)
            if path in self._rewound and (has_failed or not made):
                copies.restore(path, self._copies[path])
                self._changes.pop(path, None)
            elif made and path in self._copies and self._is_made_twice(path, expected, made):
                copies.restore(path, self._copies[path])
                self._changes[path] = expected
                text = (
                    f"{self._name(path)} already held this call's work, so it was left as it was. "
                    "The call's output may count that work twice."
                )
                self._say(text, to_model=bool(result and then and result.text != then.result.text))
            elif made and self._copies.get(path) == (copy := copies.cached(path, made.after)):
                self._keep_if_different(path, copy)
            elif made and not {made.after, expected.after} & {NO_FILE, UNKNOWN}:
                self._history.approvals.note_remade(expected.after, made.after)
        if self._changes:
            copies.trim_cache()

    def _is_made_twice(self, path: Path, expected: FileChange, made: FileChange) -> bool:
        """Return whether the call began with its own work in the file, and made something new."""
        is_new = made.after not in (made.before, expected.after)
        return is_new and path not in self._rewound and expected.before != expected.after

    def _keep_if_different(self, path: Path, copy: Path) -> None:
        """Equal versions may differ in a password or a notebook's outputs, which are work too."""
        with suppress(OSError), copy.open("rb") as file:
            is_small = copy.stat().st_size <= SMALL
            if is_small and file.read().splitlines() != path.read_bytes().splitlines():
                self._keep(path, file)

    def _keep(self, path: Path, content: BinaryIO, what: str = "What replay replaced in") -> Path:
        copy = copies.keep(path, content)
        where = self._history.project.marks.shorten(str(copy))
        store = f"`{CommandLine('doctor')}` shows where the store is"
        self._call.ctx.notice(f"{what} {self._name(path)} is kept as {where} ({store}).")
        return copy

    def _say(self, text: str, *, to_model: bool = True) -> None:
        """Warn the user and the model.

        Telling the model changes the result, so the turn is stale.
        """
        self._call.ctx.notice(text, "warning")
        self._notes += [f"[{text}]"] if to_model else []

    def _name(self, path: Path) -> str:
        return shown(path, self._call.ctx.cwd)
