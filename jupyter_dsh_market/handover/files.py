"""Finds the files that a notebook depends on, and says which of them a clone would not have.

What code reads cannot be observed, so a file counts if it exists and its path is spelled out.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..agent.permissions.path_rules import absolute
from ..agent.tools.named_paths import is_system_path, written_texts
from ..formats.text.gitignore import Ignores, ignores_in, is_ignored

_READS = re.compile(r"read|load|scan_|connect|open\((?!.*,\s*(?:mode=)?[\"'][wx])", re.IGNORECASE)
_WRITES = re.compile(r"\.to_(?!datetime|numeric|frame)|write|save|dump|mkdir")
_PROGRAMS = ("/usr/", "/bin/")
"""What is there comes with the machine, and not with a project."""


@dataclass(frozen=True)
class NamedFile:
    path: Path
    cell: int
    """The index of the cell that names it first."""
    is_read: bool
    """Whether it is read there. Otherwise the notebook may be what makes it."""


def files_in_code(code: str, folder: Path, *, is_shell: bool) -> Iterator[tuple[Path, bool]]:
    """Yield each file that the code names, and whether it reads that file.

    A shell reads all but the target of `>`. In Python, a word without quotes is no path.
    """
    for line in (each for each in code.splitlines() if not each.lstrip().startswith("#")):
        for text, start, is_quoted in written_texts(line):
            if (is_shell or is_quoted) and (path := existing_file(text, folder)):
                before, after = line[:start], line[start + len(text) :]
                if is_shell:
                    yield path, not before.rstrip("\"' \t").endswith(">")
                else:
                    is_target = _WRITES.search(before.rpartition(")")[2])
                    yield path, bool(_READS.search(before + after)) and not is_target


def existing_file(name: str, folder: Path) -> Path | None:
    """Return the file that `name` means in `folder`. A folder counts if it is clearly a path."""
    path = Path(os.path.normpath(absolute(name, folder)))
    is_folder = re.search(r"\w[/\\]\w", name) and os.path.isdir(path)  # noqa: PTH112
    is_there = is_folder or os.path.isfile(path)  # noqa: PTH113
    return path if is_there and not (name.startswith(_PROGRAMS) or is_system_path(path)) else None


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
