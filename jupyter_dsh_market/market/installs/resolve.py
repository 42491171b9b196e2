"""Finds the plugin that a name means, and fetches it together with its dependencies."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ...errors import DshError
from ...formats.records import Dependency
from ...remedies import advice
from ..catalog import sources
from ..catalog.index import find_offer, offers_of, source_of
from ..catalog.pinned_plugin import (
    PluginContent,
    live_pin,
    make_pin,
    read_pin,
)
from ..fetch.checkouts import is_present, restore
from ..lock.write import pinned_as
from ..store.records import Pin
from ..store.same_plugin import no_source_error, same_listing
from ..store.store import InstalledPlugin, Store, find_id
from ..store.urls import is_location


@dataclass(frozen=True)
class FetchedPlugin:
    """A plugin whose files are in the store."""

    pin: Pin
    content: PluginContent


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


def fetch_plugins(store: Store, pins: Mapping[str, Pin]) -> dict[str, FetchedPlugin]:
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
        pending = fetch_plugins(
            store, {other: pin for _, _, other, pin in needs if other not in known}
        )
        known |= pending
        for id, need, other, _ in needs:
            _check_version(id, need, known[other].content.plugin.version)
    return {id: one for id, one in known.items() if id not in ready}


def _only_plugin(store: Store, src: str) -> str:
    id, _ = sources.add(store, src)
    names = list(offers_of(store, id).plugins)
    if len(names) != 1:
        raise DshError(
            f"That source holds {len(names)} plugins, so it was added as {id} and none was chosen.",
            f"See them with `list --source {id}`, then name one: NAME@{id}.",
        )
    return f"{names[0]}@{id}"


def dependency_id(id: str, need: Dependency) -> str:
    return need.name if "@" in need.name else f"{need.name}@{need.source or id.rpartition('@')[2]}"


def _needed(store: Store, id: str, need: Dependency, project: bool) -> tuple[str, Pin]:
    wanted = dependency_id(id, need)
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
