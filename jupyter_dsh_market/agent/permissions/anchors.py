"""Tracks the folders that relative path rules start from, as the working folder changes."""

from __future__ import annotations

from pathlib import Path

from ..types.contexts import PermissionContext
from ..types.permissions import Anchor


class AnchorHistory:
    """Remembers the folders that the user has worked in, but not those that the model moved to."""

    def __init__(self) -> None:
        self.visited: dict[Anchor, None] = {}
        self._moved_to: dict[Path, Anchor] = {}
        """Maps the folder that the model moved to onto the one that the user had chosen."""

    def anchor(self, here: Anchor) -> Anchor:
        """Return the folder that the user chose, given that the process is now `here`."""
        if here.folder in self._moved_to:
            return self._moved_to[here.folder]
        self._moved_to = {}
        self.visited = {**self.visited, here: None}  # Other threads may be reading the old dict.
        return here

    def moved_by_model(self, start: Anchor, folder: Path) -> None:
        """Note that the model's code ended in `folder`, during a turn that began at `start`."""
        self._moved_to = {} if folder == start.folder else {folder: start}


def working_folder() -> Path | None:
    """Return the working folder, or None if it has been deleted."""
    try:
        return Path.cwd()
    except OSError:
        return None


def anchors_of(ctx: PermissionContext) -> tuple[Anchor, Anchor]:
    """Return where the user put the agent, and where it is now."""
    return ctx.anchor, Anchor(ctx.cwd, ctx.loadout.project)
