"""Adds, refreshes, edits and removes sources."""

from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from ...errors import DshError, ForbiddenError
from ...formats.records import Catalog
from ..fetch.checkouts import fetch, has_moved, is_present, retry_submodules, source_pin
from ..store.plugin_data import remove_install
from ..store.records import Source
from ..store.state import State
from ..store.store import Store
from ..store.urls import last_part, locate, public_url, repository
from .index import index, offers_of, read_source


def add(store: Store, src: str, ref: str = "") -> tuple[str, bool]:
    """Add a source. Return its id, and whether it is new."""
    wanted = locate(src, ref)
    store.policy.check_url(wanted.url)
    if known := find(store.state, wanted):
        if _is_readable(store, store.source(known)):
            _retry_submodules(store, store.source(known))
            return known, False
        return known, _move(store, known, wanted)
    source, catalog = _fetch_catalog(store, wanted)
    name = catalog.name
    with store.edit() as state:
        _check_still_fetched(store, source)
        ids = (name if number == 1 else f"{name}-{number}" for number in count(1))
        id = find(state, source) or next(id for id in ids if id not in state.sources)
        state.sources[id] = source
    index(store, id, source, catalog)
    return id, True


def add_managed(store: Store, src: str, ref: str) -> str:
    """Add one of the administrator's sources or, if its ref was changed, move it."""
    wanted = locate(src, ref)
    if not find(store.state, wanted):
        for id, source in store.state.sources.items():
            is_same = repository(source.url) == repository(wanted.url)
            if is_same and not store.policy.manages_source(source):
                _move(store, id, wanted)
                break
    return add(store, src, ref)[0]


def find(state: State, wanted: Source) -> str | None:
    place = repository(wanted.url), wanted.ref
    return next(
        (id for id, s in state.sources.items() if (repository(s.url), s.ref) == place), None
    )


def refresh(store: Store, ids: Sequence[str]) -> dict[str, bool | DshError]:
    """Fetch sources again. Return whether each one changed, or why it could not be fetched."""
    chosen = {id: store.source(id) for id in ids or store.state.sources}

    def one(id: str) -> bool:
        own, source = store.for_thread(), chosen[id]
        if source.kind != "git":
            if not (offers := offers_of(own, id)).revision:
                raise DshError(offers.diagnostics[0]["message"], offers.diagnostics[0]["remedy"])
            return False
        if _is_readable(own, source) and not has_moved(own, source):
            return _retry_submodules(own, source)
        return _move(own, id, replace(source, commit=""), source)

    results = store.job.attempt_all(one, list(chosen))
    store.reload()
    return dict(zip(chosen, results, strict=True))


def edit(store: Store, id: str, url: str | None, ref: str | None) -> bool:
    old = _unmanaged(store, id)
    wanted = locate(old.url if url is None else url, ref or "")
    if ref is None and wanted.kind == "git":
        wanted = replace(wanted, ref=old.ref)
    store.policy.check_url(wanted.url)
    if (other := find(store.state, wanted)) not in (None, id):
        raise DshError(f"That is already the source {other}.", f"Use {other}, and remove {id}.")
    return _move(store, id, wanted)


def remove(store: Store, id: str) -> list[str]:
    _unmanaged(store, id)
    with store.edit() as state:
        state.sources.pop(id, None)
        plugins = [plugin for plugin in state.installs if plugin.rpartition("@")[2] == id]
        for plugin in plugins:
            store.policy.check_unmanaged(plugin)
        for plugin in plugins:
            remove_install(store, state, plugin)
    return plugins


def _unmanaged(store: Store, id: str) -> Source:
    if store.policy.manages_source(source := store.source(id)):
        raise ForbiddenError(
            f"{id} is a source for everyone (MarketSettings.sources).", "Ask your administrator."
        )
    return source


def _check_still_fetched(store: Store, source: Source) -> None:
    """Raise if `gc` has deleted the files. Under the state's lock, it cannot do so afterwards."""
    if not _is_readable(store, source):
        raise DshError(
            f"`gc` deleted the files of {source.url} as they were fetched.", "Try again."
        )


def _is_readable(store: Store, source: Source) -> bool:
    return source.kind != "git" or is_present(store, source_pin(source))


def _retry_submodules(store: Store, source: Source) -> bool:
    filled = source.kind == "git" and retry_submodules(store, source_pin(source))
    if filled:
        store.reload()
    return filled


def _move(store: Store, id: str, wanted: Source, expected: Source | None = None) -> bool:
    """Point a source at what `wanted` holds now, and return whether that changed it.

    Nothing happens if `expected` is given and another process has edited the source meanwhile.
    """
    source, catalog = _fetch_catalog(store, wanted)
    with store.edit() as state:
        old = state.sources.get(id)
        if old is None or expected not in (None, old):
            return False
        _check_still_fetched(store, source)
        has_left = repository(old.url) != repository(source.url)
        source = state.sources[id] = replace(source, former=old.url if has_left else old.former)
    index(store, id, source, catalog)
    return source != old


def _fetch_catalog(store: Store, source: Source) -> tuple[Source, Catalog]:
    if source.kind == "git":
        pin = fetch(store, source_pin(source))
        source = replace(source, url=public_url(source.url), commit=pin.commit)
    store.job.report(f"{last_part(source.url)}: reading plugins")
    _check_still_fetched(store, source)
    catalog = read_source(store, source)
    if not catalog.plugins:
        faults = [f" {fault.path}: {fault.message}" for fault in catalog.diagnostics[:3]]
        remedy = next((fault.remedy for fault in catalog.diagnostics if fault.remedy), "")
        raise DshError(
            f"{source.url} offers no plugin.{''.join(faults)}",
            remedy or "A source needs a marketplace file, a plugin manifest or a SKILL.md.",
        )
    return source, catalog
