"""Keeps a path that a plugin's author wrote inside the plugin's folder."""

import os
import posixpath
import re
from pathlib import Path

from ...errors import DshError
from ..limits import PATH_CHARACTERS

_UNSAFE = re.compile(r"\A(?:/|[A-Za-z]:|\.\.(?:/|\Z))|[\0\ud800-\udfff]")


def normalise(relative: str) -> str:
    """Return the shortest POSIX form of a path, which is empty for the root itself.

    Raises DshError if the path is absolute, too long, or leaves the root through `..`.
    """
    path = posixpath.normpath(relative.replace("\\", "/"))
    if len(path) > PATH_CHARACTERS:
        cause = f"The path {relative!r:.60} is past the limit of {PATH_CHARACTERS:,} characters."
        raise DshError(cause, "Shorten it.")
    if _UNSAFE.search(path):
        raise outside(relative)
    return "" if path == "." else path


def confine(root: Path, relative: str) -> Path:
    """Return `root / relative`. Raises DshError if `..` or a link takes it outside `root`."""
    path = root / normalise(relative)
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise outside(relative)
    return path


def join(folder: str, name: str) -> str:
    """Join two normalised paths."""
    return f"{folder}/{name}" if folder and name else folder or name


def outside(path: str) -> DshError:
    """Make the error for a path that leaves its root."""
    return DshError(
        f"The path {path!r} leads outside its root, so it is refused.",
        "Keep the file inside the plugin, and name it by a path that starts with ./",
    )
