"""Keeps replay from destroying work, by following each file through its recorded versions.

A version is *known* to a call if the call found the file so, or if recorded calls lead to it from
what the call left. Nothing leads to a hand edit. A file is *ahead* if it already holds a version
that calls which are still to come will make, as it does in a second run or in a clone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ....errors import DshError
from ....remedies import CommandLine
from ...permissions.targets import real, shown
from ...types.messages import FileChange, Outcome
from ...types.tool import Call
from ..approvals import Ledger, keep_copy
from ..recording import Recording
from ..records import Take
from .snapshots import FOLDER, NO_FILE, UNKNOWN, Folder, Look

Changes = dict[Path, list[FileChange]]


class FileHistory:
    """What a recording says of files, held against the files as they are now, for one turn."""

    def __init__(self, recording: Recording, folder: Folder, ledger: Ledger) -> None:
        self.folder, self.ledger, self._recording = folder, ledger, recording
        self.passed: set[tuple[str, int]] = set()
        """The thread and index of each message of results that has been compared so far."""

    @property
    def paths(self) -> Iterable[Path]:
        return self._everything.keys()

    def obstacle(self, then: Outcome) -> Path | None:
        """Return a file that holds work which running this call again could destroy."""
        own = {self.path(change) for change in then.changes}
        for change in then.changes:
            path = self.path(change)
            if change.before == FOLDER:
                inside = (each for each in path.rglob("*") if each.is_file() and each not in own)
                if new := next(filter(self._is_users, inside), None):
                    return new
            elif self.folder.version(path) not in {NO_FILE, change.before} - {
                UNKNOWN
            } and not self.has(change):
                return path
        return None

    def has(self, change: FileChange) -> bool:
        """Return whether the file is as this change left it, or as recorded calls then made it."""
        path = self.path(change)
        return self._leads(change.after, path, self._everything.get(path, ()))

    def is_in_place(self, tool: str, then: Outcome) -> bool:
        """Return whether a file tool's edit is already made.

        A Write is made again over later versions, since code may need the file as it was.
        """
        if tool not in ("Write", "Edit", "NotebookEdit") or not then.changes:
            return False
        change = then.changes[0]
        now = self.folder.version(self.path(change))
        return now == change.after or (
            tool != "Write" and now != change.before and self.has(change)
        )

    def fits(self, outcomes: Iterable[Outcome]) -> bool:
        return not any(map(self.obstacle, outcomes))

    def ahead(self, take: Take) -> Changes:
        """Return the files that are ahead, each with the changes that are still to come."""
        own = (call for call in take.calls if call.place[:2] not in self.passed)
        later = (t for t in self._recording.changing_files() if take.id in self._recording.above(t))
        calls = [*own, *(call for each in later for call in each.calls)]
        coming = self._by_path(change for call in calls for change in call.changes)
        return {
            path: changes
            for path, changes in coming.items()
            if self.folder.version(path) != changes[0].before
            and any(self._leads(change.after, path, ()) for change in changes)
        }

    def is_ahead_of(self, take: Take, path: Path, seen: str | None) -> bool:
        """Return whether a file differs from the version that was `seen` only by later calls."""
        changes = self.ahead(take).get(real(path))
        return bool(changes and (seen is None or self._leads(seen, real(path), changes)))

    def settle(
        self, call: Call, then: Outcome, before: Look, made: Sequence[FileChange], is_complete: bool
    ) -> None:
        """Follow up a call that ran again, and `made` these changes.

        It may have touched files that it did not when it was recorded. None of them is lost.
        Unless the recorded changes are complete, a removal may be meant, so only a copy is kept.
        """
        recorded = {self.path(change): change for change in then.changes}
        for change in made:
            path = self.path(change)
            expected, content = recorded.get(path), before.contents.get(Path(change.path))
            if (
                expected
                and change.after != expected.after
                and NO_FILE not in (change.after, expected.after)
            ):
                self.ledger.note_remade(expected.after, change.after)
            versions = (expected.before, expected.after) if expected else ()
            if content is None or change.before in (change.after, *versions):
                continue
            if expected and change.before in self.ledger.remade_as(expected.after):
                continue
            is_new_work = not expected and self._is_users(path, change.before)
            is_removed = is_new_work and is_complete and change.after == NO_FILE
            if is_removed and _put_back(call, path, content):
                continue
            if is_new_work or expected:
                self._keep(call, path, content, is_known=bool(expected))

    def path(self, change: FileChange) -> Path:
        return real(Path(self.folder.marks.reveal(change.path)))

    def _is_users(self, path: Path, version: str = "") -> bool:
        """Return whether no recorded call made what the file holds, starting from nothing."""
        return not self._leads(NO_FILE, path, self._everything.get(path, ()), version)

    def _leads(self, start: str, path: Path, changes: Iterable[FileChange], goal: str = "") -> bool:
        """Return whether `changes` lead from the version `start` to `goal`, or to the file now."""
        goal, steps = goal or self.folder.version(path), defaultdict(set)
        for change in changes:
            steps[change.before].add(change.after)
        reached: set[str] = set()
        edge = {start} - {UNKNOWN}
        while edge and goal not in edge:
            reached |= edge
            edge = {to for each in edge for to in steps[each] | self.ledger.remade_as(each)}
            edge -= reached | {UNKNOWN}
        return bool(edge)

    def _keep(self, call: Call, path: Path, content: bytes, *, is_known: bool) -> None:
        name = shown(path, call.ctx.cwd)
        what = f"took {name} back to an earlier version" if is_known else f"changed {name}"
        try:
            where = self.folder.marks.shorten(str(keep_copy(path, content)))
        except DshError as error:
            with suppress(OSError):
                path.write_bytes(content)
            text = f"Replay {what}, and has undone that, as no copy can be kept. {error.cause}"
        else:
            store = f"`{CommandLine('doctor')}` shows where the store is"
            text = f"Replay {what}. What it held is kept as {where} ({store})."
        call.ctx.notice(text, "info" if is_known else "warning")

    @cached_property
    def _everything(self) -> Changes:
        calls = (call for take in self._recording.changing_files() for call in take.calls)
        return self._by_path(change for call in calls for change in call.changes)

    def _by_path(self, changes: Iterable[FileChange]) -> Changes:
        found: Changes = {}
        for change in changes:
            found.setdefault(self.path(change), []).append(change)
        return found


def names_of(changes: Iterable[FileChange], cwd: Path) -> Iterator[str]:
    return (shown(Path(change.path), cwd) for change in changes if change.before != FOLDER)


def _put_back(call: Call, path: Path, content: bytes) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError:
        return False
    name = shown(path, call.ctx.cwd)
    call.ctx.notice(
        f"The replayed {call.tool.name} call removed {name}, so it was put back.", "warning"
    )
    return True
