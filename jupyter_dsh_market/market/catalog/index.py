"""Indexes what each source offers, and caches that by commit or by the folder's fingerprint."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from ...errors import DshError, NotFoundError
from ...formats.plugins.catalog import read_catalog
from ...formats.records import Catalog, Diagnostic, Plugin
from ...remedies import advice
from ...search import Document, Segment, cached_segment
from ..fetch.checkouts import (
    STARTER_ROOT,
    missing_submodules,
    source_pin,
    submodule_diagnostics,
    tree_of,
)
from ..results import PluginView, Problem
from ..store.content_hash import Files
from ..store.records import Offers, Pin, Source
from ..store.same_plugin import is_listed_by, same_place
from ..store.store import InstalledPlugin, Store, find_id
from ..store.urls import last_part, public_url
from .cards import card, keyed_components, problems


def offers_of(store: Store, id: str) -> Offers:
    """Return what a source offers. One that cannot be read offers only a diagnostic."""
    if id not in store.offers:
        source = store.state.sources.get(id)
        try:
            store.offers[id] = index(store, id, source) if source else Offers()
        except DshError as error:
            fault = Diagnostic(source.url if source else id, error.cause, error.remedy, "error")
            store.offers[id] = Offers(diagnostics=problems([fault]))
    return store.offers[id]


def index(store: Store, id: str, source: Source, catalog: Catalog | None = None) -> Offers:
    """Return a source's offers from the cache, or else from `catalog` or the source's files."""
    store.policy.check_url(source.url)
    version = source.commit or Files(_root(store, source)).fingerprint()
    missing = (
        [submodule.path for submodule in missing_submodules(store, source_pin(source))]
        if source.kind == "git"
        else []
    )
    revision = " ".join((source.url, version, *missing))

    def build() -> dict[str, Any]:
        if catalog:
            _segment(store, id, source, revision, catalog)
            _descriptions(store, id, source, revision, catalog)
        return _summary(store, source, catalog or read_source(store, source))

    def load(data: dict[str, Any]) -> Offers:
        plugins = {
            name: PluginView(f"{name}@{id}", name, id, **fields)
            for name, fields in data["plugins"].items()
        }
        return Offers(**{**data, "plugins": plugins, "revision": revision})

    return store.cache.get(index_identity(id), f"{revision} {source.ref}", build, load)


def index_identity(id: str) -> str:
    return f"source {id}"


def search_identity(id: str) -> str:
    return f"search {id}"


def skills_identity(id: str) -> str:
    return f"skills {id}"


def skill_descriptions(store: Store, id: str) -> dict[str, str]:
    """Return the description of each skill of a source, keyed `plugin skill`."""
    return _descriptions(store, id, store.state.sources[id], offers_of(store, id).revision)


def search_segment(store: Store, id: str) -> Segment:
    """Return a source's search index. Documents are keyed `plugin` or `plugin component`."""
    return _segment(store, id, store.state.sources[id], offers_of(store, id).revision)


def read_source(store: Store, source: Source) -> Catalog:
    root = _root(store, source)
    if not root.is_dir():
        refreshing = advice("`source refresh`", view="Refreshing the source")
        editing = advice("use `source edit` or `source remove`", view="edit or remove the source")
        raise DshError(
            f"The files of {source.url} are missing.",
            f"{refreshing} fetches them again."
            if source.kind == "git"
            else f"Put the folder back, or {editing}.",
        )
    return read_catalog(root, last_part(source.url))


def find_offer(store: Store, name: str) -> tuple[str, Pin]:
    """Return the id and the pin of an installable plugin, following renames."""
    bare, at, source_id = name.rpartition("@")
    if at and bare:
        store.source(source_id)
    else:
        bare, source_id = name, ""
    everything = {id: offers_of(store, id) for id in store.state.sources if source_id in ("", id)}
    ids = [f"{bare}@{id}" for id, offers in everything.items() if bare in offers.plugins] or [
        f"{new}@{id}"
        for id, offers in everything.items()
        if (new := offers.renamed(bare)) in offers.plugins
    ]
    if len(ids) != 1:
        for id, offers in everything.items():
            if not ids and offers.renamed(bare) is None:
                raise DshError(f"{bare} was withdrawn from {id}.", "A search may find a successor.")
            if source_id and not offers.revision:
                raise _unavailable_error(f"{id} cannot be read", offers.diagnostics)
        views = [view for offers in everything.values() for view in offers.plugins.values()]
        if not ids and (remedy := holders(views, bare)):
            raise NotFoundError("plugin", name, remedy=remedy)
        find_id(name, ids or [view.id for view in views], "plugin", "`search WORDS`")
    bare, _, source_id = ids[0].rpartition("@")
    offers = everything[source_id]
    if (pin := offers.pin(bare)) is None:
        raise _unavailable_error(f"{ids[0]} cannot be installed", offers.plugins[bare].diagnostics)
    return ids[0], pin


def source_of(store: Store, installed: InstalledPlugin) -> str | None:
    """Return the id of the user's source that offers a plugin, or None.

    A pin from a lock is matched by its repository, and not by its id.
    """
    named, sources = installed.id.rpartition("@")[2], store.state.sources
    if not installed.project:
        return named if named in sources else None
    entry = store.pinned[installed.id]

    def offers_it(id: str) -> bool:
        offers = offers_of(store, id)
        offered = offers.pin(offers.renamed(entry.pin.name) or "")
        return offered is not None and same_place(offered, entry.pin)

    found = [id for id, source in sources.items() if is_listed_by(entry, source)]
    if not found and entry.pin.kind != "folder":  # a folder's entries may lie in a repository
        found = [id for id, source in sources.items() if source.kind != "bundled" and offers_it(id)]
    if len(found) == 1:
        return found[0]
    return min(found, key=lambda id: (sources[id].ref != entry.pin.ref, id != named), default=None)


def holders(plugins: Iterable[PluginView], name: str) -> str:
    """Return a remedy that names the plugins with a component of this name, or empty text."""
    found = [one for one in plugins if any(name in own for own in (one.components or {}).values())]
    if not found:
        return ""
    ids = [one.id for one in found[:3]]
    skill = f":{name}" if name in (found[0].components or {})["skills"] else ""
    return f"It is part of {' and '.join(ids)}: `install {ids[0]}{skill}`."


class UnavailableError(DshError):
    """The plugin is listed, but cannot be installed."""


def _unavailable_error(summary: str, diagnostics: Sequence[Problem]) -> DshError:
    faults = sorted(diagnostics, key=lambda fault: fault["severity"] != "error")
    if not faults:
        return UnavailableError(f"{summary}.")
    return UnavailableError(f"{summary}. {faults[0]['message']}", faults[0]["remedy"])


def _root(store: Store, source: Source) -> Path:
    if source.kind == "git":
        return tree_of(store, source_pin(source))
    return STARTER_ROOT if source.kind == "bundled" else Path(source.url)


def _summary(store: Store, source: Source, catalog: Catalog) -> dict[str, Any]:
    cards, pins = {}, {}
    for plugin in catalog.plugins:
        fields = cards[plugin.name] = card(plugin)
        try:
            pin = _pin(source, plugin)
        except ValueError as error:
            fault = Diagnostic(plugin.path, f"It cannot be pinned: {error}.", severity="error")
            fields |= {"installable": False, "diagnostics": problems([fault])}
            continue
        fields |= {"commit": pin.commit or None, "remote": plugin.remote is not None}
        if plugin.installable:
            pins[plugin.name] = to_builtins(pin)
    missing = submodule_diagnostics(store, source_pin(source)) if source.kind == "git" else []
    return {
        "description": catalog.description,
        "plugins": cards,
        "pins": pins,
        "renames": dict(catalog.renames),
        "diagnostics": problems([*catalog.diagnostics, *missing]),
    }


def _pin(source: Source, plugin: Plugin) -> Pin:
    if remote := plugin.remote:
        return Pin(
            remote.kind,
            plugin.name,
            f"file://{remote.url}" if remote.url.startswith("/") else public_url(remote.url),
            remote.package,
            remote.ref,
            remote.hash,
            remote.path,
            sparse=remote.kind == "git" and bool(remote.path),
            entry=dict(plugin.entry),
        )
    commit, bundled = source.commit, source.kind == "bundled"
    if bundled:
        commit = Files(STARTER_ROOT / plugin.path).content_hash().removeprefix("sha256:")
    place = (source.url, "", source.ref, commit, plugin.path)
    return Pin(source.kind, plugin.name, *place, sparse=bundled, entry=dict(plugin.entry))


def _descriptions(
    store: Store, id: str, source: Source, revision: str, catalog: Catalog | None = None
) -> dict[str, str]:
    def build() -> dict[str, str]:
        return {
            f"{plugin.name} {skill.name}": skill.description
            for plugin in (catalog or read_source(store, source)).plugins
            if plugin.components
            for skill in plugin.components.skills
        }

    return store.cache.get(skills_identity(id), revision, build, dict)


def _segment(
    store: Store, id: str, source: Source, revision: str, catalog: Catalog | None = None
) -> Segment:
    def documents() -> list[Document]:
        found = []
        in_folder: dict[str, object] = {}
        for plugin in (catalog or read_source(store, source)).plugins:
            about = (plugin.title, plugin.description, plugin.category, *plugin.keywords)
            found.append(Document(plugin.name, plugin.name, " ".join(about)))
            if in_folder.get(plugin.path) is plugin.components:
                continue  # entries that share their components are indexed under the first
            in_folder[plugin.path] = plugin.components
            found += [
                Document(f"{plugin.name} {one.name}", one.name, getattr(one, "description", ""))
                for key, one in keyed_components(plugin.components)
                if not key.startswith("hooks/")
            ]
        return found

    return cached_segment(search_identity(id), revision, documents)
