"""An index of the file changes in a recording."""

from collections import defaultdict
from typing import NamedTuple

from ..types.messages import FileChange
from .records import Take, calls_of


class IndexedChange(NamedTuple):
    serial: int
    """Of its take among the recording's."""
    before: tuple[str, ...]
    """The turns before its take."""
    change: FileChange


class ChangeIndex:
    """Each list is oldest first, and paths are as they were recorded."""

    def __init__(self) -> None:
        self.serials: dict[str, int] = {}
        self.by_path: defaultdict[str, list[IndexedChange]] = defaultdict(list)
        self.by_result: defaultdict[tuple[str, str], list[IndexedChange]] = defaultdict(list)

    def add(self, take: Take, before: tuple[str, ...]) -> None:
        if take.id in self.serials:
            return
        self.serials[take.id] = serial = len(self.serials)
        for _, _, outcome in calls_of(take):
            for change in outcome.changes if outcome else ():
                if change.before != change.after:
                    self.by_path[change.path].append(made := IndexedChange(serial, before, change))
                    self.by_result[change.path, change.after].append(made)
