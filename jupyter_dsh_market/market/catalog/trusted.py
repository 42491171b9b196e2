"""Tells whether the user has trusted a plugin's content, and what granting trust records."""

from collections.abc import Iterator
from dataclasses import replace

from ...errors import DshError
from ...formats.records import Components
from ..store.store import InstalledPlugin, Store
from ..trust.describe import is_covered_by_content
from .cards import active_components
from .pinned_plugin import PluginContent, declared_hash, read_installed, with_scripts


def is_trusted(store: Store, id: str, content: PluginContent) -> bool:
    installed = store.installed.get(store.aliases.get(id, id))
    granted = [
        known
        for one in (installed.ids if installed else [id])
        for known in store.state.trust.get(one, ())
    ]
    if content.trust_hash in granted:
        return True
    if content.pin.kind == "folder":
        return bool(granted) and with_scripts(store, content).trust_hash in granted
    if content.pin.content_id in granted and is_covered_by_content(content.components):
        return True
    # A submodule that came late is part of the trusted commit, if it declares nothing new.
    return bool(granted) and declared_hash(content.pin, content.components) in granted


def grants_for(store: Store, content: PluginContent) -> list[str]:
    """Return the hashes that granting trust records.

    A folder also gets the hash that covers its scripts, so it stays trusted if its source is
    removed.
    """
    if content.pin.kind != "folder":
        return [content.trust_hash]
    return [with_scripts(store, content).trust_hash, content.trust_hash]


def displaced_hooks(
    store: Store, installed: InstalledPlugin
) -> Iterator[tuple[InstalledPlugin, PluginContent]]:
    """Yield the user's own installs with trusted hooks that the project's pin would replace."""
    for id in installed.ids if installed.project else ():
        if id not in store.state.installs or id not in store.state.trust:
            continue
        if (own := store.own(id)).pin == installed.pin:
            continue
        try:
            content = read_installed(store, own)
        except DshError:  # its hooks would not run outside the project either
            continue
        hooks = active_components(content.components, own).hooks
        if hooks and is_trusted(store, id, content):
            yield own, replace(content, components=Components(hooks=hooks))
