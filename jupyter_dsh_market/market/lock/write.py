"""Writes a project's lock. It holds each plugin once, and only what a colleague could restore."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...config import find_project
from ...errors import DshError
from ..catalog.cards import active_components
from ..catalog.index import offers_of, source_of
from ..catalog.pinned_plugin import live_pin, make_pin, read_pin
from ..catalog.prepared import download_bundles
from ..fetch.checkouts import is_present, missing_submodules, source_pin
from ..fetch.submodules import incomplete_error
from ..results import Outcome
from ..store.content_hash import combined_hash
from ..store.jobs import raise_failures
from ..store.lockfile import LockEntry, check_portable
from ..store.records import Pin, Source
from ..store.same_plugin import is_pin_of, same_listing, same_place, same_repository
from ..store.store import InstalledPlugin, Store, read_lock
from .folders import file_hashes


def lock(store: Store) -> list[Outcome]:
    """Lock every active plugin or none, as a partial lock would not reproduce the notebook."""
    outcomes, active, dropped = [], {}, set()
    for id, installed in store.installed.items():
        if not installed.enabled and _was_disabled_here(store, installed):
            dropped.add(id)
        elif not installed.enabled:
            if installed.project:
                message = f"It is off for you. `uninstall {id} --project` unpins it."
                outcomes.append(Outcome(id, "unchanged", installed.pin.commit, message))
        elif owner := _other_owner(store, installed):
            message = f"It is a folder of the project {owner}, so colleagues will not have it here."
            outcomes.append(Outcome(id, "left out", message=message))
        elif (
            installed.other_ids and not installed.project
        ):  # the lock already has this managed plugin
            outcomes.append(Outcome(installed.other_ids[0], "unchanged"))
        else:
            active[id] = installed
    wanted = entries_for(
        store, {id: live_pin(store, installed) for id, installed in active.items()}
    )
    # Only what is named is touched, so what another process has locked meanwhile is kept.
    with store.edit_lock() as plugins:
        for id in dropped & plugins.keys():
            outcomes.append(Outcome(id, "removed", plugins.pop(id).pin.commit))
        for id, installed in active.items():
            disabled = tuple(sorted(installed.disabled | installed.kept_hooks))
            new = replace(wanted[id], disabled=disabled, only=tuple(sorted(installed.only)))
            old, plugins[id] = plugins.get(id), new
            status = "added" if old is None else "unchanged" if old == new else "changed"
            outcomes.append(
                Outcome(id, status, new.pin.commit, describe_move(old.pin, new.pin) if old else "")
            )
        check_no_duplicates(store, plugins, active)
    store.remember_project()
    return sorted(outcomes, key=lambda outcome: outcome.id)


def entries_for(store: Store, pins: Mapping[str, Pin], source: str = "") -> dict[str, LockEntry]:
    """Return the lock entries for these pins. `source` overrides the source in their ids."""

    def entry(item: tuple[str, Pin]) -> LockEntry:
        return _with_bundles(store, item[0], _entry(store, source, item))

    return raise_failures({id: store.job.attempt(entry, (id, pin)) for id, pin in pins.items()})


def pinned_as(store: Store, id: str, pin: Pin) -> str | None:
    """Return the id under which the lock has the plugin that this user knows as `id`."""
    source = store.source_named_in(id)
    return next((one for one, entry in store.pinned.items() if is_pin_of(entry, pin, source)), None)


def check_no_duplicates(
    store: Store, plugins: Mapping[str, LockEntry], written: Collection[str]
) -> None:
    """Refuse a lock that would load one plugin twice, from two refs or under two names."""
    by_name: dict[str, list[str]] = {}
    for id, entry in plugins.items():
        offers = offers_of(
            store,
            source_of(store, InstalledPlugin(id, entry.pin, project=id in store.pinned)) or "",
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


def describe_move(old: Pin, new: Pin) -> str:
    """Return a sentence if the new pin is fetched from elsewhere, and otherwise empty text."""
    if not same_place(old, new):
        return f"It now comes from {new.address}."
    if old.kind == "git" and old.ref != new.ref:
        return f"It now follows {new.ref or 'the default branch'}."
    return ""


def _entry(store: Store, source: str, item: tuple[str, Pin]) -> LockEntry:
    id, pin = item
    check_portable(pin, store.project)
    if pin.kind == "folder":
        inside = Path(pin.url, pin.folder).relative_to(store.project)
        pin = replace(pin, url=str(store.project), folder="/".join(inside.parts))
        files = file_hashes(store, read_pin(store, pin))
        return LockEntry(replace(pin, hash=combined_hash(files)), files=files)
    if (known := store.pinned.get(id)) and known.pin == pin:
        return known
    pin = pin if pin.hash else make_pin(store, id, pin)
    if not pin.hash:
        raise incomplete_error(missing_submodules(store, pin))
    offering = store.state.sources.get(source) or store.source_named_in(id)
    return LockEntry(pin, source=_listing_url(store, pin, offering))


def _with_bundles(store: Store, id: str, entry: LockEntry) -> LockEntry:
    """A commit does not pin what a URL in it gives, so that is hashed too."""
    if entry.pin.kind != "folder" and not is_present(store, entry.pin):
        return entry
    content = read_pin(store, entry.pin)
    installed = store.installed.get(id) or InstalledPlugin(id, entry.pin)
    found = download_bundles(store, content, active_components(content.components, installed))
    return replace(entry, bundles=entry.bundles | found)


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


def _was_disabled_here(store: Store, installed: InstalledPlugin) -> bool:
    """Return whether it was disabled in this project. Other projects keep their pins of it."""
    return any(store.state.choice(id).disabled_in == str(store.project) for id in installed.ids)


def _other_owner(store: Store, installed: InstalledPlugin) -> Path | None:
    """Return the other project whose lock pins this live folder, if there is one."""
    root = Path(installed.pin.url, installed.pin.folder)
    if installed.pin.kind == "folder" and not root.is_relative_to(store.project):
        with suppress(DshError):  # the plugin is then refused as a folder outside the project
            owner = find_project(root)
            if any(same_place(entry.pin, installed.pin) for entry in read_lock(owner).values()):
                return owner
    return None
