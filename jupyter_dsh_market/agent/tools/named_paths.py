"""Finds the files and folders that code names, in its own text or through a variable.

For replay, this says only where to look for a call's effects. What it did there is observed.
"""

import os
import re
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from ...config import store_root
from ..permissions.path_rules import absolute
from ..permissions.targets import is_folder, real
from ..types.tool import Call
from .glob import SKIPPED

MOST_TEXTS = 500
MOST_FOLDERS = 8
MOST_MEMBERS = 50
"""A larger container holds data, and not settings."""
LONGEST_PATH = 500

_TEXT = re.compile(r"""(?="([^"\n]+)"|'([^'\n]+)')|([^\s;|&<>()"'=,]+)""")
_COMPUTED = re.compile(r"\$?\{[^}]*\}|\$\w+|[*?]")
_PATH_LIKE = re.compile(r"\w|^(?:~|\.\.)(?:[/\\]|$)")
_SYSTEM = (
    "/dev/",
    "/proc/",
    "/sys/",
    *(f"{Path(sys.prefix, up)}{os.sep}" for up in ("bin", "lib")),
)


class WrittenText(NamedTuple):
    text: str
    start: int
    """Its place in the code, inside any quotes."""
    is_quoted: bool


def written_texts(code: str) -> Iterator[WrittenText]:
    """Yield all that could be a path in Python or shell code: each quoted text, and each word."""
    for found in _TEXT.finditer(code):
        group = found.lastindex or 0
        if len(found[group]) <= LONGEST_PATH:
            yield WrittenText(found[group], found.start(group), is_quoted=not found[0])


def is_system_path(path: Path) -> bool:
    """Return whether this is a device, or a part of the Python that is running."""
    return f"{path}{os.sep}".startswith(_SYSTEM)


class NamedPaths:
    """Reads the variables when it is made, which has to be before the call runs."""

    def __init__(self, call: Call) -> None:
        self._folder = call.folder
        variables: dict[str, object] = {**os.environ, "home": "~"}  # As in `Path.home()`.
        for host in call.ctx.code_hosts:
            variables |= host.variables()
        code = "\n".join(str(each) for key, each in call.arguments.items() if key != "description")
        written = (each.text for each in written_texts(code))
        texts = dict.fromkeys([*_values(re.findall(r"\w+", code), variables), *written])
        self._texts = [each for each in texts if len(each) <= LONGEST_PATH and "\0" not in each]

    def has(self, path: Path) -> bool:
        """Return whether the file's name is written out, or matches a pattern that is."""
        patterns = (PurePath(text).name for text in self._texts)
        return any(fnmatch(path.name, each) for each in patterns if _PATH_LIKE.search(each))

    def places(self) -> tuple[list[Path], list[Path]]:
        """Return the folders that exist now, and the other paths, which may be files.

        A folder that holds much besides the call's work, such as the home, is left out, but the
        names in the call are also looked for inside it.
        """
        parts = (part for text in self._texts for part in _COMPUTED.split(text))
        names = sorted(dict.fromkeys(filter(_PATH_LIKE.search, parts)), key=_is_bare)[:MOST_TEXTS]
        paths = [absolute(name, self._folder) for name in names]
        paths += [path.parent for path in paths if not (path.suffix or os.path.lexists(path))]
        bases = (each for each in dict.fromkeys(paths) if each.name and is_folder(each))
        for base in list(islice(bases, MOST_FOLDERS)):
            paths += (base / name.lstrip("/\\") for name in names)
        store = f"{store_root()}{os.sep}"
        found = {real(path): None for path in dict.fromkeys(paths) if _may_hold_work(path, store)}
        shared = [real(each) for each in (self._folder, Path.home(), Path(tempfile.gettempdir()))]
        folders = {path: None for path in found if is_folder(path)}
        own = (each for each in folders if not any(one.is_relative_to(each) for one in shared))
        return list(islice(own, MOST_FOLDERS)), [path for path in found if path not in folders]


def _is_bare(name: str) -> bool:
    return not re.search(r"[/\\.~]", name)


def _may_hold_work(path: Path, store: str) -> bool:
    is_in_store = f"{path}{os.sep}".startswith(store)
    return SKIPPED.isdisjoint(path.parts) and not (is_in_store or is_system_path(path))


def _values(names: list[str], variables: Mapping[str, object]) -> Iterator[str]:
    """Yield the texts and paths in these variables, and in the user's functions among them.

    None of the user's code is run.
    """
    waiting: deque[Any] = deque(variables[key] for key in dict.fromkeys(names) if key in variables)
    room = MOST_TEXTS
    while waiting and (room := room - 1):
        kind = type(value := waiting.popleft())
        if kind is str or issubclass(kind, PurePath):
            yield str(value)
        elif kind is FunctionType and value.__module__ == "__main__":
            waiting += [value.__code__, value.__defaults__]
        elif kind is CodeType:
            waiting += [*value.co_consts, *(variables.get(key) for key in value.co_names)]
        elif kind in (dict, list, tuple) and len(value) <= MOST_MEMBERS:
            waiting += value.values() if kind is dict else value
        elif kind.__module__ in ("__main__", "types", "argparse"):  # It may hold settings.
            with suppress(AttributeError):
                waiting.append(object.__getattribute__(value, "__dict__"))
