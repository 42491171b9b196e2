"""Reads the files of a source or plugin, without following a link out of it.

Paths are plain strings, and each is looked up once. With `pathlib`, handling them would take most
of the time that a large source needs.
"""

import errno
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ...errors import DshError
from ...system.files import read_file
from ..limits import MANIFEST_BYTES, NESTING, SCAN_DEPTH, in_words
from ..records import Diagnostic
from .paths import join, outside

Kind = Literal["file", "folder", "link", ""]

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
NEVER_SCANNED = frozenset(
    {".git", ".venv", ".ipynb_checkpoints", "__pycache__", "__MACOSX", "node_modules"}
)


class SourceTree:
    """The files under `root`, and the faults found in them. Links may lead within `boundary`."""

    def __init__(self, root: str, boundary: str = "", label: str = "") -> None:
        self.root = root
        self.boundary = boundary or root
        self.label = label
        """The path under which diagnostics show the root."""
        self._diagnostics: dict[Diagnostic, None] = {}
        self._kinds: dict[str, Kind] = {"": "folder"}
        self._listings: dict[str, dict[str, Kind]] = {}
        self._targets: dict[str, str] = {}
        self._visited: set[str] = set()
        self._warned_of_depth = False

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(self._diagnostics)

    def below(self, folder: str) -> "SourceTree":
        """Return a tree with its own diagnostics, for a folder that `kind` has already checked."""
        return SourceTree(join(self.root, folder), self.boundary, join(self.label, folder))

    def report(self, *diagnostics: Diagnostic) -> None:
        self._diagnostics.update(dict.fromkeys(diagnostics))

    def warn(self, path: str, message: str, remedy: str) -> None:
        self.report(Diagnostic(self.shown(path), message, remedy))

    def fail(self, path: str, error: DshError) -> None:
        self.report(Diagnostic(self.shown(path), error.cause, error.remedy, "error"))

    def shown(self, path: str) -> str:
        """Return `path` as diagnostics show it."""
        return join(self.label, path) or "."

    def kind(self, path: str) -> Kind:
        """Return what a normalised path is, or "" if it is missing or outside the boundary."""
        kind = self._kinds.get(path)
        if kind is None:
            folder, _, name = path.rpartition("/")
            if folder in self._listings:
                kind = self._listings[folder].get(name, "")
            elif self.kind(folder) == "folder":
                kind = _kind_of(f"{self.root}/{path}")
            kind = self._kinds[path] = self._follow(path) if kind == "link" else kind or ""
        return kind

    def names(self, folder: str) -> dict[str, Kind]:
        """List `folder`, without following the links in it."""
        listing = self._listings.get(folder)
        if listing is None:
            try:
                with os.scandir(join(self.root, folder)) as entries:
                    listing = {entry.name: _kind_of_entry(entry) for entry in entries}
            except OSError as error:
                self.fail(folder, _unreadable(error))
                listing = {}
            self._listings[folder] = listing
        return listing

    def children(self, folder: str, depth: int = 0) -> Iterator[tuple[str, str, Kind]]:
        """Yield the name, path and kind of each entry to scan in `folder`, `depth` levels down."""
        if depth > SCAN_DEPTH:
            cause = f"Folders past the limit of {SCAN_DEPTH} levels are not scanned."
            if not self._warned_of_depth:
                self.warn(folder, cause, "Move any components in them higher up.")
            self._warned_of_depth = True
            return
        for name in sorted(self.names(folder)):
            if name in NEVER_SCANNED or not name.isprintable():
                continue
            path = f"{folder}/{name}" if folder else name
            kind = self.kind(path)
            if target := self._targets.get(path):
                if target in self._visited:  # links can make a loop, or many ways to one folder
                    continue
                self._visited.add(target)
            yield name, path, kind

    def real(self, path: str) -> str:
        return os.path.realpath(join(self.root, path))

    def escapes(self, path: str) -> bool:
        """Return whether a link on the way to `path` leads outside the boundary."""
        return not self._contains(self.boundary, self.real(path))

    def read(self, path: str, limit: int) -> bytes:
        return read_bytes(f"{self.root}/{path}", limit)

    def json(self, path: str) -> Any:
        data = self.read(path, MANIFEST_BYTES)
        try:
            value = json.loads(data, parse_constant=lambda _: None)  # NaN is not JSON to a browser
            if b"\\ud" in data or b"\\uD" in data:  # half a surrogate pair could never be shown
                json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise DshError(f"The file is not valid JSON: {error}.", "Fix it there.") from error
        if is_too_deep(value):
            raise DshError(f"The JSON is past the limit of {NESTING} levels.", "Flatten it.")
        return value

    def _follow(self, path: str) -> Kind:
        target = self.real(path)
        if not self._contains(self.boundary, target):
            self.fail(path, outside(path))
            return ""
        kind = _kind_of(target)
        if kind == "folder":
            self._targets[path] = target
            if self._contains(target, self.real(path.rpartition("/")[0])):
                self._visited.add(target)
        elif kind != "file":
            self.warn(path, "The link leads to nothing.", "Remove it, or add what it points to.")
            return ""
        return kind

    def _contains(self, folder: str, real: str) -> bool:
        return (real + os.sep).startswith(os.path.realpath(folder).rstrip(os.sep) + os.sep)


def is_too_deep(value: Any) -> bool:
    """Return whether a JSON value is nested past the limit."""
    level: list[Any] = [[value]]
    for _ in range(NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def read_bytes(path: str, limit: int) -> bytes:
    """Read a file of up to `limit` bytes. The error leaves it to the caller to name the file."""
    try:
        return read_file(Path(path), limit)
    except OSError as error:
        if error.errno != errno.EFBIG:
            raise _unreadable(error) from error
        cause = f"The file is past the limit of {in_words(limit)}."
        raise DshError(cause, "Split it into smaller files.") from error


def _unreadable(error: OSError) -> DshError:
    return DshError(f"It cannot be read: {error.strerror}.", "Check that you may read it.")


def _kind_of(path: str) -> Kind:
    try:
        return _KINDS.get(stat.S_IFMT(os.lstat(path).st_mode), "")
    except (OSError, UnicodeError):  # a name that the locale cannot encode is no file's name
        return ""


def _kind_of_entry(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        return "link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else ""
