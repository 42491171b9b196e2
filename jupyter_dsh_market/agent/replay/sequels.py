"""What the takes that were made after a take did to files, found without going through them."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..types.messages import FileChange
from .change_index import IndexedChange
from .recording import Recording
from .records import Take


@dataclass(frozen=True)
class Sequel:
    """All the takes that were made after `take`, replaced and undone ones too."""

    recording: Recording
    take: Take

    def paths(self) -> Iterable[str]:
        return filter(self.first, self.recording.changes.by_path)

    def first(self, path: str) -> FileChange | None:
        return self._first(self.recording.changes.by_path.get(path, []))

    def leaves(self, path: str, version: str) -> bool:
        return bool(self._first(self.recording.changes.by_result.get((path, version), [])))

    def standing(self) -> Iterator[Take]:
        """Those that running the notebook's later cells replays."""
        recording, last = self.recording, self.take
        start = len(recording.before(last))
        if recording.head[start : start + 1] != (last.id,):
            return
        for id in recording.head[start + 1 :]:
            take = recording.takes.get(id)
            if not take or recording.before(take)[-1:] != (last.id,):
                return
            yield (last := take)

    def _first(self, found: list[IndexedChange]) -> FileChange | None:
        place, id = len(self.recording.before(self.take)), self.take.id
        start = bisect(found, self.recording.changes.serials.get(id, 0), key=lambda x: x.serial)
        later = (found[index] for index in range(start, len(found)))
        return next((x.change for x in later if x.before[place : place + 1] == (id,)), None)
