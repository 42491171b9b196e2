"""Installing and uninstalling. Both only change the state: no file of a plugin is copied or run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from ...errors import DshError
from ...formats.records import Dependency
from ..catalog import sources
from ..catalog.index import find_offer, offers_of, source_of
from ..catalog.pinned_plugin import Content, grants_for, live_pin, read_held, read_pin, seal
from ..fetch.checkouts import is_present, restore
from ..lock.write import check_once, entries_for, pinned_as
from ..store.plugin_data import forget
from ..store.records import Pin
from ..store.same_plugin import no_source, same_listing
from ..store.state import State
from ..store.store import Held, Store, find_id
from ..store.urls import is_location


@dataclass(frozen=True)
class Ready:
    """A plugin whose files are in the store."""

    pin: Pin
    content: Content


def install(store: Store, names: Sequence[str], trust: bool, project: bool) -> list[str]:
    """Gives the ids of the named plugins, and then of what they depend on."""
    named, pinned_only = _choose_all(store, names, project)
    ready = prepare(store, named)
    ready |= dependencies(store, ready, project)
    restored = not project and _restore_locked(store, ready, pinned_only)
    if project:
        entries = entries_for(store, {id: one.pin for id, one in ready.items()})
        with store.edit_lock() as plugins:
            for id, entry in entries.items():
                plugins[id] = replace(entry, disabled=plugins[id].disabled if id in plugins else ())
            check_once(store, plugins, entries)
    with store.edit() as state:
        if restored:
            state.remember(store.project)
        for id, one in ready.items():
            admit(store, state, id, one, project)
            if trust and id in named:
                state.grant(id, *grants_for(store, one.content))
    return [*ready, *pinned_only]


def _choose_all(
    store: Store, names: Sequence[str], project: bool
) -> tuple[dict[str, Pin], list[str]]:
    """The pins to install, and the ids that the project pins and no source offers."""
    named, pinned_only = {}, []
    for name in names:
        try:
            id, named[id] = choose(store, name, project)
        except DshError:
            ids = [id for id, one in store.held.items() if name in (id, one.pin.name)]
            if len(ids) != 1 or not store.held[ids[0]].project:
                raise
            pinned_only += ids
    return named, pinned_only


def _restore_locked(store: Store, ready: Mapping[str, Ready], others: Sequence[str]) -> bool:
    """The project's pins are the ones that load here, however far their sources have moved."""
    ids = [*ready, *(pinned_as(store, id, one.pin) or id for id, one in ready.items())]
    pins = {
        held.id: held.pin
        for id in (*ids, *others)
        if (held := store.held.get(id)) and held.project and held.pin.kind != "folder"
    }
    dependencies(store, prepare(store, pins), project=True)
    return bool(pins)


def choose(store: Store, name: str, project: bool = False) -> tuple[str, Pin]:
    """The id that a `PLUGIN` argument means, and the pin that it has, else the one on offer."""
    if is_location(name):
        return _at_location(store, name, project)
    pool = {id: Held(id, pin) for id, pin in store.state.installs.items()}
    if project:
        pool = {id: held for id, held in pool.items() if id in store.held}
        pool |= {id: held for id, held in store.held.items() if held.project}
    if any(name in (id, held.pin.name) for id, held in pool.items()):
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


def prepare(store: Store, pins: Mapping[str, Pin]) -> dict[str, Ready]:
    """Fetch what is missing, in parallel, and read every plugin."""

    def one(id: str) -> Ready:
        pin = pins[id]
        if pin.hash and pin.kind != "folder":
            store.settings.check_plugin(id, pin.address)
            restore(store, pin)
        else:
            pin = seal(store, id, pin)
        content = read_pin(store, pin)
        if not content.plugin.installable:
            faults = [fault for fault in content.plugin.diagnostics if fault.severity == "error"]
            reason = "".join(f" {fault.path}: {fault.message}" for fault in faults[:1])
            raise DshError(f"{id} cannot be installed.{reason}", faults[0].remedy if faults else "")
        return Ready(pin, content)

    absent = [id for id, pin in pins.items() if not is_present(store, pin)]
    fetched = dict(zip(absent, store.job.each(one, absent), strict=True))
    ready = {}
    for id in pins:
        if isinstance(result := fetched.get(id) or one(id), DshError):
            raise result
        ready[id] = result
    return ready


def dependencies(store: Store, ready: Mapping[str, Ready], project: bool) -> dict[str, Ready]:
    """Everything else that these plugins need, however indirectly."""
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


def admit(store: Store, state: State, id: str, one: Ready, project: bool) -> None:
    """Record an install, under the state's lock, which `gc` holds too while it deletes."""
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
        return ids
    ids = [store.find_own(name, "Add --project to unpin it.") for name in names]
    for id in ids:
        store.settings.check_unmanaged(id)
    _check_unneeded(store, ids, list(store.state.installs))
    with store.edit() as state:
        for id in ids:
            forget(store, state, id)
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
    """The plugin of that name from the same repository as the lock's `id`."""
    entry = store.pinned[id]
    for other, known in store.pinned.items():
        if known.pin.name == name and same_listing(entry, known):
            return other
    if (alike := f"{name}@{id.rpartition('@')[2]}") in store.pinned:
        return alike
    if source := source_of(store, Held(id, entry.pin, project=True)):
        return f"{name}@{source}"
    if entry.pin.kind == "folder":
        return alike
    raise no_source(entry)


def _check_version(id: str, need: Dependency, version: str) -> None:
    if not need.version:
        return
    from semantic_version import NpmSpec, Version  # it is slow to import

    with suppress(ValueError):  # a version or range that does not parse is not met
        if Version.coerce(version.removeprefix("v") or "0") in NpmSpec(need.version):
            return
    raise DshError(
        f"{id} needs {need.name} {need.version}, and its version is {version or 'not stated'}.",
        f"Try `update {need.name}`, or `source refresh` if it is not installed.",
    )


def _check_unneeded(store: Store, leaving: Sequence[str], among: Sequence[str]) -> None:
    for id in among:
        try:
            needs = (
                () if id in leaving else read_held(store, store.find_held(id)).plugin.dependencies
            )
        except DshError:  # it does not load, so it loses nothing
            continue
        for need in needs:
            if (needed := _dependency_id(id, need)) in leaving:
                raise DshError(f"{id} depends on {needed}.", "Uninstall them together.")
