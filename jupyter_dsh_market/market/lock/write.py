"""Writing a project's pins: each plugin once, and only what a colleague could restore."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ...config import find_project
from ...errors import DshError
from ..catalog.index import offers_of, source_of
from ..catalog.pinned_plugin import live_pin, read_pin, seal
from ..fetch.checkouts import gaps, source_pin
from ..fetch.submodules import incomplete
from ..results import Outcome
from ..store.content_hash import combined
from ..store.jobs import all_of
from ..store.lockfile import Locked, check_portable
from ..store.records import Pin, Source
from ..store.same_plugin import is_pin_of, same_listing, same_place, same_repository
from ..store.store import Held, Store, read_lock
from .folders import file_hashes


def lock(store: Store) -> list[Outcome]:
    """All or nothing: a lock that left a plugin out would not reproduce the notebook."""
    outcomes, active, dropped = [], {}, set()
    for id, held in store.held.items():
        if not held.enabled and _was_disabled_here(store, held):
            dropped.add(id)
        elif not held.enabled:
            if held.project:
                message = f"It is off for you. `uninstall {id} --project` unpins it."
                outcomes.append(Outcome(id, "unchanged", held.pin.commit, message))
        elif owner := _other_owner(store, held):
            message = f"It is a folder of the project {owner}, so colleagues will not have it here."
            outcomes.append(Outcome(id, "left out", message=message))
        elif held.twins and not held.project:  # the administrator's, which the lock has already
            outcomes.append(Outcome(held.twins[0], "unchanged"))
        else:
            active[id] = held
    wanted = entries_for(store, {id: live_pin(store, held) for id, held in active.items()})
    # Only what is named is touched, so what another process has locked meanwhile is kept.
    with store.edit_lock() as plugins:
        for id in dropped & plugins.keys():
            outcomes.append(Outcome(id, "removed", plugins.pop(id).pin.commit))
        for id, held in active.items():
            new = replace(wanted[id], disabled=tuple(sorted(held.disabled | held.kept)))
            old, plugins[id] = plugins.get(id), new
            status = "added" if old is None else "unchanged" if old == new else "changed"
            outcomes.append(
                Outcome(id, status, new.pin.commit, moved(old.pin, new.pin) if old else "")
            )
        check_once(store, plugins, active)
    store.remember_project()
    return sorted(outcomes, key=lambda outcome: outcome.id)


def entries_for(store: Store, pins: Mapping[str, Pin], source: str = "") -> dict[str, Locked]:
    """The pins as the lock holds them. `source` offered them, where their ids do not say."""
    entry = partial(_entry, store, source)
    return all_of({id: store.job.attempt(entry, (id, pin)) for id, pin in pins.items()})


def pinned_as(store: Store, id: str, pin: Pin) -> str | None:
    """The id under which the lock has the plugin that this user knows as `id`."""
    source = store.source_named_in(id)
    return next((one for one, entry in store.pinned.items() if is_pin_of(entry, pin, source)), None)


def check_once(store: Store, plugins: Mapping[str, Locked], written: Collection[str]) -> None:
    """Two refs of one repository, or two names across a rename, would load the plugin twice."""
    by_name: dict[str, list[str]] = {}
    for id, entry in plugins.items():
        offers = offers_of(
            store, source_of(store, Held(id, entry.pin, project=id in store.pinned)) or ""
        )
        name = offers.renamed(entry.pin.name) or entry.pin.name
        for other in by_name.setdefault(name, []):
            is_same = same_place(entry.pin, plugins[other].pin) or same_listing(
                entry, plugins[other]
            )
            if is_same and (id in written or other in written):
                raise DshError(
                    f"{other} and {id} are one plugin, which a lock holds once.",
                    "Uninstall one, with --project if dsh.lock has it. "
                    "`update --project` moves a pin to a new name.",
                )
        by_name[name].append(id)


def moved(old: Pin, new: Pin) -> str:
    """Says so if the new pin is fetched from elsewhere."""
    if not same_place(old, new):
        return f"It now comes from {new.address}."
    if old.kind == "git" and old.ref != new.ref:
        return f"It now follows {new.ref or 'the default branch'}."
    return ""


def _entry(store: Store, source: str, item: tuple[str, Pin]) -> Locked:
    id, pin = item
    check_portable(pin, store.project)
    if pin.kind == "folder":
        inside = Path(pin.url, pin.folder).relative_to(store.project)
        pin = replace(pin, url=str(store.project), folder="/".join(inside.parts))
        files = file_hashes(store, read_pin(store, pin))
        return Locked(replace(pin, hash=combined(files)), files=files)
    if (known := store.pinned.get(id)) and known.pin == pin:
        return known
    pin = pin if pin.hash else seal(store, id, pin)
    if not pin.hash:
        raise incomplete(gaps(store, pin))
    offering = store.state.sources.get(source) or store.source_named_in(id)
    return Locked(pin, source=_listing_url(store, pin, offering))


def _listing_url(store: Store, pin: Pin, source: Source | None) -> str:
    if source is None or source.kind != "git":
        return ""
    if any(same_repository(url, pin.url) for url in (source.url, source.former) if url):
        return ""
    try:
        check_portable(source_pin(source), store.project)
    except DshError:  # the pin restores without it
        return ""
    return source.url


def _was_disabled_here(store: Store, held: Held) -> bool:
    """Switches hold in every project, and one project's must not cost another its pin."""
    return any(store.state.choice(id).disabled_in == str(store.project) for id in held.ids)


def _other_owner(store: Store, held: Held) -> Path | None:
    """The project whose lock pins this live folder, if that is not the present one."""
    root = Path(held.pin.url, held.pin.folder)
    if held.pin.kind == "folder" and not root.is_relative_to(store.project):
        with suppress(DshError):  # the plugin is then refused as a folder outside the project
            owner = find_project(root)
            if any(same_place(entry.pin, held.pin) for entry in read_lock(owner).values()):
                return owner
    return None
