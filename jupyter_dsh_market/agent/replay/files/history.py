"""Follows each file through its recorded versions, to tell the recording's work from the user's.

A version is *known* to a call if the call found the file so, or if recorded calls lead to it from
what the call left. Nothing leads to a hand edit. A file is *ahead* if it already holds a version
that calls which are still to come will make, as it does in a second run or in a clone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from ...permissions.targets import real
from ...types.messages import FileChange, Outcome
from ..approvals import Approvals
from ..recording import Recording
from ..records import Take
from .snapshots import FOLDER, JOURNALS, NO_FILE, UNKNOWN, ProjectFiles

Changes = dict[Path, list[FileChange]]


class FileHistory:
    """What a recording says of files, held against the files as they are now, for one turn."""

    def __init__(self, recording: Recording, project: ProjectFiles, approvals: Approvals) -> None:
        self.project, self.approvals, self.recording = project, approvals, recording
        self.passed: set[tuple[str, int]] = set()
        """The thread and index of each message of results that has been compared so far."""

    @cached_property
    def recorded(self) -> Changes:
        """The changes that any take has made to each file."""
        calls = (call for take in self.recording.changing_files() for call in take.calls)
        return self._by_path(change for call in calls for change in call.changes)

    def path(self, change: FileChange) -> Path:
        return self.project.locate(change.path)

    def holds(self, change: FileChange, version: str) -> bool:
        """Return whether the file holds a recorded version, or what replay made in place of it."""
        now = self.project.version(self.path(change))
        return now != UNKNOWN and now in {version, *self.approvals.remade_as(version)}

    def is_made(self, change: FileChange) -> bool:
        """Return whether the file is as this change left it, or as recorded calls then made it."""
        path = self.path(change)
        if change.before == FOLDER or self.holds(change, change.before):
            return False
        return path.is_file() and self.leads(change.after, self.project.version(path), path)

    def obstacle(self, then: Outcome) -> Path | None:
        """Return a file that holds work which running this call again could destroy."""
        own = {self.path(change) for change in then.changes}
        for change in then.changes:
            path = self.path(change)
            if change.before == FOLDER:
                if found := next(
                    (each for each in self.users_files(path) if each not in own), None
                ):
                    return found
            elif change.after == FOLDER:  # Making a folder destroys nothing.
                continue
            elif self.is_made(change):
                if change.before != change.after and is_open(path):
                    return path
            elif not (self.holds(change, change.before) or self.holds(change, NO_FILE)):
                return path
        return None

    def users_files(self, folder: Path) -> Iterator[Path]:
        """Yield the files in a folder that no recorded calls have made."""
        files = (each for each in folder.rglob("*") if each.is_file())
        return (each for each in files if not self.leads(NO_FILE, self.project.version(each), each))

    def is_in_place(self, tool: str, then: Outcome) -> bool:
        """Return whether a file tool's edit is already made.

        A Write is made again over later versions, since code may need the file as it was.
        """
        if tool not in ("Write", "Edit", "NotebookEdit") or not then.changes:
            return False
        change = then.changes[0]
        return self.holds(change, change.after) or (tool != "Write" and self.is_made(change))

    def ahead(self, take: Take) -> Changes:
        """Return the files that are ahead, each with the changes that are still to come."""
        own = (call for call in take.calls if call.place[:2] not in self.passed)
        later = (t for t in self.recording.changing_files() if take.id in self.recording.above(t))
        calls = [*own, *(call for each in later for call in each.calls)]
        coming = self._by_path(change for call in calls for change in call.changes)
        return {
            path: changes
            for path, changes in coming.items()
            if not self.holds(changes[0], changes[0].before)
            and any(self.holds(change, change.after) for change in changes)
        }

    def is_ahead_of(self, take: Take, path: Path, seen: str | None) -> bool:
        """Return whether a file differs from the version that was `seen` only by later calls."""
        changes, now = self.ahead(take).get(real(path)), self.project.version(real(path))
        return bool(changes and (seen is None or self.leads(seen, now, path, changes)))

    def leads(self, start: str, goal: str, path: Path, changes: Iterable[FileChange] = ()) -> bool:
        """Return whether `changes`, or else any recorded ones, lead from `start` to `goal`."""
        steps = defaultdict(set)
        for change in changes or self.recorded.get(path, ()):
            steps[change.before].add(change.after)
        reached: set[str] = set()
        edge = {start} - {UNKNOWN}
        while edge and goal not in edge:
            reached |= edge
            edge = {to for each in edge for to in steps[each] | self.approvals.remade_as(each)}
            edge -= reached | {UNKNOWN}
        return bool(edge)

    def _by_path(self, changes: Iterable[FileChange]) -> Changes:
        found: Changes = {}
        for change in changes:
            found.setdefault(self.project.located(change.path), []).append(change)
        return found


def is_open(path: Path) -> bool:
    """Return whether taking the file back could corrupt it, as it would an open database.

    SQLite alone notices a new version, as long as it has no journal open.
    """
    if any(Path(f"{path}{ending}").exists() for ending in JOURNALS):
        return True
    with suppress(OSError, psutil.Error):
        if any(each.path == str(path) for each in psutil.Process().open_files()):
            with path.open("rb") as file:
                return file.read(16) != b"SQLite format 3\0"
    return False
