"""Reading a checkout while git is still writing it, on a core that would otherwise be idle."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple
from unicodedata import normalize

from ...errors import DshError
from ...formats.text.disk import Disk, Kind
from ...formats.text.source_tree import SourceTree

Reader = Callable[[SourceTree], None]

PAUSE = 0.001


class Entry(NamedTuple):
    """One line of `git ls-tree`. A submodule has no kind."""

    path: str
    kind: Kind
    sha: str
    size: int


def read_ahead(reader: Reader, root: Path, entries: Sequence[Entry], written: Event) -> None:
    """Let `reader` finish, unless what it would find may not be what lies in `root` in the end.

    That is so where a submodule is still to come, or where two names may be one file.
    """
    spellings = {normalize("NFC", entry.path).casefold() for entry in entries if entry.kind}
    if len(spellings) == len(entries):
        top = os.path.realpath(root)
        with suppress(_NeverArrivedError, DshError):
            reader(SourceTree(top, disk=_Arriving(top, entries, written)))


class _NeverArrivedError(Exception):
    """No `DshError`, which a reader would take for the fault of one plugin."""


class _Arriving(Disk):
    """Names come from the commit. A file is whole once it has its committed size."""

    def __init__(self, root: str, entries: Sequence[Entry], written: Event) -> None:
        self._written = written
        self._entries = {root: Entry("", "folder", "", 0)}
        self._names: dict[str, dict[str, Kind]] = {}
        for entry in entries:
            self._entries[path := f"{root}/{entry.path}"] = entry
            folder, _, name = path.rpartition("/")
            self._names.setdefault(folder, {})[name] = entry.kind

    def kind(self, path: str) -> Kind:
        if entry := self._entries.get(path):
            return entry.kind
        return "" if self._is_direct(path) else super().kind(path)

    def names(self, folder: str) -> dict[str, Kind]:
        return self._names.get(folder, {}) if self._is_direct(folder) else super().names(folder)

    def real(self, path: str) -> str:
        return os.path.normpath(path) if self._is_direct(path) else super().real(path)

    def read(self, path: str, limit: int) -> bytes:
        entry = self._entries.get(path)
        if not entry or entry.kind != "file" or entry.size > limit:
            self._written.wait()
            return super().read(path, limit)
        while True:
            is_last_try = self._written.is_set()
            with suppress(DshError):
                if len(data := super().read(path, limit)) == entry.size:
                    return data
            if is_last_try:
                raise _NeverArrivedError
            self._written.wait(PAUSE)

    def _is_direct(self, path: str) -> bool:
        """Whether no link lies on the way. One that does may lead anywhere, so all is awaited."""
        while path and path not in self._entries:
            path = path.rpartition("/")[0]
        if path and self._entries[path].kind != "link":
            return True
        self._written.wait()
        return False
