"""One recorded call as it is made again, over files that may have moved on since."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...market.lockfile import LOCK_NAME
from ..extension import Passage
from ..messages import FileChange, Outcome
from ..tools.base import Call, Result
from ..tools.listing import NO_MATCHES, RECORDINGS
from ..tools.targets import real, shown, target
from .course import Course, Spot
from .openings import opened
from .versions import is_code

if TYPE_CHECKING:
    from ..clearance import Clearance

_END_OF_NAME = re.compile(r"[:-]\d+(?=[:-]|$)|$")


@dataclass
class Rerun:
    course: Course
    spot: Spot
    then: Outcome

    def is_needless(self, call: Call) -> bool:
        """Whether it would not run as things stand, so that nobody need be asked."""
        if self.course.in_place(call, self.then):
            return True
        return call.tool.name != "Write" and bool(self.course.obstacle(call, self.then))

    def in_its_stead(self, call: Call, clearance: Clearance | None) -> Outcome | None:
        """The outcome of a call that must not run: it is in place, or the turn is stale."""
        if made := self.course.in_place(call, self.then):
            return made
        obstacle = self.course.obstacle(call, self.then)
        if not obstacle or (call.tool.name == "Write" and clearance and _may_replace(clearance)):
            return None
        path, why = obstacle
        call.scope.work.tape.go_live(why)
        now = self.course.versions.of(path)
        result = Result(f"This call did not run. {why} Read the file first.", is_error=True)
        changes = (FileChange(str(path), now, now),)
        return replace(self.then, result=result, recorded=True, changes=changes)

    async def run(self, call: Call, invoke: Callable[[Call], Awaitable[Result]]) -> Result:
        if not (is_code(call) and self.course.ahead()):
            return await invoke(call)
        with opened() as paths:
            result = await invoke(call)
        if why := self.course.misled(call, paths):
            call.scope.work.tape.go_live(why, "Put that file back as it was before the edits.")
        return result

    def as_recorded(self, call: Call, result: Result) -> Result:
        """The recorded result, if this one differs only by what running the notebook does."""
        then, name = self.then.result, call.tool.name
        if name not in ("Read", "Glob", "Grep") or result.text == then.text:
            return result
        ahead = self.course.ahead()
        if real(target(call)) in ahead:
            return then
        if name == "Read" or not target(call).is_dir():
            return result
        old, new = (list(_rows(call, each.text, ahead)) for each in (then, result))
        return then if old == new else result

    def notes(self, cwd: Path) -> Iterator[Passage]:
        """For the model, should it be asked: results from the recording are not the present."""
        for path in sorted(self.course.ahead()):
            name = shown(path, cwd)
            text = f"{name} may already have later edits. Read it again before you change it."
            yield Passage("files", text, key=f"ahead:{name}")


def _may_replace(clearance: Clearance) -> bool:
    """An allow rule is not enough: the user has to have seen what the Write replaces."""
    link = clearance.call.scope.session.link
    return clearance.seen or bool(link and link.approvals.holds(clearance.call, clearance.content))


def _rows(call: Call, text: str, ahead: set[Path]) -> Iterator[str]:
    for row in text.splitlines():
        paths = (call.scope.cwd / row[: end.start()] for end in _END_OF_NAME.finditer(row))
        if row != NO_MATCHES and not any(real(each) in ahead or _is_ours(each) for each in paths):
            yield call.scope.comparable(row)


def _is_ours(path: Path) -> bool:
    """A recording, the lock, or a notebook that is recorded, which holds each prompt and result."""
    if path.suffix == ".ipynb":
        with suppress(OSError, ValueError):
            return path.is_file() and b"%dsh session" in path.read_bytes()
    return path.name == LOCK_NAME or path.parent.parts[-2:] == RECORDINGS
