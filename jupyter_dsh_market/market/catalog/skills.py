"""Searches the skills that sources offer, whether or not they are installed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ...errors import ForbiddenError
from ...search import Query, best
from ..results import View
from ..store.store import Store
from .index import offers_of, search_segment, skill_descriptions


@dataclass(frozen=True)
class SkillView(View):
    """A skill that a source offers. `Market.install` takes its `id`, `plugin@source:skill`."""

    id: str
    name: str
    plugin: str
    description: str
    installed: bool
    score: float


def search_skills(store: Store, words: str, limit: int, prefix: bool) -> list[SkillView]:
    """Return the best skills. With `prefix`, the words may be half typed."""
    return list(islice(_matching(store, words, prefix), limit))


def _matching(store: Store, words: str, prefix: bool) -> Iterator[SkillView]:
    sources = [id for id in store.state.sources if offers_of(store, id).plugins]
    segments = [search_segment(store, id) for id in sources]
    scores = Query(segments, words, prefix=prefix).scores()
    seen = set()
    for number, at in best(scores):
        source, key = sources[number], segments[number].keys[at]
        description = skill_descriptions(store, source).get(key)
        plugin, _, name = key.partition(" ")
        id = f"{plugin}@{source}"
        # Marketplaces often list one skill in several plugins.
        if description is None or (source, name, description) in seen or not _is_allowed(store, id):
            continue
        seen.add((source, name, description))
        own = store.installed.get(store.aliases.get(id, id))
        installed = own is not None and (not own.only or f"skills/{name}" in own.only)
        yield SkillView(f"{id}:{name}", name, id, description, installed, scores[number][at])


def _is_allowed(store: Store, id: str) -> bool:
    name, _, source = id.rpartition("@")
    if (pin := offers_of(store, source).pin(name)) is None:
        return False
    try:
        store.policy.check_plugin(id, pin.address)
    except ForbiddenError:
        return False
    return True
