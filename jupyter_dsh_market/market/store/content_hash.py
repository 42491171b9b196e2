"""Tells whether a folder has changed: quickly by its fingerprint, or exactly by its hash."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import DshError
from ...system.hashing import fingerprint, hash_bytes

GENERATED = frozenset(
    {".git", ".dsh", "dsh.lock", "__pycache__", "node_modules", ".venv"}
    | {".ipynb_checkpoints", ".DS_Store"}
)
"""Tools and running plugins leave these in a folder. They are not part of its content."""
VENDORED = frozenset({"node_modules", ".venv"})
"""These count as content if they came with the download."""
_VENDORED_FLAG = ".dsh"
"""A vendored folder holds an entry of this name if it came with the download."""


def combined_hash(hashes: Mapping[str, str]) -> str:
    """Return one hash for a folder, given its files' hashes. Lock files store the result."""
    lines = (f"{value}  {name}\0" for name, value in sorted(hashes.items()))
    return "sha256:" + hash_bytes(os.fsencode("".join(lines)))


def flag_vendored(folders: Iterable[Path]) -> None:
    """Flag the vendored folders of a new download, so that they count as content."""
    for folder in folders:
        if folder.name in VENDORED and not folder.is_symlink():
            with suppress(FileExistsError, FileNotFoundError):  # flagged, or not checked out
                (folder / _VENDORED_FLAG).mkdir()


@dataclass(frozen=True)
class Files:
    """The files under `root`, with those that its links lead to elsewhere under `boundary`."""

    root: Path
    boundary: Path | None = None
    vendored: bool = False
    """Whether every vendored folder counts as content, even one that is not flagged."""

    def fingerprint(self) -> str:
        """Return a value that changes when a file is added, removed or written. No file is read."""
        lines = (f"{name} {fingerprint(entry.path)}" for name, entry in self._entries())
        return hash_bytes(os.fsencode("\n".join(lines)))

    def hashes(self) -> dict[str, str]:
        """Return the hash of each file.

        A link that is not followed is hashed by its target's name.
        """
        return _hashes(self._entries(), b"")

    def text_hashes(self, is_wanted: Callable[[str, bool], bool]) -> dict[str, str]:
        """Return the hash of each wanted file, ignoring carriage returns.

        `is_wanted` receives a relative path, and whether that is a folder.
        """
        entries = self._entries(lambda prefix, folder: not is_wanted(prefix + folder.name, True))
        return _hashes((pair for pair in entries if is_wanted(pair[0], False)), b"\r")

    def content_hash(self) -> str:
        """Return a hash of the names and bytes, which is the same on every machine."""
        return combined_hash(self.hashes())

    def programs(self) -> list[str]:
        """Return the names of the executable files."""
        modes = ((name, entry.stat(follow_symlinks=False)) for name, entry in self._entries())
        return sorted(name for name, found in modes if found.st_mode & stat.S_IXUSR)

    def _entries(
        self, skip: Callable[[str, os.DirEntry[str]], bool] = lambda *_: False
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        pending = [("", str(self.root))]
        followed: set[Path] = set()
        while pending:
            prefix, folder = pending.pop()
            for entry in _listing(folder, self.vendored):
                if entry.is_symlink() and (target := self._target(entry)):
                    if target.is_file():
                        beside = _listing(str(target.parent), self.vendored)
                        entry_of_target = (one for one in beside if one.name == target.name)
                        yield prefix + entry.name, next(entry_of_target, entry)
                        continue
                    if target not in followed:
                        followed.add(target)
                        pending.append((f"{prefix}{entry.name}/", str(target)))
                        continue
                if entry.is_dir(follow_symlinks=False):
                    if not skip(prefix, entry):
                        pending.append((f"{prefix}{entry.name}/", entry.path))
                elif entry.is_symlink() or entry.is_file():
                    yield prefix + entry.name, entry

    def _target(self, link: os.DirEntry[str]) -> Path | None:
        """Return a link's target, if that is within the boundary and outside the root."""
        target, root = Path(os.path.realpath(link)), self.root.resolve()
        if not self.boundary or not target.is_relative_to(self.boundary.resolve()):
            return None
        return None if target.is_relative_to(root) or not os.path.exists(target) else target  # noqa: PTH110


def _listing(folder: str, vendored: bool) -> list[os.DirEntry[str]]:
    try:
        entries = [entry for entry in os.scandir(folder) if _is_content(entry, vendored)]
    except OSError:  # what cannot be listed cannot be loaded either
        return []
    return sorted(entries, key=lambda entry: entry.name)


def _is_content(entry: os.DirEntry[str], vendored: bool) -> bool:
    if entry.name in VENDORED:
        return vendored or os.path.lexists(f"{entry.path}/{_VENDORED_FLAG}")
    return entry.name not in GENERATED


def _hashes(entries: Iterable[tuple[str, os.DirEntry[str]]], dropped: bytes) -> dict[str, str]:
    try:
        return {name: _hash(entry, dropped) for name, entry in entries}
    except OSError as error:
        raise DshError(
            f"Could not read {error.filename}: {error.strerror}.", "Check its permissions."
        ) from error


def _hash(entry: os.DirEntry[str], dropped: bytes) -> str:
    if entry.is_symlink():
        return hash_bytes(os.fsencode(Path(entry).readlink().as_posix()))
    hasher = hashlib.sha256()
    with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
        while block := file.read(1 << 16):
            hasher.update(block.replace(dropped, b"") if dropped else block)
    return hasher.hexdigest()
