"""What a repository's `.gitignore` files leave out."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Ignores = list[tuple[Path, "GitIgnoreSpec"]]
"""The outermost folder's first."""


def ignores_in(folder: Path) -> Ignores:
    path = folder / ".gitignore"
    try:
        if not path.is_file():
            return []
        from pathspec import GitIgnoreSpec

        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines, backend="simple"))]
    except (OSError, ValueError):
        return []  # at worst, more is looked at


def outer_ignores(root: Path) -> Ignores:
    """Those of the repository above `root`, unless they ignore the very folder asked for."""
    found: Ignores = []
    for folder in (root, *root.parents):
        found = (ignores_in(folder) if folder != root else []) + found
        if (folder / ".git").exists():
            return [] if is_ignored(root, True, found) else found
    return []


def is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    for folder, spec in reversed(ignores):
        name = path.as_posix()[len(folder.as_posix()) :].lstrip("/") + "/" * is_folder
        if (verdict := spec.check_file(name).include) is not None:
            return verdict
    return False
