"""Results kept in memory and under `index/`. Any of those files may be deleted or damaged."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ...system.files import load_cache, save_cache
from .content_hash import Files, digest

Value = TypeVar("Value")


class Cache:
    """One value for each identity, good for as long as its revision is the same."""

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
        return self.folder / digest(identity, readers_revision())[:32]

    def forget(self) -> None:
        self._memory.clear()


@cache
def cache_in(root: Path) -> Cache:
    return Cache(root / "index")


@cache
def readers_revision() -> str:
    """Another release may read the same files differently, so it gets caches of its own."""
    package = Path(__file__).parents[2]
    return "".join(Files(package / name).fingerprint() for name in ("formats", "market", "search"))
