"""Installs and uninstalls plugins. Only the state changes: no plugin file is copied or run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from ...errors import DshError
from ...formats.records import Dependency
from ...remedies import advice
from ..catalog import sources
from ..catalog.index import find_offer, offers_of, source_of
from ..catalog.pinned_plugin import (
    PluginContent,
    grants_for,
    live_pin,
    make_pin,
    read_installed,
    read_pin,
)
from ..fetch.checkouts import is_present, restore
from ..lock.write import check_no_duplicates, entries_for, pinned_as
from ..store.plugin_data import remove_install
from ..store.records import Pin
from ..store.same_plugin import no_source_error, same_listing
from ..store.state import State
from ..store.store import InstalledPlugin, Store, find_id
from ..store.urls import is_location
from .single_skills import choose_skills, skill_keys, split_skill, with_skills


@dataclass(frozen=True)
class FetchedPlugin:
    """A plugin whose files are in the store."""

    pin: Pin
    content: PluginContent


def install(store: Store, names: Sequence[str], trust: bool, project: bool) -> list[str]:
    """Install plugins. Return the ids of the named ones, followed by their dependencies'."""
    named, skills, pinned_only = _choose_all(store, names, project)
    ready = prepare(store, named)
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
    dependencies(store, prepare(store, pins), project=True)
    return bool(pins)


def choose(store: Store, name: str, project: bool = False) -> tuple[str, Pin]:
    """Return the id that a plugin argument means, with its installed or else its offered pin."""
    if is_location(name):
        return _at_location(store, name, project)
    pool = {id: InstalledPlugin(id, pin) for id, pin in store.state.installs.items()}
    if project:
        pool = {id: installed for id, installed in pool.items() if id in store.installed}
        pool |= {id: installed for id, installed in store.installed.items() if installed.project}
    if any(name in (id, installed.pin.name) for id, installed in pool.items()):
        id = find_id(name, pool, "plugin", "`list`")
    else:
        id, offered = find_offer(store, name)
        id = (project and pinned_as(store, id, offered)) or id
        if id not in pool:
            return id, offered
    return id, live_pin(store, pool[id])


def _at_location(store: Store, src: str, project: bool) -> tuple[str, Pin]:
    id = _only_plugin(store, src)
    if project:
        if known := pinned_as(store, *find_offer(store, id)):
            return choose(store, known, project)
        if id in store.pinned:
            raise DshError(
                f"dsh.lock already has a {id}, from elsewhere.",
                f"To replace it, first `uninstall {id} --project`.",
            )
    return choose(store, id, project)


def prepare(store: Store, pins: Mapping[str, Pin]) -> dict[str, FetchedPlugin]:
    """Fetch what is missing, in parallel, and read every plugin."""

    def one(id: str) -> FetchedPlugin:
        pin = pins[id]
        if pin.hash and pin.kind != "folder":
            store.policy.check_plugin(id, pin.address)
            restore(store, pin)
        else:
            pin = make_pin(store, id, pin)
        content = read_pin(store, pin)
        if not content.plugin.installable:
            faults = [fault for fault in content.plugin.diagnostics if fault.severity == "error"]
            reason = "".join(f" {fault.path}: {fault.message}" for fault in faults[:1])
            raise DshError(f"{id} cannot be installed.{reason}", faults[0].remedy if faults else "")
        return FetchedPlugin(pin, content)

    absent = [id for id, pin in pins.items() if not is_present(store, pin)]
    fetched = dict(zip(absent, store.job.attempt_all(one, absent), strict=True))
    ready = {}
    for id in pins:
        if isinstance(result := fetched.get(id) or one(id), DshError):
            raise result
        ready[id] = result
    return ready


def dependencies(
    store: Store, ready: Mapping[str, FetchedPlugin], project: bool
) -> dict[str, FetchedPlugin]:
    """Fetch and return everything else that these plugins need, directly or indirectly."""
    known, pending = dict(ready), dict(ready)
    while pending:
        needs = [
            (id, need, *_needed(store, id, need, project))
            for id, one in pending.items()
            for need in one.content.plugin.dependencies
        ]
        pending = prepare(store, {other: pin for _, _, other, pin in needs if other not in known})
        known |= pending
        for id, need, other, _ in needs:
            _check_version(id, need, known[other].content.plugin.version)
    return {id: one for id, one in known.items() if id not in ready}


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


def _only_plugin(store: Store, src: str) -> str:
    id, _ = sources.add(store, src)
    names = list(offers_of(store, id).plugins)
    if len(names) != 1:
        raise DshError(
            f"That source holds {len(names)} plugins, so it was added as {id} and none was chosen.",
            f"See them with `list --source {id}`, then name one: NAME@{id}.",
        )
    return f"{names[0]}@{id}"


def _dependency_id(id: str, need: Dependency) -> str:
    return need.name if "@" in need.name else f"{need.name}@{need.source or id.rpartition('@')[2]}"


def _needed(store: Store, id: str, need: Dependency, project: bool) -> tuple[str, Pin]:
    wanted = _dependency_id(id, need)
    try:
        is_sibling = wanted == f"{need.name}@{id.rpartition('@')[2]}"
        if project and is_sibling and id in store.pinned:
            wanted = _sibling(store, id, need.name)
        if is_location(wanted):  # only the user adds sources
            raise DshError("That is not a plugin's name.", "Tell its author.")
        return choose(store, wanted, project)
    except DshError as error:
        raise DshError(f"{id} depends on {wanted}. {error.cause}", error.remedy) from error


def _sibling(store: Store, id: str, name: str) -> str:
    """Return the id of the plugin `name` from the same marketplace as the lock's `id`."""
    entry = store.pinned[id]
    for other, known in store.pinned.items():
        if known.pin.name == name and same_listing(entry, known):
            return other
    if (alike := f"{name}@{id.rpartition('@')[2]}") in store.pinned:
        return alike
    if source := source_of(store, InstalledPlugin(id, entry.pin, project=True)):
        return f"{name}@{source}"
    if entry.pin.kind == "folder":
        return alike
    raise no_source_error(entry)


def _check_version(id: str, need: Dependency, version: str) -> None:
    if not need.version:
        return
    from semantic_version import NpmSpec, Version  # it is slow to import

    with suppress(ValueError):  # a version or range that does not parse is not met
        if Version.coerce(version.removeprefix("v") or "0") in NpmSpec(need.version):
            return
    raise DshError(
        f"{id} needs {need.name} {need.version}, and its version is {version or 'not stated'}.",
        advice(
            f"Try `update {need.name}`, or `source refresh` if it is not installed.",
            view=f"Refresh its source, and update {need.name} if it is installed.",
        ),
    )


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
            if (needed := _dependency_id(id, need)) in leaving:
                raise DshError(
                    f"{id} depends on {needed}.",
                    advice("Uninstall them together.", view=f"Uninstall {id} first."),
                )
