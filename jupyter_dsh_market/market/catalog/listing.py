"""Lists and searches sources and plugins, combining what is offered with what is installed."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from ...errors import DshError
from ...formats.records import Diagnostic
from ...search import Query, Segment, best
from ..fetch.checkouts import checkout_name
from ..results import Page, PluginView, Problem, SourceView
from ..store.lockfile import LOCK_NAME
from ..store.records import Pin
from ..store.store import Store
from .cards import card, error_problems, problems
from .index import offers_of, search_segment, source_of
from .installed import has_update, installed_view
from .pinned_plugin import checkout_hash, read_pin

log = logging.getLogger(__name__)

COMPONENTS_SHOWN = 5


@dataclass(frozen=True)
class Filters:
    tab: str
    source: str
    component: str
    category: str


class Matches:
    """Holds the scores of one search. A plugin ranks as high as its best document."""

    def __init__(self, store: Store, words: str) -> None:
        self._segments: dict[str, Segment] = {}
        for id in store.state.sources:
            try:
                if offers_of(store, id).plugins:
                    self._segments[id] = search_segment(store, id)
            except DshError as error:
                log.warning("The source %s was not searched. %s", id, error.cause)
        scores = Query(list(self._segments.values()), words, prefix=True).scores()
        self._scores = dict(zip(self._segments, scores, strict=True))

    def plugins(self, limit: int | None) -> list[str]:
        """Return the ids of the plugins that match, best first."""
        segments, found = list(self._segments.items()), dict[str, None]()
        for number, at in best(list(self._scores.values())):
            if len(found) == limit:
                break
            source, segment = segments[number]
            found[f"{segment.keys[at].partition(' ')[0]}@{source}"] = None
        return list(found)

    def components(self, id: str) -> list[str]:
        """Return the names of one plugin's components that match, best first."""
        name, _, source = id.rpartition("@")
        segment = self._segments.get(source)
        if segment is None or (own := segment.groups.get(name)) is None:
            return []
        keys, scores = segment.keys[own], self._scores[source][own]
        names = (keys[at].partition(" ")[2] for _, at in best([scores]))
        return list(dict.fromkeys(filter(None, names)))[:COMPONENTS_SHOWN]


def source_view(store: Store, id: str, result: bool | DshError = False) -> SourceView:
    source, offers = store.source(id), offers_of(store, id)
    installed = [one for one in store.installed.values() if source_of(store, one) == id]
    return SourceView(
        id,
        source.kind,
        source.url,
        source.ref,
        source.commit,
        offers.description,
        plugins=len(offers.plugins),
        installed=len(installed),
        updates=sum(has_update(store, one) for one in installed),
        managed=store.policy.manages_source(source),
        diagnostics=list(offers.diagnostics),
        changed=result is True,
        error=str(result) if isinstance(result, DshError) else "",
    )


def source_views(
    store: Store, results: Mapping[str, bool | DshError] | None = None
) -> list[SourceView]:
    results = dict.fromkeys(store.state.sources, False) if results is None else results
    return [source_view(store, id, one) for id, one in results.items() if id in store.state.sources]


def faults(store: Store, seeding: Iterable[Diagnostic], readable: Collection[str]) -> list[Problem]:
    found = problems(seeding)
    if isinstance(store.lock, DshError):
        found += error_problems(LOCK_NAME, store.lock)
    unread = (offers_of(store, id) for id in store.state.sources if id not in readable)
    return found + [
        fault for offers in unread if not offers.plugins for fault in offers.diagnostics
    ]


def plugin_views(
    store: Store, *, only_installed: bool = False, source: str = ""
) -> list[PluginView]:
    """Return the plugins in the order of their catalogs, then those that no source offers."""
    installed = [
        id
        for id, one in store.installed.items()
        if not source or any(each.endswith(f"@{source}") for each in one.ids)
    ]
    if source and not installed:
        store.source(source)
    views: dict[str, PluginView] = {}
    for id in () if only_installed else store.state.sources:
        if source in ("", id):
            views |= {view.id: view for view in _offered(store, id)}
    for other_id in store.aliases:
        views.pop(other_id, None)
    return list((views | {view.id: view for view in installed_views(store, installed)}).values())


def installed_views(store: Store, ids: Iterable[str]) -> list[PluginView]:
    return [installed_view(store, store.installed[id]) for id in _installed_ids(store, ids)]


def search(store: Store, words: str, limit: int) -> list[PluginView]:
    matches = Matches(store, words)
    return _with_matches(_found(store, words, matches, limit), matches)


def browse(store: Store, query: str, filters: Filters, offset: int, limit: int) -> Page:
    matches = Matches(store, query) if query.strip() else None
    found = _found(store, query, matches, None) if matches else plugin_views(store)
    if filters.source:
        found = [view for view in found if view.source == filters.source]
    unfetched = []
    if filters.component:
        unfetched = [one for one in found if one.remote and one.components is None]
        found = [view for view in found if (view.components or {}).get(filters.component)]
    tabs = {
        "all": found,
        "installed": [view for view in found if view.installed],
        "updates": [view for view in found if any(pin.update_available for pin in view.pins)],
    }
    categories = Counter(view.category for view in tabs[filters.tab] if view.category)
    if filters.category:
        tabs = {
            tab: [view for view in views if view.category == filters.category]
            for tab, views in tabs.items()
        }
    shown = tabs[filters.tab]
    counts = {tab: len(views) for tab, views in tabs.items()}
    page = shown[offset : offset + limit]
    if matches:
        page = _with_matches(page, matches)
    unknown = sum(
        filters.tab == "all" and filters.category in ("", one.category) for one in unfetched
    )
    return Page(tuple(page), len(shown), offset, counts, dict(sorted(categories.items())), unknown)


def _installed_ids(store: Store, ids: Iterable[str]) -> list[str]:
    aliases = store.aliases
    return list(dict.fromkeys([aliases.get(id, id) for id in ids] if aliases else ids))


def _found(store: Store, words: str, matches: Matches, limit: int | None) -> list[PluginView]:
    """Return the search results, with an exact name first.

    An installed plugin that no source offers is found by its name.
    """
    name = words.strip().lower()
    exact = [f"{name}@{id}" for id in store.state.sources if name in offers_of(store, id).plugins]
    installed = [
        id for id, one in store.installed.items() if name and one.pin.name.startswith(name)
    ]
    chosen = _installed_ids(store, [*exact, *matches.plugins(limit), *installed])[:limit]
    views = {view.id: view for id in store.state.sources for view in _offered(store, id, chosen)}
    views |= {view.id: view for view in installed_views(store, store.installed.keys() & chosen)}
    return [views[id] for id in chosen if id in views]


def _with_matches(views: Iterable[PluginView], matches: Matches) -> list[PluginView]:
    """Add the matching components. Call this only for a page, as a query can match thousands."""
    return [replace(view, matches=matches.components(view.id)) for view in views]


def _offered(store: Store, id: str, only: Iterable[str] | None = None) -> Iterable[PluginView]:
    """Yield all of a source's plugins, or those whose ids are in `only`."""
    offers, policy = offers_of(store, id), store.policy
    has_limits = policy.allowed_urls is not None or bool(policy.denied_plugins)
    fetched = set(store.fetched())
    for view in offers.plugins.values() if only is None else offers.among(only):
        if (has_limits or view.remote) and (pin := offers.pin(view.name)):
            try:
                if has_limits:
                    policy.check_plugin(view.id, pin.address)
                if view.remote and checkout_name(pin) in fetched:
                    view = replace(view, **_fetched_card(store, pin))
            except DshError as error:
                view = replace(view, installable=False, diagnostics=error_problems(view.id, error))
        yield view


def _fetched_card(store: Store, pin: Pin) -> dict[str, Any]:
    return card(read_pin(store, structs.replace(pin, hash=checkout_hash(store, pin))).plugin)
