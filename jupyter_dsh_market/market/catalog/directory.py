"""The directory of well-known marketplaces. It ships with the package, and fetches nothing."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...errors import ForbiddenError
from ...search import Document, Segment, build_segment, rank
from ..results import View
from ..store.store import Store
from ..store.urls import locate, repository

MOST_MATCHES = 5
LEAST_SHARE = 0.35
"""A marketplace matches if it has at least this share of the best score."""


@dataclass(frozen=True)
class Marketplace(View):
    """A marketplace in the directory. `Market.add_source` takes its `src`."""

    src: str
    description: str


def find_marketplaces(store: Store, words: str) -> list[Marketplace]:
    """Return those that match, best first, or all of them if there are no words.

    Those that the user has added, or may not add, are left out.
    """
    entries = _entries()
    names = list(entries)
    if words.strip():
        hits = rank([_segment()], words, prefix=True)
        names = [hit.key for hit in hits if hit.score >= LEAST_SHARE * hits[0].score]
    added = {repository(source.url) for source in store.state.sources.values()}
    found = [
        Marketplace(name, entries[name]["description"])
        for name in names
        if repository(url := locate(name).url) not in added and _is_allowed(store, url)
    ]
    return found[:MOST_MATCHES] if words.strip() else found


def _is_allowed(store: Store, url: str) -> bool:
    try:
        store.policy.check_writable()
        store.policy.check_url(url)
    except ForbiddenError:
        return False
    return True


@cache
def _entries() -> dict[str, dict[str, str]]:
    import tomllib  # it is slow to import

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _segment() -> Segment:
    return build_segment(
        Document(name, "", f"{name} {entry['description']} {entry['topics']}")
        for name, entry in _entries().items()
    )
