"""Installs and uninstalls plugins. Only the state changes: no plugin file is copied or run."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ...errors import DshError
from ...remedies import advice
from ..catalog.pinned_plugin import read_installed
from ..catalog.trusted import grants_for
from ..fetch.checkouts import is_present
from ..lock.write import check_no_duplicates, entries_for, pinned_as
from ..store.plugin_data import remove_install
from ..store.records import Pin
from ..store.state import State
from ..store.store import Store, find_id
from .resolve import FetchedPlugin, choose, dependencies, dependency_id, fetch_plugins
from .single_skills import choose_skills, skill_keys, split_skill, with_skills


def install(store: Store, names: Sequence[str], trust: bool, project: bool) -> list[str]:
    """Install plugins. Return the ids of the named ones, followed by their dependencies'."""
    named, skills, pinned_only = _choose_all(store, names, project)
    ready = fetch_plugins(store, named)
    keys = {id: skill_keys(id, one.content.components, skills[id]) for id, one in ready.items()}
    ready |= dependencies(store, ready, project)
    restored = not project and _restore_locked(store, ready, pinned_only)
    if project:
        entries = entries_for(store, {id: one.pin for id, one in ready.items()})
        with store.edit_lock() as plugins:
            for id, entry in entries.items():
                plugins[id] = with_skills(entry, plugins.get(id), keys.get(id, set()))
            check_no_duplicates(store, plugins, entries)
    with store.edit() as state:
        if restored:
            state.remember(store.project)
        for id, one in ready.items():
            if not project:
                choose_skills(store, state, id, keys.get(id, ()))
            record_install(store, state, id, one, project)
            if trust and id in named:
                state.grant(id, *grants_for(store, one.content))
    return [*ready, *pinned_only]


def _choose_all(
    store: Store, names: Sequence[str], project: bool
) -> tuple[dict[str, Pin], dict[str, list[str]], list[str]]:
    """Return the pins to install, the skills named in each, and the ids that only the lock has."""
    named, pinned_only = {}, []
    skills: dict[str, list[str]] = {}
    for name, skill in (split_skill(store, each) for each in names):
        try:
            id, named[id] = choose(store, name, project)
            skills.setdefault(id, []).append(skill)
        except DshError:
            ids = [id for id, one in store.installed.items() if name in (id, one.pin.name)]
            if len(ids) != 1 or not store.installed[ids[0]].project:
                raise
            pinned_only += ids
    return named, skills, pinned_only


def _restore_locked(
    store: Store, ready: Mapping[str, FetchedPlugin], others: Sequence[str]
) -> bool:
    """Fetch the project's pins of these plugins too, because those are what loads here.

    Return whether there were any.
    """
    ids = [*ready, *(pinned_as(store, id, one.pin) or id for id, one in ready.items())]
    pins = {
        installed.id: installed.pin
        for id in (*ids, *others)
        if (installed := store.installed.get(id))
        and installed.project
        and installed.pin.kind != "folder"
    }
    dependencies(store, fetch_plugins(store, pins), project=True)
    return bool(pins)


def record_install(store: Store, state: State, id: str, one: FetchedPlugin, project: bool) -> None:
    """Record an install. The caller holds the state's lock, so `gc` cannot delete the files."""
    if not is_present(store, one.pin):
        raise DshError(f"The files of {id} were deleted as it was installed.", "Try again.")
    if project:
        state.remember(store.project)
    elif id not in state.installs:
        state.installs[id] = one.pin
        state.choose(id, enabled=one.content.plugin.enabled_by_default)
    elif replace(one.pin, hash="") == state.installs[id]:  # its missing submodule has come
        state.installs[id] = one.pin


def uninstall(store: Store, names: Sequence[str], project: bool) -> list[str]:
    if project:
        with store.edit_lock() as plugins:
            spelled = (name if name in plugins else store.aliases.get(name, name) for name in names)
            ids = [find_id(name, plugins, "plugin in dsh.lock", "`list`") for name in spelled]
            _check_unneeded(store, ids, list(plugins))
            for id in ids:
                plugins.pop(id, None)
        if store.previous_locked.keys() & ids:
            with store.edit() as state:
                for id in ids:
                    state.previous_locked[str(store.project)].pop(id, None)
        return ids
    ids = [store.find_own(name, "Add --project to unpin it.") for name in names]
    for id in ids:
        store.policy.check_unmanaged(id)
    _check_unneeded(store, ids, list(store.state.installs))
    with store.edit() as state:
        for id in ids:
            remove_install(store, state, id)
    return ids


def _check_unneeded(store: Store, leaving: Sequence[str], among: Sequence[str]) -> None:
    for id in among:
        try:
            needs = (
                ()
                if id in leaving
                else read_installed(store, store.find_installed(id)).plugin.dependencies
            )
        except DshError:  # it does not load, so it loses nothing
            continue
        for need in needs:
            if (needed := dependency_id(id, need)) in leaving:
                raise DshError(
                    f"{id} depends on {needed}.",
                    advice("Uninstall them together.", view=f"Uninstall {id} first."),
                )
