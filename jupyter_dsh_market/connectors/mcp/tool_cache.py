"""Caches each server's tools on disk, so that a server need not start until it is called."""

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
    """The reason why there is no listing. The next kernel then does not wait for the server."""


def load_cached_server(key: str) -> CachedServer:
    """Load what is known of a server. A missing or damaged file gives an empty record."""
    if data := load_cache(cache_path(key, ".memo"), __version__):
        return CachedServer(data["listing"] and Listing(**data["listing"]), data["obstacle"])
    return CachedServer()


def save_cached_server(key: str, cached: CachedServer) -> None:
    save_cache(cache_path(key, ".memo"), __version__, asdict(cached), private=True)


def cache_path(key: str, suffix: str) -> Path:
    return store_root() / "mcp" / "cache" / f"{key}{suffix}"
