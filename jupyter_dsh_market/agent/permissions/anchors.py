"""Tracks the folders that relative path rules start from, as the working folder changes."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Anchor(NamedTuple):
    """The working folder and the project that a path rule is relative to."""

    folder: Path
    project: Path
    """A pattern that begins with `/` starts here."""


class AnchorHistory:
    """Remembers the folders that the user has worked in, but not those that the model moved to."""

    def __init__(self) -> None:
        self.visited: dict[Anchor, None] = {}
        self._led: dict[Path, Anchor] = {}
        """Maps the folder that the model moved to onto the one that the user had chosen."""

    def anchor(self, here: Anchor) -> Anchor:
        """Return the folder that the user chose, given that the process is now `here`."""
        if here.folder in self._led:
            return self._led[here.folder]
        self._led = {}
        self.visited = {**self.visited, here: None}  # Other threads may be reading the old dict.
        return here

    def moved_by_model(self, start: Anchor, folder: Path) -> None:
        """Note that the model's code ended in `folder`, during a turn that began at `start`."""
        self._led = {} if folder == start.folder else {folder: start}


def working_folder() -> Path | None:
    """Return the working folder, or None if it has been deleted."""
    try:
        return Path.cwd()
    except OSError:
        return None
