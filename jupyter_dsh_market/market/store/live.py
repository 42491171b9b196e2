"""Telling whether a live folder has changed, which is asked on every use of it."""

import os
import re
from collections.abc import Callable
from typing import TypeVar

from ...formats.text.disk import Disk, Kind
from .content_hash import Files
from .store import Store

Found = TypeVar("Found")

_SKILL = re.compile(r"skills/[^/]+")
_SKIMMED = ("", "/SKILL.md", "/agents", "/agents/openai.yaml")


def live_revision(
    store: Store, identity: str, files: Files, skim: str, read: Callable[[Disk], Found]
) -> tuple[str, Found | None]:
    """Skills are only skimmed, unless `read` looks further into one, as for hooks kept there.

    If it had to be called to learn that, what it found comes too, so that nobody reads again.
    """
    skimmed = files.fingerprint(skim)
    found: Found | None = None

    def looks_further() -> bool:
        nonlocal found
        found = read(disk := _Watched(str(files.boundary or files.root)))
        return disk.has_looked_further

    is_deep = store.cache.get(f"depth {identity}", skimmed, looks_further, bool)
    return files.fingerprint() if is_deep else skimmed, found


class _Watched(Disk):
    def __init__(self, top: str) -> None:
        self._top = top
        self.has_looked_further = False

    def kind(self, path: str) -> Kind:
        self._note(path)
        return super().kind(path)

    def names(self, folder: str) -> dict[str, Kind]:
        self._note(f"{folder}/")
        return super().names(folder)

    def real(self, path: str) -> str:
        target = super().real(path)
        if target != os.path.normpath(path):  # a link, whose target is read under another name
            self._note(f"{target.replace(os.sep, '/')}/")
        return target

    def read(self, path: str, limit: int) -> bytes:
        self._note(path)
        return super().read(path, limit)

    def _note(self, path: str) -> None:
        for skill in _SKILL.finditer(path, len(self._top)):
            folder, rest = path[: skill.end()], path[skill.end() :]
            if rest not in _SKIMMED and super().kind(f"{folder}/SKILL.md"):
                self.has_looked_further = True
