"""Finds the files that a notebook depends on, and says which of them a clone would not have.

What code reads cannot be observed, so a file counts if it exists and its path is spelled out.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..formats.text.gitignore import Ignores, ignores_in, is_ignored

LONGEST_PATH = 500

_QUOTED = re.compile(rf"""(["'])([^"'\n]{{1,{LONGEST_PATH}}})\1""")
_READS = re.compile(r"read|load|scan_|connect|open\((?!.*,\s*(?:mode=)?[\"'][wx])", re.IGNORECASE)
_WRITES = re.compile(r"\.to_(?!datetime|numeric|frame)|write|save|dump|mkdir")
_SYSTEM = ("/dev/", "/proc/", "/usr/", "/bin/")


@dataclass(frozen=True)
class NamedFile:
    path: Path
    cell: int
    """The index of the cell that names it first."""
    is_read: bool
    """Whether it is read there. Otherwise the notebook may be what makes it."""


def paths_in_python(code: str) -> Iterator[tuple[str, bool]]:
    """Yield each quoted text that could be a path, and whether its line reads something."""
    for line in code.splitlines():
        if not line.lstrip().startswith("#"):
            for found in _QUOTED.finditer(line):
                before, after = line[: found.start()], line[found.end() :]
                is_target = _WRITES.search(before.rpartition(")")[2])
                yield found[2], bool(_READS.search(before + after)) and not is_target


def paths_in_shell(command: str) -> Iterator[tuple[str, bool]]:
    """Yield each word, and whether it is anything but the target of `>`."""
    for found in re.finditer(r"""(>\s*)?(?:"([^"]+)"|'([^']+)'|([^\s;|&<>()"']+))""", command):
        yield found[2] or found[3] or found[4], not found[1]


def existing_file(name: str, folder: Path) -> Path | None:
    """Return the file that `name` means in `folder`. A folder counts if it is clearly a path."""
    path = os.path.normpath(folder / os.path.expanduser(name))  # noqa: PTH111 - it never raises
    is_folder = re.search(r"\w[/\\]\w", name) and os.path.isdir(path)  # noqa: PTH112
    is_there = is_folder or os.path.isfile(path)  # noqa: PTH113
    return Path(path) if is_there and not name.startswith(_SYSTEM) else None


def why_absent(path: Path, project: Path) -> str:
    """Return why a clone of the project would lack `path`, or "" if it would have it."""
    if not path.resolve().is_relative_to(project):
        return "is outside the project"
    return "is ignored by git" if _is_ignored_by_git(path.resolve()) else ""


def _is_ignored_by_git(path: Path) -> bool:
    """Read the `.gitignore` files ourselves, as git would obey the folder's own configuration."""
    top = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    if top is None:
        return False
    ignores: Ignores = []
    for part in path.relative_to(top).parts:
        ignores += ignores_in(top)
        top /= part
        if is_ignored(top, top.is_dir(), ignores):
            return True
    return False
