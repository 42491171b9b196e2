"""Enforces what an administrator decides for everyone. Every `Market` obeys it."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from ...errors import DshError, ForbiddenError
from .records import STARTER, Source
from .urls import locate, repository

_HOST = re.compile(r"\w+://[^/]*|[^/]*:|")
_MISLEADING_URL = re.compile(
    r"(?:\A|[/\\:])(?:\.|%2e){2}(?:[/\\]|%2f|\Z)|\A\w+://[^/]*[?#\\]", re.I
)
_ASK = "Ask your administrator."


class Policy:
    """Holds the checks and the default values. `MarketSettings` adds the traits and their help.

    The two are separate so that a command need not import traitlets when no settings file exists.
    """

    sources: Sequence[str | Mapping[str, Any]] = ()
    plugins: Sequence[str] = ()
    trust_plugins = False
    allowed_urls: Sequence[str] | None = None
    denied_plugins: Sequence[str] = ()
    read_only = False
    fetch_timeout: float = 120

    @property
    def seeds(self) -> list[tuple[str, str]]:
        """Each of `sources` as a location and a ref."""
        given = [{"url": seed} if isinstance(seed, str) else seed for seed in self.sources]
        return [(str(seed.get("url", "")), str(seed.get("ref", ""))) for seed in given]

    @cached_property
    def _seeded(self) -> set[tuple[str, str]]:
        found = set()
        for src, ref in self.seeds:
            try:
                found.add((repository(locate(src, ref).url), ref))
            except DshError:  # seeding reports it
                continue
        return found

    def manages_source(self, source: Source) -> bool:
        return (repository(source.url), source.ref) in self._seeded

    def manages_plugin(self, id: str) -> bool:
        return id in self.plugins or id.rpartition("@")[0] in self.plugins

    def check_writable(self) -> None:
        if self.read_only:
            raise ForbiddenError("The market is read-only here (MarketSettings.read_only).", _ASK)

    def check_url(self, url: str) -> None:
        patterns = self.allowed_urls
        if patterns is None or url == STARTER.url:
            return
        name = repository(url)
        is_seeded = any(name == seeded for seeded, _ in self._seeded)
        is_listed = any(_matches(name, repository(pattern)) for pattern in patterns)
        if _MISLEADING_URL.search(url) or not (is_seeded or is_listed):
            raise ForbiddenError(
                f"{name} is not among the allowed URLs (MarketSettings.allowed_urls).", _ASK
            )

    def check_plugin(self, id: str, address: str) -> None:
        names = (id, id.rpartition("@")[0])
        if any(fnmatchcase(name, pattern) for pattern in self.denied_plugins for name in names):
            raise ForbiddenError(f"{id} is denied here (MarketSettings.denied_plugins).", _ASK)
        self.check_url(address)

    def check_unmanaged(self, id: str) -> None:
        if self.manages_plugin(id):
            raise ForbiddenError(f"{id} is installed for everyone (MarketSettings.plugins).", _ASK)


def _matches(url: str, pattern: str) -> bool:
    """Match the host and the path separately, so that a `*` in the host cannot match a path."""
    host, path = _split(url)
    wanted_host, wanted_path = _split(pattern)
    return pattern == "*" or (fnmatchcase(host, wanted_host) and fnmatchcase(path, wanted_path))


def _split(url: str) -> tuple[str, str]:
    end = found.end() if (found := _HOST.match(url)) else 0
    return url[:end].lower(), url[end:]
