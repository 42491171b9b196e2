"""Turns the enabled plugins into origins of the loadout. This runs before every turn."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from ...errors import DshError
from ...formats.records import Diagnostic
from ...remedies import CommandLine
from ...system.hashing import hash_values
from ..catalog.cards import active_components
from ..catalog.pinned_plugin import PluginContent, read_installed
from ..catalog.prepared import all_options, running_root, unprepared, with_bundles
from ..catalog.trusted import displaced_hooks, is_trusted
from ..lock.folders import describe_drift
from ..store.lockfile import LOCK_NAME
from ..store.plugin_data import data_folder, values_of
from ..store.store import InstalledPlugin, Store
from ..trust.describe import needs_trust
from .loadout import Origin

Loaded = tuple[Origin | None, list[Diagnostic]]

_last: tuple[Hashable, dict[str, tuple[str, Loaded]]] = (None, {})
"""The store's revision at the last call, and what each plugin loaded as then."""


def active_origins(store: Store) -> tuple[list[Origin], list[Diagnostic]]:
    global _last
    limits = repr((store.policy.allowed_urls, store.policy.denied_plugins, store.policy.plugins))
    revision = (store.root, store.project, store.revision(), limits)
    store.reload()  # what is read from here on is at least as new as `revision`
    known = _last[1] if _last[0] == revision else {}
    loaded = {
        id: _load(store, installed, known.get(id))
        for id, installed in store.installed.items()
        if installed.enabled
    }
    _last = revision, loaded
    found = [one for _, (_, one) in sorted(loaded.items())]
    for id, (_, (origin, _)) in loaded.items():
        found += () if origin and origin.trusted else _own_hooks(store, store.installed[id])
    origins = [origin for origin, _ in found if origin]
    diagnostics = [fault for _, faults in found for fault in faults]
    if isinstance(store.lock, DshError):
        diagnostics.append(Diagnostic(LOCK_NAME, store.lock.cause, store.lock.remedy, "error"))
    return origins, diagnostics


def _load(
    store: Store, installed: InstalledPlugin, known: tuple[str, Loaded] | None
) -> tuple[str, Loaded]:
    if known and known[0] and installed.pin.hash and installed.pin.kind != "folder":
        return known
    try:
        content = read_installed(store, installed)
        if known and known[0] == content.revision:
            return known
        loaded = _origin(store, installed, content)
        # Preparing a plugin changes no revision, so one that can be prepared is read each time.
        own = content.components
        is_prepared = own.npm_packages or any(server.bundle for server in own.mcp_servers)
        return "" if is_prepared else content.revision, loaded
    except DshError as error:
        message = f"{installed.id} is not loaded. {error.cause}"
        return "", (None, [Diagnostic(installed.id, message, error.remedy, "error")])


def _origin(
    store: Store, installed: InstalledPlugin, content: PluginContent
) -> tuple[Origin, list[Diagnostic]]:
    plugin = content.plugin
    trusted = is_trusted(store, installed.id, content)
    options = all_options(store, content)
    sensitive = frozenset(option.name for option in options if option.sensitive)
    values = values_of(store, installed, options, secrets=trusted)
    public = {name: value for name, value in values.items() if name not in sensitive}
    switches = sorted(installed.disabled) + [f"only {key}" for key in sorted(installed.only)]
    active = active_components(content.components, installed)
    lacking = list(unprepared(store, content, active)) if trusted else []
    origin = Origin(
        installed.id,
        "plugin",
        running_root(store, content) if trusted else content.files.root,
        with_bundles(store, content, active, values) if trusted else active,
        plugin.namespace,
        data_folder(store, installed.id),
        trusted,
        hash_values(content.revision, switches, trusted, public, *lacking),
        values,
        sensitive,
    )
    remedy = f"`{CommandLine('trust', installed.id)}` tries again."
    return origin, [
        *(Diagnostic(installed.id, sentence, remedy, "error") for sentence in lacking),
        *_lost_trust(store, installed, content, origin),
        *_lock_differences(store, installed, content),
    ]


def _lost_trust(
    store: Store, installed: InstalledPlugin, content: PluginContent, origin: Origin
) -> Iterator[Diagnostic]:
    """Report hooks and servers that used to run and no longer do.

    These are errors, because such a hook may have been protecting the user.
    """
    if origin.trusted or store.state.trust.keys().isdisjoint(installed.ids):
        return
    if needs_trust(origin.components):
        is_same = any(content.pin.content_id in store.state.trust.get(i, ()) for i in installed.ids)
        is_other = installed.project and installed.pin.kind != "folder" and not is_same
        reason = "this project pins other content" if is_other else "what it runs has changed"
        message = f"The hooks and servers of {installed.id} are off: {reason} since you trusted it."
        yield Diagnostic(
            installed.id,
            message,
            f"Review it with `{CommandLine('trust', installed.id)}`.",
            "error",
        )
    elif (
        installed.pin.kind == "folder"
        and not installed.project
        and not needs_trust(content.components)
    ):
        message = f"The hooks and servers of {installed.id} have gone since you trusted it."
        yield Diagnostic(
            installed.id,
            message,
            f"If that is intended, run `{CommandLine('untrust', installed.id)}`.",
            "error",
        )
    for fault in content.plugin.diagnostics:
        if fault.severity == "error":
            yield replace(fault, path=f"{installed.id}: {fault.path}")


def _lock_differences(
    store: Store, installed: InstalledPlugin, content: PluginContent
) -> Iterator[Diagnostic]:
    for key in sorted(installed.kept_hooks):
        component = f"{installed.id}:{key}"
        message = f"{LOCK_NAME} switches off {key}, which stays on because you trusted it yourself."
        yield Diagnostic(
            installed.id, message, f"To turn it off, run `{CommandLine('disable', component)}`."
        )
    is_locked_folder = installed.project and installed.pin.kind == "folder"
    if is_locked_folder and (message := describe_drift(store, store.pinned[installed.id], content)):
        yield Diagnostic(
            installed.id, message, f"If the edit is intended, run `{CommandLine('lock')}` again."
        )


def _own_hooks(store: Store, installed: InstalledPlugin) -> Iterator[Loaded]:
    """Keep the user's own hooks running until the user trusts the pin that replaces them."""
    message = "This project pins other content. Until you trust that, your own install's hooks run."
    notice = Diagnostic(
        installed.id, message, f"Review it with `{CommandLine('trust', installed.id)}`."
    )
    for own, content in displaced_hooks(store, installed):
        origin, _ = _origin(store, own, content)
        yield replace(origin, id=f"{own.id} (your install)"), [notice]
