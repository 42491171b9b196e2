"""Keeps a path that someone else wrote inside its root."""

import os
import posixpath
import re
from pathlib import Path

from ...errors import DshError
from ..limits import PATH_CHARACTERS

_UNSAFE = re.compile(r"\A(?:/|[A-Za-z]:|\.\.(?:/|\Z))|[\0\ud800-\udfff]")


def normalise(relative: str) -> str:
    """`relative` in its shortest POSIX form, which is empty for the root itself."""
    path = posixpath.normpath(relative.replace("\\", "/"))
    if len(path) > PATH_CHARACTERS:
        cause = f"The path {relative!r:.60} is past the limit of {PATH_CHARACTERS:,} characters."
        raise DshError(cause, "Shorten it.")
    if _UNSAFE.search(path):
        raise outside(relative)
    return "" if path == "." else path


def confine(root: Path, relative: str) -> Path:
    """`root / relative`, unless that leaves `root` by `..`, an absolute path or a link."""
    path = root / normalise(relative)
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise outside(relative)
    return path


def join(folder: str, name: str) -> str:
    """Join two normalised paths."""
    return f"{folder}/{name}" if folder and name else folder or name


def outside(path: str) -> DshError:
    return DshError(
        f"The path {path!r} leads outside its root, so it is refused.",
        "Keep the file inside the plugin, and name it by a path that starts with ./",
    )
