"""Finds the file or host that a call is about. The gate and the tools share this, so they agree."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...config import store_root
from ..types.contexts import PermissionContext
from .path_rules import absolute

if TYPE_CHECKING:
    from ..types.tool import Call


def outputs_folder() -> Path:
    """Return the folder that holds tool results that were too long to send whole."""
    return store_root() / "outputs"


def target(call: Call[PermissionContext]) -> Path:
    """Return the file of a call, or the folder where its search starts."""
    name = call.arguments.get(call.tool.path_argument) or ""
    path = absolute(name, call.ctx.cwd)
    if call.tool.glob_argument:
        return absolute(split_glob(call.arguments[call.tool.glob_argument])[0], path)
    return path


def split_glob(pattern: str) -> tuple[str, str]:
    """Split a glob into its leading folders that have no wildcard, and the rest."""
    found = re.match(r"[^*?\[{]*/", pattern)
    return (found[0], pattern[found.end() :] or "*") if found else ("", pattern)


def real(path: Path) -> Path:
    """Resolve links. Unlike `Path.resolve` this never raises, so the tool can report a bad path."""
    return path if "\0" in str(path) else Path(os.path.realpath(path))


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises without permission.


def with_absolute_paths(call: Call[PermissionContext]) -> dict[str, Any]:
    """Return the call's arguments with its path made absolute, as hooks expect it."""
    arguments = dict(call.arguments)
    if arguments.get(key := call.tool.path_argument):
        arguments[key] = str(absolute(arguments[key], call.ctx.cwd))
    return arguments


def shown(path: Path, cwd: Path) -> str:
    """Return the path relative to `cwd` if possible, so that it is the same on every machine."""
    try:
        return path.relative_to(cwd).as_posix()
    except ValueError:
        return path.as_posix()


def host_of(url: str) -> str:
    """Return the host in ASCII as the HTTP client reads it, or an empty string for a bad URL."""
    import httpx2

    try:
        return httpx2.URL(url).raw_host.decode().rstrip(".").lower()
    except (httpx2.InvalidURL, ValueError):
        return ""
