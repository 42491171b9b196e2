"""One recorded call as it is made again, over files that may have moved on since."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import DshError
from ...market.store.lockfile import LOCK_NAME
from ...system.files import read_file
from ..permissions.targets import real, shown, target
from ..tools.files import BOM, LARGEST_FILE
from ..tools.glob import NO_MATCHES, RECORDINGS
from ..types.extension import Passage
from ..types.messages import FileChange, Outcome
from ..types.recorder import NOT_RUN
from ..types.tool import Call, CallCheck, Result
from .approvals import Approvals
from .copies import keep
from .course import Course, Spot
from .openings import opened
from .outputs import holds_outputs, same_outputs
from .places import Places
from .tape import Tape
from .uses import note_loaded, outrun
from .versions import NO_FILE

_END_OF_NAME = re.compile(r"[:-]\d+(?=[:-]|$)|$")


@dataclass
class Rerun:
    course: Course
    spot: Spot
    then: Outcome
    tape: Tape
    approvals: Approvals

    def is_needless(self, call: Call) -> bool:
        """Whether it would not run as things stand, so that nobody need be asked."""
        if self.course.in_place(call, self.then):
            return True
        return call.tool.name != "Write" and bool(self.course.obstacle(call, self.then))

    def in_its_stead(self, call: Call, check: CallCheck | None) -> Outcome | None:
        """The outcome of a call that must not run: it is in place, or the turn is stale."""
        if made := self.course.in_place(call, self.then):
            return made
        obstacle = self.course.obstacle(call, self.then)
        if not obstacle or (call.tool.name == "Write" and check and self._may_replace(check)):
            return None
        path, why = obstacle
        self.tape.go_live(why)
        now = self.course.versions.of(path)
        result = Result(f"{NOT_RUN} {why} Read the file first.", is_error=True)
        changes = (FileChange(str(path), now, now),)
        return replace(self.then, result=result, recorded=True, changes=changes)

    async def run(self, call: Call, invoke: Callable[[Call], Awaitable[Result]]) -> Result:
        if call.tool.edits_file and call.tool.name == "Write" and self._takes_back(call):
            path = target(call)
            if why := self._keep(path, _content(path), self.course.versions.of(path), call):
                self.tape.go_live(why)
                return Result(f"{NOT_RUN} {why}", is_error=True)
        if not (call.tool.runs_code and ((ahead := self.course.ahead()) or outrun())):
            return await invoke(call)
        held = {path: (_content(path), self.course.versions.of(path)) for path in ahead}
        unkept: list[str] = []
        try:
            with opened() as paths:
                result = await invoke(call)
        finally:
            for path, (content, version) in held.items():
                remade = content and _content(path) != content  # by the code that first made it
                if remade and (why := self._keep(path, content, version, call)):
                    path.write_bytes(content)
                    unkept.append(why)
        if unkept:
            self.tape.go_live(unkept[0])
        elif misled := self.course.misled(call, paths):
            self.tape.go_live(*misled)
        return result

    def _may_replace(self, check: CallCheck) -> bool:
        """An allow rule is not enough: the user has to have seen what the Write replaces."""
        return check.seen or self.approvals.holds(check.call, check.content)

    def _takes_back(self, write: Call) -> bool:
        """Whether it replaces anything but what it replaced when it was recorded."""
        now = self.course.versions.of(path := target(write))
        if now == NO_FILE:
            return False
        if self.then.changes and now == self.then.changes[0].before:
            return holds_outputs(path)
        text = _content(path).decode(errors="replace").removeprefix(BOM)
        return text.splitlines() != str(write.arguments["content"]).splitlines()

    def _keep(self, path: Path, content: bytes, version: str, call: Call) -> str:
        """Returns why the file must stay as it was, if it must."""
        try:
            keep(path, content, call, self.course.versions.places)
        except DshError as error:
            return f"No copy of {shown(path, call.ctx.cwd)} can be kept. {error.cause}"
        note_loaded(real(path), version)
        return ""

    def as_recorded(self, call: Call, result: Result) -> Result:
        """The recorded result, if this one differs only by what running the notebook does."""
        then, name = self.then.result, call.tool.name
        if name not in ("Read", "Glob", "Grep") or result.text == then.text:
            return result
        ahead = self.course.ahead()
        if name == "Grep":
            ahead = {path for path in ahead if not holds_outputs(path)}
        if (path := real(target(call))) in ahead:
            return then if name != "Read" or same_outputs(path, then.text, result.text) else result
        if name == "Read" or not target(call).is_dir():
            return result
        places = self.course.versions.places
        old, new = (list(_rows(call, each.text, ahead, places)) for each in (then, result))
        return then if old == new else result

    def notes(self, cwd: Path) -> Iterator[Passage]:
        """For the model, should it be asked: results from the recording are not the present."""
        for path in sorted(self.course.ahead()):
            name = shown(path, cwd)
            text = f"{name} may already have later edits. Read it again before you change it."
            yield Passage("files", text, key=f"ahead:{name}")


def _content(path: Path) -> bytes:
    try:
        return read_file(path, LARGEST_FILE)
    except OSError:
        return b""


def _rows(call: Call, text: str, ahead: set[Path], places: Places) -> Iterator[str]:
    for row in text.splitlines():
        paths = (call.ctx.cwd / row[: end.start()] for end in _END_OF_NAME.finditer(row))
        if row != NO_MATCHES and not any(real(each) in ahead or _is_ours(each) for each in paths):
            yield places.comparable(row)


def _is_ours(path: Path) -> bool:
    """A recording, the lock, or a notebook that is recorded, which holds each prompt and result."""
    if path.suffix == ".ipynb":
        with suppress(OSError, ValueError):
            return path.is_file() and b"%dsh session" in path.read_bytes()
    return path.name == LOCK_NAME or path.parent.parts[-2:] == RECORDINGS
