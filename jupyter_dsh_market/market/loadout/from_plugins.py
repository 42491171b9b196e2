"""The enabled plugins as origins of the loadout. This runs before every turn."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from ...errors import DshError
from ...formats.records import Diagnostic
from ...system.hashing import hash_values
from ..catalog.cards import without
from ..catalog.pinned_plugin import Content, displaced, is_trusted, read_held
from ..installs.options import values_of
from ..lock.folders import drift
from ..store.lockfile import LOCK_NAME
from ..store.plugin_data import data_folder
from ..store.store import Held, Store
from ..trust.describe import needs_trust
from .loadout import Origin

Loaded = tuple[Origin | None, list[Diagnostic]]

_last: tuple[Hashable, dict[str, tuple[str, Loaded]]] = (None, {})
"""What each plugin loaded as, and the revision of the store for which that holds."""


def active_origins(store: Store) -> tuple[list[Origin], list[Diagnostic]]:
    global _last
    settings = store.settings
    policy = repr((settings.allowed_urls, settings.denied_plugins, settings.plugins))
    revision = (store.root, store.project, store.revision(), policy)
    store.reload()  # what is read from here on is at least as new as `revision`
    known = _last[1] if _last[0] == revision else {}
    loaded = {
        id: _load(store, held, known.get(id)) for id, held in store.held.items() if held.enabled
    }
    _last = revision, loaded
    found = [one for _, (_, one) in sorted(loaded.items())]
    for id, (_, (origin, _)) in loaded.items():
        found += () if origin and origin.trusted else _own_guards(store, store.held[id])
    origins = [origin for origin, _ in found if origin]
    diagnostics = [fault for _, faults in found for fault in faults]
    if isinstance(store.lock, DshError):
        diagnostics.append(Diagnostic(LOCK_NAME, store.lock.cause, store.lock.remedy, "error"))
    return origins, diagnostics


def _load(store: Store, held: Held, known: tuple[str, Loaded] | None) -> tuple[str, Loaded]:
    if known and known[0] and held.pin.hash and held.pin.kind != "folder":
        return known
    try:
        content = read_held(store, held)
        if known and known[0] == content.revision:
            return known
        return content.revision, _origin(store, held, content)
    except DshError as error:
        message = f"{held.id} is not loaded. {error.cause}"
        return "", (None, [Diagnostic(held.id, message, error.remedy, "error")])


def _origin(store: Store, held: Held, content: Content) -> tuple[Origin, list[Diagnostic]]:
    plugin = content.plugin
    trusted = is_trusted(store, held.id, content)
    sensitive = frozenset(option.name for option in plugin.options if option.sensitive)
    values = values_of(store, held, plugin.options, secrets=trusted)
    public = {name: value for name, value in values.items() if name not in sensitive}
    origin = Origin(
        held.id,
        "plugin",
        content.files.root,
        without(content.components, held.disabled),
        plugin.namespace,
        data_folder(store, held.id),
        trusted,
        hash_values(content.revision, sorted(held.disabled), trusted, public),
        values,
        sensitive,
    )
    return origin, [*_lapse(store, held, content, origin), *_against_lock(store, held, content)]


def _lapse(store: Store, held: Held, content: Content, origin: Origin) -> Iterator[Diagnostic]:
    """What ran once and now does not. A guard may be among it, so these are errors."""
    if origin.trusted or store.state.trust.keys().isdisjoint(held.ids):
        return
    if needs_trust(origin.components):
        is_other = held.project and held.pin.kind != "folder"
        reason = "this project pins other content" if is_other else "what it runs has changed"
        message = f"The hooks and servers of {held.id} are off: {reason} since you trusted it."
        yield Diagnostic(held.id, message, f"Review it with `%dsh trust {held.id}`.", "error")
    elif held.pin.kind == "folder" and not held.project and not needs_trust(content.components):
        message = f"The hooks and servers of {held.id} have gone since you trusted it."
        yield Diagnostic(held.id, message, f"If that is meant, `%dsh untrust {held.id}`.", "error")
    for fault in content.plugin.diagnostics:
        if fault.severity == "error":
            yield replace(fault, path=f"{held.id}: {fault.path}")


def _against_lock(store: Store, held: Held, content: Content) -> Iterator[Diagnostic]:
    for key in sorted(held.kept):
        message = f"{LOCK_NAME} switches off {key}, which stays on because you trusted it yourself."
        yield Diagnostic(held.id, message, f"To agree, `%dsh disable {held.id}:{key}`.")
    is_locked_folder = held.project and held.pin.kind == "folder"
    if is_locked_folder and (message := drift(store, store.pinned[held.id], content)):
        yield Diagnostic(held.id, message, "If the edit is meant, run `%dsh lock` again.")


def _own_guards(store: Store, held: Held) -> Iterator[Loaded]:
    """A project's pin takes the place of the user's hooks only once the user has trusted it."""
    message = "This project pins other content. Until you trust that, your own install's hooks run."
    notice = Diagnostic(held.id, message, f"Review it with `%dsh trust {held.id}`.")
    for own, content in displaced(store, held):
        guard, _ = _origin(store, own, content)
        yield replace(guard, id=f"{own.id} (your install)"), [notice]
