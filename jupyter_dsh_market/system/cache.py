"""Keeps results in memory and in cache files. Any of those files may be deleted or damaged."""

import json
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..errors import DshError
from .files import replace_file
from .hashing import fingerprint, hash_values

Value = TypeVar("Value")

log = logging.getLogger(__name__)


class Cache:
    """Holds one value for each identity, which stays valid until its revision changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._memory: dict[str, tuple[str, Any]] = {}

    def get(
        self, identity: str, revision: str, build: Callable[[], Any], load: Callable[[Any], Value]
    ) -> Value:
        """`build` makes the JSON that is saved, and `load` makes the value from that JSON."""
        kept = self._memory.get(identity)
        if kept is None or kept[0] != revision:
            data = load_cache(self.path(identity), revision)
            if data is None:
                data = build()
                save_cache(self.path(identity), revision, data)
            kept = self._memory[identity] = revision, load(data)
        value: Value = kept[1]
        return value

    def path(self, identity: str) -> Path:
        return self.folder / hash_values(identity, _code_fingerprint())[:32]

    def forget(self) -> None:
        self._memory.clear()


@cache
def cache_in(root: Path) -> Cache:
    """Return the cache of the store at `root`. The whole process shares it."""
    return Cache(root / "index")


def save_cache(path: Path, revision: str, data: Any, *, private: bool = False) -> None:
    """Save JSON values. A full or read-only store is no error: it only costs time later."""
    body = json.dumps(data, separators=(",", ":"))
    text = f"{_header(revision, body.encode())}\n{body}"
    try:
        replace_file(path, text, private=private, durable=False)
    except DshError as error:
        log.warning("A cache file was not saved. %s", error.cause)


def load_cache(path: Path, revision: str) -> Any:
    """Return what was saved, or None if the file is missing, damaged or of another revision."""
    try:
        header, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return json.loads(body) if header.decode("latin-1") == _header(revision, body) else None


def _header(revision: str, body: bytes) -> str:
    return f"{json.dumps(revision)} {zlib.crc32(body)}"


@cache
def _code_fingerprint() -> str:
    """Identify this release.

    Another release may read the same files differently, so it gets cache files of its own.
    """
    package = Path(__file__).parents[1]
    folders = (package / name for name in ("formats", "market", "search"))
    return hash_values(sorted(fingerprint(path) for one in folders for path in one.rglob("*.py")))
