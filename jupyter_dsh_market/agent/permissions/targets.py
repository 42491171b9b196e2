"""The file or host that a call is about. The gate and the tools ask here, so they agree."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .path_rules import absolute

if TYPE_CHECKING:
    from ..types.tool import Call

PATH_ARGUMENTS = {
    "Read": "file_path", "Write": "file_path", "Edit": "file_path",
    "NotebookEdit": "notebook_path", "Glob": "path", "Grep": "path",
}  # fmt: skip


def target(call: Call) -> Path:
    """The file of a call, or the folder that its search starts from."""
    name = call.arguments.get(PATH_ARGUMENTS[call.tool.name]) or ""
    path = absolute(name, call.ctx.cwd)
    if call.tool.name == "Glob":
        return absolute(split_glob(call.arguments["pattern"])[0], path)
    return path


def split_glob(pattern: str) -> tuple[str, str]:
    """The leading folders that have no wildcard, and the rest."""
    found = re.match(r"[^*?\[{]*/", pattern)
    return (found[0], pattern[found.end() :] or "*") if found else ("", pattern)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, never raises: a tool that opens such a path reports it."""
    return path if "\0" in str(path) else Path(os.path.realpath(path))


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path's own raises where it may not look


def with_absolute_paths(call: Call) -> dict[str, Any]:
    """The arguments as hooks expect them."""
    arguments = dict(call.arguments)
    if arguments.get(key := PATH_ARGUMENTS.get(call.tool.name, "")):
        arguments[key] = str(absolute(arguments[key], call.ctx.cwd))
    return arguments


def shown(path: Path, cwd: Path) -> str:
    """Relative where it can be, so that a result is the same on a colleague's machine."""
    return (path.relative_to(cwd) if path.is_relative_to(cwd) else path).as_posix()


def host_of(url: str) -> str:
    """The host in ASCII, as the HTTP client reads it, or nothing if it cannot."""
    import httpx2

    try:
        return httpx2.URL(url).raw_host.decode().rstrip(".").lower()
    except (httpx2.InvalidURL, ValueError):
        return ""
