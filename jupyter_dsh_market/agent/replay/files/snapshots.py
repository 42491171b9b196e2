"""Observes what a call does to files, by looking at the project before and after it."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG

from ....errors import DshError
from ....market.store.lockfile import LOCK_NAME
from ....system.secrets import redact
from ...tools.files import BOM, drop_bytecode
from ...tools.glob import RECORDINGS, SKIPPED
from ...tools.notebook import notebook_sources
from ...tools.results import checksum
from ...types.messages import FileChange
from ..paths.marks import PathMarks, bare

NO_FILE, FOLDER, UNKNOWN = "-", "folder", "?"
"""These stand in place of a hash. A file is `UNKNOWN` if it was too large to hold beforehand."""
MOST_ENTRIES = 5000
LARGEST_HELD = 8 * 2**20
MOST_HELD = 32 * 2**20

_IGNORED = re.compile(r".*\.log|nohup\.out|\..*_cache|\.DS_Store|\.~.*|\.jupyter_ystore\.db.*")
"""Other programs write these while a call runs."""

Fingerprint = tuple[int, int, int]
"""A file's times of change and of modification, and its size."""


@dataclass
class Look:
    """The project at one moment."""

    started: int = field(default_factory=time.time_ns)
    files: dict[Path, Fingerprint] = field(default_factory=dict)
    folders: set[Path] = field(default_factory=set)
    contents: dict[Path, bytes] = field(default_factory=dict)
    """What the most recently changed files held, as far as there was room."""
    is_complete: bool = True


class Folder:
    """Gives the versions of files, which are hashes that are the same on every machine."""

    def __init__(self, marks: PathMarks) -> None:
        self.marks = marks
        self._versions: dict[tuple[Path, Fingerprint], str] = {}
        self._last = Look()

    def version(self, path: Path) -> str:
        if (fingerprint := _fingerprint(path)) is None:
            return FOLDER if os.path.isdir(path) else NO_FILE  # noqa: PTH112 - Path.is_dir may raise
        if (path, fingerprint) not in self._versions:
            try:
                is_small = fingerprint[2] <= LARGEST_HELD
                found = self._hash(path, path.read_bytes()) if is_small else _hash_large(path)
            except OSError:
                return UNKNOWN
            self._versions[path, fingerprint] = found
        return self._versions[path, fingerprint]

    def look(self, roots: Iterable[Path], files: Iterable[Path]) -> Look:
        """Look at the folders in `roots` and at some more `files`, and hold what fits."""
        look, last, room = _scan(roots, files), self._last, MOST_HELD
        for path, fingerprint in sorted(look.files.items(), key=lambda item: item[1], reverse=True):
            if fingerprint[2] <= min(room, LARGEST_HELD):
                is_held = path in last.contents and last.files[path] == fingerprint
                with suppress(OSError):
                    look.contents[path] = last.contents[path] if is_held else path.read_bytes()
                    room -= fingerprint[2]
        self._last = look if look.folders else last
        return look

    def changes(
        self, before: Look, roots: Iterable[Path], files: Iterable[Path]
    ) -> list[FileChange]:
        """Return each file that was written since `before`, even with the content that it had."""
        after, found = _scan(roots, [*files, *before.files]), []
        for path in sorted(before.files.keys() | after.files.keys()):
            old, new = before.files.get(path), after.files.get(path)
            was_in_view = old or before.is_complete or path.parent in before.folders
            if old != new and (was_in_view or (new and new[0] >= before.started)):
                drop_bytecode(path)
                found.append(FileChange(str(path), self._then(before, path), self.version(path)))
        gone = (path for path in sorted(before.folders - after.folders) if not path.is_dir())
        return [*found, *(FileChange(str(path), FOLDER, NO_FILE) for path in gone)]

    def _then(self, look: Look, path: Path) -> str:
        if path not in look.files:
            return NO_FILE
        if known := self._versions.get((path, look.files[path])):
            return known
        return self._hash(path, look.contents[path]) if path in look.contents else UNKNOWN

    def _hash(self, path: Path, content: bytes) -> str:
        """Leave out secrets, which could be guessed from it, and a notebook's outputs."""
        try:
            text = content.decode().removeprefix(BOM).replace("\r\n", "\n")
        except UnicodeDecodeError:
            return checksum(content.decode("latin-1").replace("\r\n", "\n"))
        if path.suffix == ".ipynb":
            with suppress(DshError):
                text = notebook_sources(text, path.name)
        return checksum(bare(self.marks.hide(redact(text))))


def is_recorded_notebook(path: Path, session: str = "") -> bool:
    """Return whether this notebook records a session, so that saving it adds each answer to it."""
    if path.suffix == ".ipynb":
        line = rf"%dsh session\s+\W*{re.escape(session)}\b"
        with suppress(OSError, ValueError):
            return path.is_file() and bool(re.search(line.encode(), path.read_bytes()))
    return False


def is_ours(path: Path) -> bool:
    """Return whether the file changes through recording, locking or saving a notebook."""
    is_recording = path.parent.parts[-2:] == RECORDINGS
    return is_recording or path.name == LOCK_NAME or is_recorded_notebook(path)


def _scan(roots: Iterable[Path], files: Iterable[Path]) -> Look:
    """List the nearest folders first, and stop after `MOST_ENTRIES` entries."""
    look, waiting, room = Look(), deque(roots), MOST_ENTRIES
    paths = set(files)
    while waiting and room > 0:
        if (folder := waiting.popleft()) in look.folders:
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (room := room - 1) < 0:
                    break
                if entry.name in SKIPPED or entry.name == ".dsh" or _IGNORED.fullmatch(entry.name):
                    continue
                (waiting.append if entry.is_dir(follow_symlinks=False) else paths.add)(Path(entry))
            else:
                look.folders.add(folder)
    look.is_complete = room > 0
    look.files = {path: found for path in paths if (found := _fingerprint(path))}
    return look


def _fingerprint(path: Path) -> Fingerprint | None:
    """Return None for anything but a regular file, since reading a pipe could block for ever."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    fingerprint = status.st_ctime_ns, status.st_mtime_ns, status.st_size
    return fingerprint if S_ISREG(status.st_mode) else None


def _hash_large(path: Path) -> str:
    hashed = sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            hashed.update(block.replace(b"\r", b""))
    return hashed.hexdigest()[:16]
