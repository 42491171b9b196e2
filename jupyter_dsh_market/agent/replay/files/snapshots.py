"""Observes what a call does to files, by looking at the project before and after it."""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from io import BytesIO
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO, NamedTuple

from ....errors import DshError
from ....market.store.lockfile import LOCK_NAME
from ...permissions.targets import real
from ...tools.files import BOM, drop_bytecode
from ...tools.glob import RECORDINGS, SKIPPED
from ...tools.notebook import notebook_sources
from ...tools.results import checksum
from ...types.messages import FileChange
from ..paths.marks import PathMarks

NO_FILE, FOLDER, UNKNOWN, IN_USE = "-", "folder", "?", "in use"
"""These stand in place of a hash. A file is `UNKNOWN` if it was too large to hold beforehand."""
MOST_ENTRIES = 5000
MOST_IN_A_SUBFOLDER = 1000
"""This keeps one folder of data from using up all the entries."""
SMALL = 8 * 2**20
MOST_HELD = 64 * 2**20
JOURNALS = ("-wal", "-journal", ".wal")
"""SQLite and DuckDB keep their latest changes in a second file, whose name has such an ending."""

_IGNORED = re.compile(r"\.dsh|.*-shm|\..*_cache|\.DS_Store|\.~.*|\.jupyter_ystore\.db.*")
"""Other programs write these while a call runs, so they are watched only if it names them."""
_LOGS = (".log", "nohup.out")
"""Other programs add to these, so they count only if the call names them or they are removed."""


class Fingerprint(NamedTuple):
    changed: int
    modified: int
    size: int
    mode: int


class View(NamedTuple):
    """Where to look. The folders that a call names have as many entries again as the project."""

    project: Sequence[Path] = ()
    named: Sequence[Path] = ()
    files: Sequence[Path] = ()


@dataclass
class Snapshot:
    """The project at one moment. Its paths are strings, as thousands of `Path` objects are slow."""

    started: int = field(default_factory=time.time_ns)
    files: dict[str, Fingerprint] = field(default_factory=dict)
    """The small files come first, and among those the most recently changed."""
    folders: dict[str, bool] = field(default_factory=dict)
    """Maps each folder that was found to whether it was listed to its end."""
    sought: set[str] = field(default_factory=set)
    """The files that were looked for by name."""
    contents: dict[str, bytes] = field(default_factory=dict)
    """What the first files held, as far as there was room."""

    def lacks(self, name: str) -> bool:
        """Return whether a file that is not among `files` was surely not there."""
        above = map(str, (name, *Path(name).parents))
        nearest = next((up for up in above if up in self.folders or up in self.sought), "")
        return self.folders.get(nearest, nearest in self.sought)


class ProjectFiles:
    """Gives the versions of files, which are hashes that are the same on every machine."""

    def __init__(self, marks: PathMarks) -> None:
        self.marks = marks
        self._versions: dict[tuple[str, Fingerprint], str] = {}
        self._last = Snapshot()
        self.located = cache(self.locate)
        """Remembers each answer of `locate`, as every turn goes through every recorded change."""

    def locate(self, recorded: str) -> Path:
        return real(Path(self.marks.reveal(recorded)))

    def version(self, path: Path) -> str:
        name = str(path)
        files = _fingerprints([name, *(name + ending for ending in JOURNALS)])
        if name not in files:
            return FOLDER if os.path.isdir(path) else NO_FILE  # noqa: PTH112 - Path.is_dir may raise
        if not self._known(name, files):
            with suppress(OSError), path.open("rb") as file:
                self._versions[name, files[name]] = self._hash(name, file)
        return self._known(name, files) or UNKNOWN

    def snapshot(self, view: View) -> Snapshot:
        """Hold what fits. A named folder elsewhere is not read, as it may be a slow mount."""
        now, last, room = _scan(view), self._last, MOST_HELD
        project = tuple(f"{folder}{os.sep}" for folder in view.project)
        now.files = dict(
            sorted(now.files.items(), key=lambda f: (f[1].size > SMALL, -f[1].changed))
        )
        for name, fingerprint in now.files.items():
            is_near = name.startswith(project) or name in now.sought
            if is_near and fingerprint.size <= room and not in_use(name, now.files):
                is_held = name in last.contents and last.files[name] == fingerprint
                with suppress(OSError):
                    now.contents[name] = last.contents[name] if is_held else Path(name).read_bytes()
                    room -= fingerprint.size
        self._last = now if now.folders else last
        return now

    def changes(self, before: Snapshot, view: View) -> list[FileChange]:
        """Return each file that was written, even with the same content, and then the folders."""
        after, written = _scan(view, before.files), set()
        for name, fingerprint in before.files.items() ^ after.files.items():
            database = next((name.removesuffix(end) for end in JOURNALS if name.endswith(end)), "")
            if database in after.files:
                written |= {database} if fingerprint.size else set()
            elif name.endswith(_LOGS) and name in after.files and name not in before.sought:
                continue
            elif (
                name in before.files or before.lacks(name) or fingerprint.changed >= before.started
            ):
                written.add(name)
        found = []
        for name in sorted(written):
            drop_bytecode(Path(name))
            found.append(FileChange(name, self._earlier(before, name), self.version(Path(name))))
        gone = sorted(before.folders.keys() - after.folders.keys())
        found += (FileChange(name, FOLDER, NO_FILE) for name in gone if not Path(name).is_dir())
        new = sorted(after.folders.keys() - before.folders.keys())
        return found + [FileChange(name, NO_FILE, FOLDER) for name in new if before.lacks(name)]

    def _earlier(self, snapshot: Snapshot, name: str) -> str:
        if name not in snapshot.files:
            return NO_FILE if snapshot.lacks(name) else UNKNOWN
        known = self._known(name, snapshot.files)
        if not known and name in snapshot.contents:
            return self._hash(name, BytesIO(snapshot.contents[name]))
        return known or UNKNOWN

    def _known(self, name: str, files: dict[str, Fingerprint]) -> str:
        return in_use(name, files) or self._versions.get((name, files[name]), "")

    def _hash(self, name: str, file: BinaryIO) -> str:
        """Hash a file without a notebook's outputs, and without secrets, which could be guessed."""
        if len(content := file.read(SMALL + 1)) > SMALL:
            hashed = sha256()
            while content:
                hashed.update(content.replace(b"\r", b""))
                content = file.read(SMALL)
            return hashed.hexdigest()[:16]
        try:
            text = content.decode().removeprefix(BOM).replace("\r\n", "\n")
        except UnicodeDecodeError:
            return checksum(content.decode("latin-1").replace("\r\n", "\n"))
        if name.endswith(".ipynb"):
            with suppress(DshError):
                text = notebook_sources(text, name)
        return checksum(self.marks.as_recorded(text))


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


def in_use(name: str, files: dict[str, Fingerprint]) -> str:
    """Return the version of a database that has changes in a journal, or else "".

    Such a file is never opened, as closing it would release the database's locks.
    """
    pending = sum(files[name + end].size for end in JOURNALS if name + end in files)
    return f"{IN_USE} {files[name].size}+{pending}" if pending else ""


def _scan(view: View, more: Iterable[str] = ()) -> Snapshot:
    snapshot = Snapshot(sought={*map(str, view.files), *more})
    names = [*snapshot.sought, *_list(view.project, snapshot), *_list(view.named, snapshot)]
    snapshot.files = _fingerprints(set(names))
    return snapshot


def _list(roots: Iterable[Path], snapshot: Snapshot) -> list[str]:
    """List the nearest folders first, and stop after `MOST_ENTRIES` entries."""
    tops = dict.fromkeys(map(str, roots))
    waiting, room = deque(tops), MOST_ENTRIES
    names: list[str] = []
    while waiting and room > 0:
        snapshot.folders[folder := waiting.popleft()] = False
        limit = room if folder in tops else min(room, MOST_IN_A_SUBFOLDER)
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(islice(listing, limit))
            room -= len(entries)
            snapshot.folders[folder] = len(entries) < limit
            for entry in entries:
                if entry.name in SKIPPED or entry.path in tops or _IGNORED.fullmatch(entry.name):
                    continue
                (waiting if entry.is_dir(follow_symlinks=False) else names).append(entry.path)
    snapshot.folders = dict.fromkeys(waiting, False) | snapshot.folders
    return names


def _fingerprints(names: Iterable[str]) -> dict[str, Fingerprint]:
    """Leave out anything but regular files, since reading a pipe could block for ever."""
    found = {}
    for name in names:
        try:
            stat = os.stat(name)  # noqa: PTH116
        except (OSError, ValueError):
            continue
        if S_ISREG(stat.st_mode):
            found[name] = Fingerprint(
                stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_mode
            )
    return found
