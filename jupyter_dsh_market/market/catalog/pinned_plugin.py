"""The plugin that a pin names, read from its checkout or from its live folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import convert, structs, to_builtins

from ...errors import DshError
from ...formats.plugins.catalog import MARKETPLACE_PATHS
from ...formats.plugins.plugin import read_plugin
from ...formats.records import Components, Plugin
from ...system.hashing import hash_values
from ..fetch.checkouts import (
    fetch,
    files_of,
    gap_faults,
    gaps,
    is_present,
    mismatch,
    root_of,
    tree_of,
)
from ..store.content_hash import Files
from ..store.records import Pin
from ..store.store import Held, Store, stamp
from ..trust.describe import declared_digest
from ..trust.scripts import covered_code
from ..trust.secret_files import without_strays
from .cards import without
from .index import offers_of, source_of


@dataclass(frozen=True)
class Content:
    pin: Pin
    plugin: Plugin
    components: Components
    files: Files
    digest: str
    """What trust is bound to: the commit's content or, for a live folder, what it declares."""
    revision: str
    scripts: tuple[str, ...] = ()
    """The project's files that `digest` also covers."""


def seal(store: Store, id: str, offered: Pin) -> Pin:
    """Fetch what is on offer, and give it the commit and the hash that make it a pin."""
    store.settings.check_plugin(id, offered.address)
    pin = fetch(store, offered)
    if pin.kind == "folder" or gaps(store, pin):
        return structs.replace(pin, hash="")
    pin = structs.replace(pin, hash=first_hash(store, pin))
    _read(store, pin, pin.hash, lambda: _record(store, pin))
    return pin


def first_hash(store: Store, pin: Pin) -> str:
    return _once(store, pin, "hash", Files.content_hash)


def same_files(store: Store, held: Pin, offered: Pin) -> bool:
    """In bytes and in which may be executed. The offered pin's checkout must be present."""
    if not is_present(store, held):
        return held.hash == first_hash(store, offered)
    if (held.hash or first_hash(store, held)) != first_hash(store, offered):
        return False
    modes = (
        _once(store, pin, "modes", lambda f: hash_values(f.programs())) for pin in (held, offered)
    )
    return len(set(modes)) == 1


def _once(store: Store, pin: Pin, name: str, measure: Callable[[Files], str]) -> str:
    """Checkouts do not change, except by a repair or a late submodule, which touch this folder."""
    made = str(tree_of(store, pin).parent.stat().st_ctime_ns)
    identity = f"{name} {root_of(store, pin)}"
    return store.cache.get(identity, made, lambda: measure(files_of(store, pin)), str)


def read_pin(store: Store, pin: Pin) -> Content:
    if pin.kind == "folder":
        content = _read(store, pin, files_of(store, pin).fingerprint(), lambda: _record(store, pin))
        return content if _is_in_a_source(store, content) else _with_scripts(store, content)
    if not pin.hash:
        revision = f"incomplete {first_hash(store, pin)}"
        return _read(store, pin, revision, lambda: _record(store, pin))

    def verified() -> Any:
        if (found := files_of(store, pin).content_hash()) != pin.hash:
            raise mismatch(pin, found)
        return _record(store, pin)

    return _read(store, pin, pin.hash, verified)


def read_held(store: Store, held: Held) -> Content:
    store.settings.check_plugin(held.id, held.pin.address)
    if held.pin.kind != "folder" and not is_present(store, held.pin):
        raise DshError(
            f"The files of {held.id} are not in the store.",
            f"`%dsh {'sync' if held.project else f'install {held.id}'}` fetches them at its pin.",
        )
    return read_pin(store, live_pin(store, held))


def displaced(store: Store, held: Held) -> Iterator[tuple[Held, Content]]:
    """The user's own installs that have trusted hooks, where the project pins something else."""
    for id in held.ids if held.project else ():
        if id not in store.state.installs or id not in store.state.trust:
            continue
        if (own := store.own(id)).pin == held.pin:
            continue
        try:
            content = read_held(store, own)
        except DshError:  # its hooks would not run outside the project either
            continue
        hooks = without(content.components, own.disabled).hooks
        if hooks and is_trusted(store, id, content):
            yield own, replace(content, components=Components(hooks=hooks))


def live_pin(store: Store, held: Held) -> Pin:
    """A folder source's marketplace file is live too, and may move or redefine the plugin."""
    pin = held.pin
    if pin.kind != "folder" or not (id := source_of(store, held)):
        return pin

    def listed() -> Any:
        now = offers_of(store, id).pin(pin.name)
        if now is None or now.kind != "folder":
            return {}
        if not held.project:
            return {"folder": now.folder, "entry": now.entry} if now.url == pin.url else {}
        root = Path(now.url, now.folder)
        # Another source may cover the same folder, and list it otherwise.
        if held.id == f"{pin.name}@{id}" and root.is_relative_to(pin.url):
            return {"folder": "/".join(root.relative_to(pin.url).parts), "entry": now.entry}
        return {}

    url = store.source(id).url
    files = [stamp(Path(url, path)) for _, path in MARKETPLACE_PATHS]
    revision = f"{pin.content} {pin.hash} {url} {[file and file[0] for file in files]}"
    return store.cache.get(
        f"entry {held.id}", revision, listed, lambda now: structs.replace(pin, **now)
    )


def record_identity(pin: Pin) -> str:
    return f"plugin {pin.content} {pin.url} {pin.package}"


def is_trusted(store: Store, id: str, content: Content) -> bool:
    held = store.held.get(store.aliases.get(id, id))
    granted = [
        known for one in (held.ids if held else [id]) for known in store.state.trust.get(one, ())
    ]
    if content.digest in granted:
        return True
    if content.pin.kind == "folder":
        return bool(granted) and _with_scripts(store, content).digest in granted
    # A submodule that came late is part of the trusted commit, if it declares nothing unseen.
    pin = content.pin
    return bool(granted) and (
        pin.content in granted or _declared(pin, content.components) in granted
    )


def grants_for(store: Store, content: Content) -> list[str]:
    """The digests to record. With its scripts too, a folder's trust outlasts its source."""
    if content.pin.kind != "folder":
        return [content.digest]
    return [_with_scripts(store, content).digest, content.digest]


def _declared(pin: Pin, components: Components) -> str:
    place = str(Path(pin.url, pin.folder)) if pin.kind == "folder" else pin.content
    return hash_values(place, declared_digest(components))


def _is_in_a_source(store: Store, content: Content) -> bool:
    """A folder that only a lock names is changed by whoever pushes, and not just by the user."""
    root, sources = content.files.root, store.state.sources.values()
    return any(one.kind == "folder" and root.is_relative_to(one.url) for one in sources)


def _with_scripts(store: Store, content: Content) -> Content:
    if content.scripts:
        return content
    folders = (content.files.root, store.project, Path.cwd())
    scripts = covered_code(content.components, folders, store.project)
    if not scripts:
        return content
    bound, revision = hash_values(content.digest, scripts), hash_values(content.revision, scripts)
    return replace(content, digest=bound, revision=revision, scripts=tuple(scripts))


def _record(store: Store, pin: Pin) -> Any:
    files = files_of(store, pin)
    plugin = read_plugin(files.root, pin.name, pin.entry, boundary=files.boundary)
    if pin.kind == "folder" and plugin.components:
        kept, strays = without_strays(plugin.components, files.root, Path(pin.url))
        plugin = replace(plugin, components=kept, diagnostics=plugin.diagnostics + strays)
    return to_builtins(replace(plugin, diagnostics=(*plugin.diagnostics, *gap_faults(store, pin))))


def _read(store: Store, pin: Pin, revision: str, build: Callable[[], Any]) -> Content:
    def load(data: Any) -> Content:
        plugin = convert(data, Plugin)
        components = plugin.components or Components()
        root = root_of(store, pin)
        bound = pin.content if pin.hash and pin.kind != "folder" else _declared(pin, components)
        files = Files(root, tree_of(store, pin))
        return Content(pin, plugin, components, files, bound, hash_values(pin.content, revision))

    return store.cache.get(record_identity(pin), revision, build, load)
