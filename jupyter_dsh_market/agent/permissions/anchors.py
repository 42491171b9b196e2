"""Where relative path rules start, in a process whose working folder moves."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Anchor(NamedTuple):
    folder: Path
    project: Path
    """Where a pattern that begins with `/` starts."""


class AnchorHistory:
    """The folders that the user has worked in. One that the model moves to is not among them."""

    def __init__(self) -> None:
        self.visited: dict[Anchor, None] = {}
        self._led: dict[Path, Anchor] = {}
        """The folder that the model left the process in, and where the user had put it."""

    def anchor(self, here: Anchor) -> Anchor:
        """The user's own choice of folder, for a process that is `here`."""
        if here.folder in self._led:
            return self._led[here.folder]
        self._led = {}
        self.visited = {**self.visited, here: None}  # other threads may be reading it
        return here

    def moved_by_model(self, start: Anchor, folder: Path) -> None:
        """The model's code has run, in a turn anchored at `start`, and ended in `folder`."""
        self._led = {} if folder == start.folder else {folder: start}


def working_folder() -> Path | None:
    """None if it has been deleted."""
    try:
        return Path.cwd()
    except OSError:
        return None
