"""Notices the files that Python code in this process opens or imports."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from ..permissions.targets import real

_listeners: dict[object, set[str]] = {}


@contextmanager
def opened() -> Iterator[set[Path]]:
    """The set is filled as the block ends."""
    _listen()
    paths: set[Path] = set()
    names = _listeners[key := object()] = set()
    try:
        yield paths
    finally:
        del _listeners[key]
        paths.update(real(Path(_source(name))) for name in tuple(names))


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so it is added only once it is needed."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event == "open":
            with suppress(TypeError, OSError):  # a descriptor, or a working folder that is gone
                name = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 - no Path per open
                for names in tuple(_listeners.values()):
                    names.add(name)

    sys.addaudithook(hear)


def _source(name: str) -> str:
    try:
        return source_from_cache(name) if name.endswith(".pyc") else name
    except ValueError:
        return name
