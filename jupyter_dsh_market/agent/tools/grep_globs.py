"""Grep's `glob`, which models write as they would for ripgrep."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...formats.text.values import words
from ..permissions.targets import shown
from .glob import Names


def filter_names(globs: str, root: Path, cwd: Path) -> Names:
    """Parse Grep's `glob` as ripgrep would. It may list several, and `!` excludes files."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for glob in _split(globs):
        found = _from_root(glob.removeprefix("!"), root, cwd)
        if glob.startswith("!"):
            unwanted += [*found, *(f"{each}/**" for each in found)]
        else:
            wanted += found
    return Names(wanted or ["**"], unwanted)


def _split(globs: str) -> Iterator[str]:
    """Split a list of globs. A space separates two globs only if both have a wildcard."""
    for part in words(globs, spaces=False):
        pieces = words(part)
        yield from pieces if all(re.search(r"\*|^!", each) for each in pieces) else [part]


def _from_root(glob: str, root: Path, cwd: Path) -> list[str]:
    """Make a glob relative to `root`. One with a slash may also start at the working folder."""
    glob += "**" * glob.endswith("/")
    if "/" not in glob:
        return [f"**/{glob}"]
    glob = glob.removeprefix("./")
    starts = (f"{root.as_posix()}/", f"{shown(root, cwd)}/", "/", "")
    return [glob.removeprefix(start) for start in starts if glob.startswith(start)]
