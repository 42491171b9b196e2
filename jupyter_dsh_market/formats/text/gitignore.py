"""Tells which files a repository's `.gitignore` files leave out."""

import logging
from pathlib import Path
from typing import NamedTuple

from ...errors import DshError
from .globs import GitignorePattern

log = logging.getLogger(__name__)


class IgnoreLine(NamedTuple):
    folder: str
    """The folder of the `.gitignore` file, as a POSIX path that ends with a slash."""
    pattern: GitignorePattern
    is_negated: bool


Ignores = list[IgnoreLine]
"""The lines that apply in a folder, with the outermost folder's first."""


def ignores_in(folder: Path) -> Ignores:
    """Read the `.gitignore` in `folder`. As in git, a line that is not valid matches nothing."""
    path, prefix = folder / ".gitignore", folder.as_posix().rstrip("/") + "/"
    try:
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError as error:
        log.info("%s is not applied: %s", path, error)
        return []
    lines = []
    for line in text.splitlines():
        if line.strip() and not line.startswith("#"):
            try:
                pattern = GitignorePattern.parse(line.removeprefix("!"))
            except DshError as error:
                log.info("A line of %s is not applied: %s", path, error.cause)
            else:
                lines.append(IgnoreLine(prefix, pattern, line.startswith("!")))
    return lines


def outer_ignores(root: Path) -> Ignores:
    """Read the files above `root` in its repository. None apply if they ignore `root` itself."""
    folders = [root, *root.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    found: Ignores = []
    for folder in reversed(folders[:top]):
        found += ignores_in(folder.parent)
        if is_ignored(folder, True, found):
            return []
    return found


def is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    """Whether `path` is ignored.

    The last line that names `path` decides. The caller must not enter ignored folders.
    """
    name = path.as_posix()
    for folder, pattern, is_negated in reversed(ignores):
        if pattern.matches(name[len(folder) :], is_folder):
            return not is_negated
    return False
