"""A folder that someone else wrote, read without leaving it.

Paths are plain strings, and each is asked of the file system once: `pathlib` would take most of
the time that a large source needs.
"""

import json
import os
from collections.abc import Iterator
from typing import Any

from ...errors import DshError
from ..limits import MANIFEST_BYTES, NESTING, SCAN_DEPTH
from ..records import Diagnostic
from .disk import Disk, Kind
from .paths import join, outside

NEVER_SCANNED = frozenset(
    {".git", ".venv", ".ipynb_checkpoints", "__pycache__", "__MACOSX", "node_modules"}
)


class SourceTree:
    """The files under `root`. Links are followed as far as `boundary`; faults are collected."""

    def __init__(
        self, root: str, boundary: str = "", label: str = "", disk: Disk | None = None
    ) -> None:
        self.root = root
        self.boundary = boundary or root
        self.label = label
        """The path under which diagnostics show the root."""
        self._disk = disk or Disk()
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
        """A tree of its own, with its own diagnostics, for a folder that `kind` has vouched for."""
        return SourceTree(
            join(self.root, folder), self.boundary, join(self.label, folder), self._disk
        )

    def report(self, *diagnostics: Diagnostic) -> None:
        self._diagnostics.update(dict.fromkeys(diagnostics))

    def warn(self, path: str, message: str, remedy: str) -> None:
        self.report(Diagnostic(self.shown(path), message, remedy))

    def fail(self, path: str, error: DshError) -> None:
        self.report(Diagnostic(self.shown(path), error.cause, error.remedy, "error"))

    def shown(self, path: str) -> str:
        return join(self.label, path) or "."

    def kind(self, path: str) -> Kind:
        """What a normalised path is. Empty if it is missing, or lies past the boundary."""
        kind = self._kinds.get(path)
        if kind is None:
            folder, _, name = path.rpartition("/")
            if folder in self._listings:
                kind = self._listings[folder].get(name, "")
            elif self.kind(folder) == "folder":
                kind = self._disk.kind(f"{self.root}/{path}")
            kind = self._kinds[path] = self._follow(path) if kind == "link" else kind or ""
        return kind

    def names(self, folder: str) -> dict[str, Kind]:
        """What `folder` holds, with links not yet followed."""
        listing = self._listings.get(folder)
        if listing is None:
            try:
                listing = self._disk.names(join(self.root, folder))
            except DshError as error:
                self.fail(folder, error)
                listing = {}
            self._listings[folder] = listing
        return listing

    def children(self, folder: str, depth: int = 0) -> Iterator[tuple[str, str, Kind]]:
        """The name, path and kind of what is worth scanning in `folder`, which is `depth` down."""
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
        return self._disk.real(join(self.root, path))

    def escapes(self, path: str) -> bool:
        """Whether a link on the way to `path` leads past the boundary."""
        return not self._contains(self.boundary, self.real(path))

    def read(self, path: str, limit: int) -> bytes:
        return self._disk.read(f"{self.root}/{path}", limit)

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
        kind = self._disk.kind(target)
        if kind == "folder":
            self._targets[path] = target
            if self._contains(target, self.real(path.rpartition("/")[0])):
                self._visited.add(target)
        elif kind != "file":
            self.warn(path, "The link leads to nothing.", "Remove it, or add what it points to.")
            return ""
        return kind

    def _contains(self, folder: str, real: str) -> bool:
        return (real + os.sep).startswith(self._disk.real(folder).rstrip(os.sep) + os.sep)


def is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)
