"""What is kept on disk about a server, so that it need not start until it is called."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from ...config import store_root
from ...system.cache import load_cache, save_cache
from ...version import __version__
from .records import Listing


@dataclass(frozen=True)
class CachedServer:
    listing: Listing | None = None
    obstacle: Literal["", "login", "slow"] = ""
    """Why there is no listing, where trying again would cost the next kernel's first turn."""


def load_cached_server(key: str) -> CachedServer:
    """A memo is a cache: one that is missing or damaged is empty."""
    if data := load_cache(cache_path(key, ".memo"), __version__):
        return CachedServer(data["listing"] and Listing(**data["listing"]), data["obstacle"])
    return CachedServer()


def save_cached_server(key: str, memo: CachedServer) -> None:
    save_cache(cache_path(key, ".memo"), __version__, asdict(memo), private=True)


def cache_path(key: str, suffix: str) -> Path:
    return store_root() / "mcp" / "cache" / f"{key}{suffix}"
