"""Reads the plugin that a pin names, and hashes the content that trust is bound to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import convert, structs, to_builtins

from ...errors import DshError
from ...formats.plugins.catalog import MARKETPLACE_PATHS
from ...formats.plugins.plugin import read_plugin
from ...formats.records import Components, Diagnostic, Plugin
from ...remedies import CommandLine, advice
from ...system.hashing import hash_values
from ..fetch.checkouts import (
    fetch,
    files_of,
    is_present,
    mismatch_error,
    missing_submodules,
    root_of,
    submodule_diagnostics,
    tree_of,
)
from ..store.content_hash import Files
from ..store.records import Pin
from ..store.store import InstalledPlugin, Store, file_snapshot
from ..trust.describe import declarations_hash, is_covered_by_content
from ..trust.scripts import covered_code
from ..trust.secret_files import without_strays
from .index import offers_of, source_of


@dataclass(frozen=True)
class PluginContent:
    """A plugin as it was read from its checkout or its live folder."""

    pin: Pin
    plugin: Plugin
    components: Components
    files: Files
    trust_hash: str
    """What trust is bound to: the commit's content, or its `declared_hash`."""
    revision: str
    scripts: tuple[str, ...] = ()
    """The project's files that `trust_hash` also covers."""


def make_pin(store: Store, id: str, offered: Pin) -> Pin:
    """Fetch what is offered, and return it as a pin with a commit and a hash."""
    store.policy.check_plugin(id, offered.address)
    pin = fetch(store, offered)
    if pin.kind == "folder" or missing_submodules(store, pin):
        return structs.replace(pin, hash="")
    pin = structs.replace(pin, hash=checkout_hash(store, pin))
    _read(store, pin, pin.hash, lambda: _record(store, pin))
    return pin


def checkout_hash(store: Store, pin: Pin) -> str:
    return _cached_for_checkout(store, pin, "hash", Files.content_hash)


def same_files(store: Store, installed: Pin, offered: Pin) -> bool:
    """Return whether both have the same bytes and executables. `offered` must be fetched."""
    if not is_present(store, installed):
        return installed.hash == checkout_hash(store, offered)
    if (installed.hash or checkout_hash(store, installed)) != checkout_hash(store, offered):
        return False
    modes = (
        _cached_for_checkout(store, pin, "modes", lambda f: hash_values(f.programs()))
        for pin in (installed, offered)
    )
    return len(set(modes)) == 1


def _cached_for_checkout(store: Store, pin: Pin, name: str, measure: Callable[[Files], str]) -> str:
    """Measure a checkout once. Only a repair or a late submodule makes it measure again."""
    made = str(tree_of(store, pin).parent.stat().st_ctime_ns)
    identity = f"{name} {root_of(store, pin)}"
    return store.cache.get(identity, made, lambda: measure(files_of(store, pin)), str)


def read_pin(store: Store, pin: Pin) -> PluginContent:
    if pin.kind == "folder":
        content = _read(store, pin, files_of(store, pin).fingerprint(), lambda: _record(store, pin))
        return content if _is_in_a_source(store, content) else with_scripts(store, content)
    if not pin.hash:
        revision = f"incomplete {checkout_hash(store, pin)}"
        return _read(store, pin, revision, lambda: _record(store, pin))

    def verified() -> Any:
        if (found := files_of(store, pin).content_hash()) != pin.hash:
            raise mismatch_error(pin, found)
        return _record(store, pin)

    return _read(store, pin, pin.hash, verified)


def read_installed(store: Store, installed: InstalledPlugin) -> PluginContent:
    store.policy.check_plugin(installed.id, installed.pin.address)
    if installed.pin.kind != "folder" and not is_present(store, installed.pin):
        command = CommandLine("sync") if installed.project else CommandLine("install", installed.id)
        raise DshError(
            f"The files of {installed.id} are not in the store.",
            advice(f"`{command}` fetches them at its pin.", view="Press Fetch to get them."),
        )
    return read_pin(store, live_pin(store, installed))


def live_pin(store: Store, installed: InstalledPlugin) -> Pin:
    """Return the current pin. A folder's marketplace file may have moved or redefined it."""
    pin = installed.pin
    if pin.kind != "folder" or not (id := source_of(store, installed)):
        return pin

    def listed() -> Any:
        now = offers_of(store, id).pin(pin.name)
        if now is None or now.kind != "folder":
            return {}
        if not installed.project:
            return {"folder": now.folder, "entry": now.entry} if now.url == pin.url else {}
        root = Path(now.url, now.folder)
        # Another source may cover the same folder, and list it otherwise.
        if installed.id == f"{pin.name}@{id}" and root.is_relative_to(pin.url):
            return {"folder": "/".join(root.relative_to(pin.url).parts), "entry": now.entry}
        return {}

    url = store.source(id).url
    files = [file_snapshot(Path(url, path)) for _, path in MARKETPLACE_PATHS]
    revision = f"{pin.content_id} {pin.hash} {url} {[file and file[0] for file in files]}"
    return store.cache.get(
        f"entry {installed.id}", revision, listed, lambda now: structs.replace(pin, **now)
    )


def record_identity(pin: Pin) -> str:
    return f"plugin {pin.content_id} {pin.url} {pin.package}"


def declared_hash(pin: Pin, components: Components) -> str:
    """Hash where a plugin is and what it declares, for trust that its files cannot settle."""
    place = str(Path(pin.url, pin.folder)) if pin.kind == "folder" else pin.content_id
    return hash_values(place, declarations_hash(components))


def _is_in_a_source(store: Store, content: PluginContent) -> bool:
    """Return whether the user added this folder as a source, and so edits it themselves.

    A folder that only a lock names can be changed by anyone who pushes to the project.
    """
    root, sources = content.files.root, store.state.sources.values()
    return any(one.kind == "folder" and root.is_relative_to(one.url) for one in sources)


def with_scripts(store: Store, content: PluginContent) -> PluginContent:
    """Return the content with hashes that also cover the project's scripts which it runs."""
    if content.scripts:
        return content
    folders = (content.files.root, store.project, Path.cwd())
    scripts = covered_code(content.components, folders, store.project)
    if not scripts:
        return content
    bound, revision = (
        hash_values(content.trust_hash, scripts),
        hash_values(content.revision, scripts),
    )
    return replace(content, trust_hash=bound, revision=revision, scripts=tuple(scripts))


def _record(store: Store, pin: Pin) -> Any:
    files = files_of(store, pin)
    plugin = read_plugin(files.root, pin.name, pin.entry, boundary=files.boundary)
    if pin.kind == "folder" and plugin.components:
        kept, strays = without_strays(plugin.components, files.root, Path(pin.url))
        if kept.npm_packages and not (files.root / "node_modules").is_dir():
            message = "Its npm packages are not installed, because a folder is never written to."
            strays += (Diagnostic("package.json", message, "Run `npm ci` in that folder."),)
        kept = replace(kept, npm_packages=())
        plugin = replace(plugin, components=kept, diagnostics=plugin.diagnostics + strays)
    return to_builtins(
        replace(plugin, diagnostics=(*plugin.diagnostics, *submodule_diagnostics(store, pin)))
    )


def _read(store: Store, pin: Pin, revision: str, build: Callable[[], Any]) -> PluginContent:
    def load(data: Any) -> PluginContent:
        plugin = convert(data, Plugin)
        components = plugin.components or Components()
        root = root_of(store, pin)
        is_enough = pin.hash and pin.kind != "folder" and is_covered_by_content(components)
        bound = pin.content_id if is_enough else declared_hash(pin, components)
        files = Files(root, tree_of(store, pin))
        return PluginContent(
            pin, plugin, components, files, bound, hash_values(pin.content_id, revision)
        )

    return store.cache.get(record_identity(pin), revision, build, load)
