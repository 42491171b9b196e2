"""Moves a pin forward to what its source offers, or back to the previous pin."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from ...errors import DshError
from ...remedies import advice
from ...system.files import writing
from ..catalog import sources
from ..catalog.cards import active_components
from ..catalog.index import find_offer, source_of
from ..catalog.installed import offered_pin
from ..catalog.pinned_plugin import read_installed, same_files
from ..catalog.prepared import describe_bundles, download_bundles
from ..catalog.trusted import grants_for, is_trusted
from ..fetch.checkouts import fetch, has_moved, restore, retry_submodules
from ..lock.write import check_no_duplicates, describe_move, entries_for
from ..results import Update
from ..store.plugin_data import copy_plugin_data, data_folder, remove_install
from ..store.records import Pin, Source
from ..store.same_plugin import no_source_error, same_listing, same_repository
from ..store.state import State
from ..store.store import InstalledPlugin, Store, find_id, read_lock
from ..trust.describe import describe, needs_trust
from .changes import compare
from .install import record_install
from .resolve import FetchedPlugin, dependencies, fetch_plugins

log = logging.getLogger(__name__)

_RESTORE_LOCK = "To take a project's pin back, restore dsh.lock from version control, then `sync`."


@dataclass(frozen=True)
class Plan:
    """An update that has been fetched and compared, but not applied.

    `new` is None if there is none.
    """

    view: Update
    old: InstalledPlugin
    new_id: str = ""
    new: FetchedPlugin | None = None
    trusted: bool = False
    source: str = ""


def plan(store: Store, names: Sequence[str], project: bool, refresh: bool) -> list[Plan]:
    pool = _pool(store, project)
    chosen = [_named(store, pool, name, project) for name in names] or list(pool.values())
    offering = {installed.id: source_of(store, installed) or "" for installed in chosen}
    ids = set(filter(None, offering.values()))
    refreshed = sources.refresh(store, sorted(ids)) if refresh and ids else {}

    def one(installed: InstalledPlugin) -> Plan:
        if isinstance(failure := refreshed.get(offering[installed.id]), DshError):
            raise failure
        return _plan(store, installed, offering[installed.id])

    return [
        Plan(Update(installed.id, "failed", installed.pin.commit, message=str(result)), installed)
        if isinstance(result, DshError)
        else result
        for installed, result in zip(chosen, store.job.attempt_all(one, chosen), strict=True)
    ]


def check_remote_entries(store: Store, source_ids: Collection[str]) -> None:
    """Record which plugins of these sources have newer files in a place of their own.

    An entry that names no commit can change while its marketplace stays the same.
    """
    entries = [
        one
        for installed in store.installed.values()
        for one in store.pins_of(installed)
        if source_of(store, one) in source_ids
        and (offered := offered_pin(store, one))
        and offered.kind != "folder"
        and not offered.commit
    ]

    def is_outdated(one: InstalledPlugin) -> bool:
        pin = one.pin
        if pin.kind == "git" and not has_moved(store, Source("git", pin.url, pin.ref, pin.commit)):
            return False
        return _plan(store, one, source_of(store, one) or "").new is not None

    found = {}
    for one, result in zip(entries, store.job.attempt_all(is_outdated, entries), strict=True):
        if isinstance(result, DshError):  # The source itself was refreshed.
            log.warning("%s was not checked for an update. %s", one.id, result.cause)
        else:
            found[one.pin.content_id] = result
    if any(is_old != (key in store.state.outdated) for key, is_old in found.items()):
        with store.edit() as state:
            known = dict.fromkeys(state.outdated, True) | found
            state.outdated = [key for key, is_old in known.items() if is_old]


def apply(
    store: Store, plan: Plan, approve: Callable[[Update], bool], project: bool, shown: str = ""
) -> Update:
    """Move a pin. If `shown` is given, it must be the hash of the new content."""
    view, new = plan.view, plan.new
    if new is None:
        return view
    if shown and shown != view.digest:
        message = "The update has changed since it was shown to you. Review it again."
        return replace(view, status="held", message=message)
    if view.needs_trust and not approve(view):
        return replace(
            view, status="held", message="It stays at its pin until you trust the update."
        )
    try:
        needed = dependencies(store, {plan.old.id if project else plan.new_id: new}, project)
        with store.edit() as state:
            for id, one in needed.items():
                record_install(store, state, id, one, project)
            if plan.trusted:
                state.grant(plan.new_id, *grants_for(store, new.content))
            if project:
                state.remember(store.project)
            else:
                _move(store, state, plan, new)
        if project:
            _move_in_lock(store, plan, new, needed)
            with store.edit() as state:
                _set_previous_locked(store, state, plan, plan.old.pin)
    except DshError as error:
        store.job.check()
        return replace(view, status="failed", message=str(error))
    return replace(view, status="updated")


def rollback(store: Store, name: str) -> str:
    id = store.find_own(name, "Add --project to roll back that pin.")
    previous = store.state.previous.get(id)
    if previous is None:
        raise DshError(
            f"{id} has not been updated, so it has no earlier pin.",
            "Add --project to roll back a project's pin.",
        )
    store.policy.check_plugin(id, previous.address)
    (restore if previous.hash else fetch)(store, previous)
    earlier = f"{previous.name}@{id.rpartition('@')[2]}"
    with store.edit() as state:
        if state.previous.get(id) != previous:
            raise _pin_changed_error(id)
        if earlier != id and earlier in state.installs:
            raise DshError(
                f"{id} was named {earlier}, and another install has that name now.",
                advice(
                    f"To roll back, first `uninstall {earlier}`.", view="Uninstall that one first."
                ),
            )
        goes_forward = id in state.rolled_back
        _repin(store, state, id, earlier, previous)
        state.rolled_back += [] if goes_forward else [earlier]
    return earlier


def rollback_locked(store: Store, name: str) -> str:
    """Undo the user's last update of a pin in the project's lock. Return the plugin's id."""
    installed = _named(store, _pool(store, project=True), name, project=True)
    previous = store.previous_locked.get(installed.id)
    if previous is None:
        raise DshError(f"You have no update of {installed.id} in dsh.lock to undo.", _RESTORE_LOCK)
    id = f"{previous.name}@{installed.id.rpartition('@')[2]}"
    old = fetch_plugins(store, {id: previous})[id]
    source = source_of(store, installed) or ""
    back = Plan(Update(installed.id, "available"), installed, id, old, source=source)
    _move_in_lock(store, back, old, {})
    with store.edit() as state:
        _set_previous_locked(store, state, back, None)
    return id


def _set_previous_locked(store: Store, state: State, plan: Plan, pin: Pin | None) -> None:
    pins = state.previous_locked.setdefault(str(store.project), {})
    pins.pop(plan.old.id, None)
    if pin:
        pins[plan.new_id] = pin


def _pool(store: Store, project: bool) -> dict[str, InstalledPlugin]:
    """Return the pins of the project's lock, or else the user's own."""
    if not project:
        return {id: InstalledPlugin(id, pin) for id, pin in store.state.installs.items()}
    locked = read_lock(store.project).items()
    return {id: InstalledPlugin(id, entry.pin, project=True) for id, entry in locked}


def _named(
    store: Store, pool: dict[str, InstalledPlugin], name: str, project: bool
) -> InstalledPlugin:
    if not project:
        return pool[store.find_own(name, "Add --project to move that pin.")]
    name = name if name in pool else store.aliases.get(name, name)
    return pool[find_id(name, pool, "plugin in dsh.lock", "`list --installed`")]


def _plan(store: Store, installed: InstalledPlugin, source: str) -> Plan:
    pin = installed.pin
    current = Plan(Update(installed.id, "current", pin.commit, pin.commit), installed)
    if installed.project and pin.kind == "folder":
        return current
    id, offered = _offer(store, installed, source)
    place = (offered.kind, offered.url, offered.commit, offered.folder, offered.entry)
    same = place == (pin.kind, pin.url, pin.commit, pin.folder, pin.entry)
    retry_submodules(store, pin)
    if id == installed.id and (same or (offered.kind, offered.url) == ("folder", pin.url)):
        return current
    new = fetch_plugins(store, {id: offered})[id]
    old = None
    with suppress(DshError):  # an update is also the way out of a pin whose files are gone
        old = read_installed(store, installed)
    if id == installed.id and (
        new.pin == pin or (old and _only_commit_moved(store, pin, offered, new.pin))
    ):
        return current
    trusted = is_trusted(store, installed.id, old) if old else installed.id in store.state.trust
    acts = needs_trust(new.content.components) or not old or needs_trust(old.components)
    download_bundles(store, new.content, active_components(new.content.components, installed))
    changes, diff = compare(old, new.content)
    renamed = f"It is now named {id}." if id != installed.id else ""
    view = Update(
        installed.id,
        "available",
        pin.commit,
        new.pin.commit,
        old.plugin.version if old else "",
        new.content.plugin.version,
        changes,
        diff,
        needs_trust=trusted and acts and not (old and old.trust_hash == new.content.trust_hash),
        runs=[*describe(new.content.components), *describe_bundles(store, new.content)],
        digest=new.content.trust_hash,
        message=f"{renamed} {describe_move(pin, new.pin)}".strip(),
        new_id=id,
    )
    return Plan(view, installed, id, new, trusted, source)


def _offer(store: Store, installed: InstalledPlugin, source: str) -> tuple[str, Pin]:
    """Return the offered id and pin. A lock keeps its own source name and spelling of the URL."""
    name, _, label = installed.id.rpartition("@")
    if not source:
        if installed.project:
            raise no_source_error(store.pinned[installed.id])
        raise DshError(
            f"You have no source {label}.",
            advice("Add it with `source add`, then update.", view="Add it, then update."),
        )
    _, offered = find_offer(store, f"{name}@{source}")
    was_edited = store.source(source).former == installed.pin.url
    if installed.project and not was_edited and same_repository(offered.url, installed.pin.url):
        offered = structs.replace(offered, url=installed.pin.url)
    return f"{offered.name}@{label}", offered


def _only_commit_moved(store: Store, old: Pin, offered: Pin, new: Pin) -> bool:
    """Return whether the new commit leaves this plugin unchanged, as most commits do."""
    same_ref = bool(offered.commit) or new.ref == old.ref
    same_entry = same_ref and (new.url, new.entry) == (old.url, old.entry)
    return same_entry and "folder" not in (old.kind, new.kind) and same_files(store, old, new)


def _move(store: Store, state: State, plan: Plan, new: FetchedPlugin) -> None:
    if state.installs.get(plan.old.id) != plan.old.pin:
        raise _pin_changed_error(plan.old.id)
    record_install(store, state, plan.new_id, new, project=False)
    _repin(store, state, plan.old.id, plan.new_id, new.pin)


def _repin(store: Store, state: State, old_id: str, id: str, pin: Pin) -> None:
    """Replace an install's pin. A renamed plugin keeps its choices, trust, secrets and data."""
    state.installs[id], state.previous[id] = pin, state.installs[old_id]
    state.rolled_back = [one for one in state.rolled_back if one not in (id, old_id)]
    if id != old_id:
        copy_plugin_data(store, state, old_id, id)
        remove_install(store, state, old_id)
        data, new_data = data_folder(store, old_id), data_folder(store, id)
        if data.exists() and not new_data.exists():
            with writing(new_data):
                data.rename(new_data)


def _move_in_lock(
    store: Store, plan: Plan, new: FetchedPlugin, needed: dict[str, FetchedPlugin]
) -> None:
    entries = entries_for(store, {id: one.pin for id, one in needed.items()})
    entries |= entries_for(store, {plan.new_id: new.pin}, plan.source)
    with store.edit_lock() as plugins:
        old = plugins.pop(plan.old.id, None)
        if old is None or old.pin != plan.old.pin:
            raise _pin_changed_error(plan.old.id)
        if (other := plugins.get(plan.new_id)) and not same_listing(old, other):
            raise DshError(
                f"It is now named {plan.new_id}, and dsh.lock has that name from elsewhere.",
                advice(
                    "Unpin one of them with `uninstall --project`.", view="Uninstall one of them."
                ),
            )
        plugins[plan.new_id] = structs.replace(
            entries[plan.new_id], disabled=old.disabled, only=old.only
        )
        for id, entry in entries.items():
            plugins.setdefault(id, entry)
        check_no_duplicates(store, plugins, entries)


def _pin_changed_error(id: str) -> DshError:
    return DshError(f"Another process changed the pin of {id} meanwhile.", "Try again.")
