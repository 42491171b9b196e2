"""Gives one operation its view of the store and of the project's lock file."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from ...config import find_project, store_root
from ...errors import DshError, NotFoundError
from ...remedies import advice
from ...system.cache import cache_in
from ...system.files import JsonFile, project_file, read_file
from ...system.hashing import hash_values
from .jobs import Job
from .lockfile import LOCK_NAME, LockEntry, dump_lock, parse_lock
from .policy import Policy
from .records import Offers, Pin, Source
from .same_plugin import is_pin_of
from .state import State

log = logging.getLogger(__name__)

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class InstalledPlugin:
    """A plugin as it is installed here: at the project's pin if there is one, else the user's."""

    id: str
    pin: Pin
    enabled: bool = True
    disabled: frozenset[str] = frozenset()
    project: bool = False
    kept_hooks: frozenset[str] = frozenset()
    """Hooks that the lock turns off, but that stay on because the user trusted them."""
    other_ids: tuple[str, ...] = ()
    """The other ids that the same plugin has, among the user's installs or in the lock."""
    only: frozenset[str] = frozenset()
    """The keys of its single skills. It is empty if the whole plugin is installed."""
    keeps_hooks: bool = False
    """Whether its hooks are on despite `only`, because the user trusted their own whole install."""

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.other_ids

    def is_on(self, key: str) -> bool:
        """Return whether the component `kind/name` is switched on."""
        is_kept = self.keeps_hooks and key.startswith("hooks/")
        return key not in self.disabled and (not self.only or key in self.only or is_kept)


class Store:
    """Reads the state and the lock once for an operation, and saves changes to them atomically."""

    def __init__(
        self,
        policy: Policy,
        folder: Path | None,
        job: Job | None = None,
        carried: Mapping[str, LockEntry] | None = None,
    ) -> None:
        self.carried = carried or {}
        """The pins that a packed notebook brought, which count as part of the project's lock."""
        self.policy = policy
        self.folder = folder
        self.job = job or Job()
        self.root = store_root()
        self.cache = cache_in(self.root)
        self.checkouts = self.root / "checkouts"
        self.prepared = self.root / "prepared"
        self.secrets = JsonFile(self.root / "secrets.json", private=True)
        self.offers: dict[str, Offers] = {}
        """Each source's offers, kept so that an operation scans a live folder only once."""
        self.unreachable: dict[tuple[str, str], DshError] = {}
        """Failed fetches by checkout and ref, so that an operation waits for a dead server once."""
        self._state_path = self.root / "state.json"

    def for_thread(self) -> Store:
        """Return a separate view of the same store, for another thread to edit through."""
        return Store(self.policy, self.folder, self.job, self.carried)

    @cached_property
    def project(self) -> Path:
        return find_project(self.folder)

    @cached_property
    def state(self) -> State:
        """The state as it was last read. Other threads share it, so change it only with `edit`."""
        return _read_state(self._state_path, file_snapshot(self._state_path))

    @cached_property
    def lock(self) -> Mapping[str, LockEntry] | DshError:
        """The project's pins, or the error from an invalid lock, which stops nothing else."""
        try:
            return read_lock(self.project)
        except DshError as error:
            return error

    @property
    def pinned(self) -> Mapping[str, LockEntry]:
        own = {} if isinstance(self.lock, DshError) else self.lock
        return {**own, **self.carried} if self.carried else own

    @property
    def previous_locked(self) -> Mapping[str, Pin]:
        """The pins that this project's lock had before the user last updated them."""
        return self.state.previous_locked.get(str(self.project), {})

    @cached_property
    def installed(self) -> dict[str, InstalledPlugin]:
        """Every plugin that the user installed or the project pins, by id."""
        found = {id: self.own(id) for id in self.state.installs}
        for id, entry in self.pinned.items():
            other_ids = tuple(
                own
                for own, pin in self.state.installs.items()
                if pin.name == entry.pin.name
                and own not in self.pinned
                and is_pin_of(entry, pin, self.source_named_in(own))
            )
            # No file in a project may replace what the administrator installed.
            managed = [
                one for one in (id, *other_ids) if one in found and self.policy.manages_plugin(one)
            ]
            if not managed:
                for other_id in other_ids:
                    found.pop(other_id, None)
                found[id] = self._apply_choices(id, entry, True, other_ids)
            elif (own := found[managed[0]]).id != id:
                found[own.id] = replace(own, other_ids=(*own.other_ids, id))
        return found

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Map each of an installed plugin's other ids to its id in `installed`."""
        return {
            other_id: id
            for id, installed in self.installed.items()
            for other_id in installed.other_ids
        }

    def own(self, id: str) -> InstalledPlugin:
        """Return the user's own install, ignoring the project's lock."""
        return self._apply_choices(id, LockEntry(self.state.installs[id]), False)

    def pins_of(self, installed: InstalledPlugin) -> list[InstalledPlugin]:
        """Return the plugin as it is here, then the user's own installs that the lock overrides."""
        overridden = installed.ids if installed.project else ()
        return [installed, *(self.own(id) for id in overridden if id in self.state.installs)]

    def state_files(self) -> tuple[Path, ...]:
        return self._state_path, self.secrets.path, self.project / LOCK_NAME

    def revision(self) -> str:
        return hash_values(
            [repr(file_snapshot(path)) for path in self.state_files()],
            self.fetched(),
            repr(self.carried),
        )[:16]

    def fetched(self) -> list[str]:
        try:
            return sorted(os.listdir(self.checkouts))  # noqa: PTH208
        except OSError:
            return []

    def projects(self) -> set[Path]:
        """Return this project, and the others that the user has locked or synced."""
        return {self.project, *map(Path, self.state.projects)}

    def remember_project(self) -> None:
        if str(self.project) not in self.state.projects:
            try:
                with self.edit() as state:
                    state.remember(self.project)
            except DshError as error:  # `gc` cannot delete from a read-only store either
                log.warning("The project was not recorded in the store. %s", error.cause)

    def source(self, id: str) -> Source:
        if id not in self.state.sources:
            remedy = advice("`source list` shows them.", view="")
            raise NotFoundError("source", id, self.state.sources, remedy)
        return self.state.sources[id]

    def source_named_in(self, id: str) -> Source | None:
        """Return the source in an install's or offer's id. Do not pass an id from a lock.

        An id in a lock names a source of whoever wrote the lock.
        """
        return self.state.sources.get(id.rpartition("@")[2])

    def find_own(self, name: str, remedy: str) -> str:
        """Return the id of the user's own install, which the project may pin under another id."""
        installed, installs = self.find_installed(name), self.state.installs
        own = [id for id in (name, *installed.ids) if id in installs]
        if not own:
            raise DshError(f"{installed.id} is pinned by this project only.", remedy)
        return own[0]

    def find_installed(self, name: str) -> InstalledPlugin:
        known = self.installed.get(self.aliases.get(name, name))
        return (
            known
            or self.installed[
                find_id(name, self.installed, "installed plugin", "`list --installed`")
            ]
        )

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Yield the state as it is now, under the lock, and save it unless the block raises."""
        before = self.state.sources
        with JsonFile(self._state_path).edit() as data:
            state = _parse(self._state_path, State.parse, data)
            yield state
            self.job.check()
            data.update(state.to_json())
        offers = self.offers
        self.reload()
        if self.state.sources == before:
            self.offers = offers

    @contextmanager
    def edit_lock(self) -> Iterator[dict[str, LockEntry]]:
        path = project_file(self.project, LOCK_NAME)
        with JsonFile(path).edit() as data:
            plugins = _parse(path, lambda data: parse_lock(data, self.project), data)
            yield plugins
            data["plugins"] = dump_lock(plugins)
        self.reload()

    def reload(self) -> None:
        self.offers = {}
        for name in ("state", "lock", "installed", "aliases"):
            vars(self).pop(name, None)

    def _apply_choices(
        self, id: str, entry: LockEntry, project: bool, other_ids: tuple[str, ...] = ()
    ) -> InstalledPlugin:
        if self.policy.manages_plugin(id):
            return InstalledPlugin(id, entry.pin, project=project, other_ids=other_ids)
        state, ids = self.state, (*other_ids, id)
        choices = [state.choice(one) for one in ids]
        chosen = {key: on for choice in choices for key, on in choice.components.items()}
        switches = dict.fromkeys(entry.disabled, False) | chosen
        disabled = frozenset(key for key, on in switches.items() if not on)
        kept = frozenset[str]()
        trusted = [one for one in ids if one in state.installs and one in state.trust]
        if entry.disabled and trusted:
            kept = frozenset(key for key in disabled - set(chosen) if key.startswith("hooks/"))
        enabled = all(choice.enabled for choice in choices)
        plugin = InstalledPlugin(id, entry.pin, enabled, disabled - kept, project, kept, other_ids)
        wholes = {choice.whole for choice in choices}
        if True in wholes or not (entry.only if project else False in wholes):
            return plugin
        keeps_hooks = any(state.choice(one).whole is None for one in trusted)
        only = frozenset(entry.only).union(key for key in chosen if chosen[key] or not project)
        return replace(plugin, only=only, keeps_hooks=keeps_hooks)


def find_id(name: str, ids: Iterable[str], kind: str, listing: str) -> str:
    """Return the one of `ids` that `name` or `name@source` means."""
    known = list(ids)
    found = [id for id in known if name in (id, id.rpartition("@")[0])]
    if len(found) > 1:
        raise DshError(f"Several plugins are named {name!r}.", f"Say which: {', '.join(found)}.")
    if not found:
        names = known if "@" in name else [id.rpartition("@")[0] for id in known]
        raise NotFoundError(kind, name, names, advice(f"{listing} shows what there is.", view=""))
    return found[0]


def file_snapshot(path: Path) -> tuple[int, bytes] | None:
    """Return a file's time and content, to tell later whether it has changed.

    Opening the file makes NFS ask the server, which `stat` alone would not.
    """
    try:
        content = read_file(path)
        return path.stat().st_mtime_ns, content
    except FileNotFoundError:
        return None
    except OSError:
        return 0, b""


def read_lock(project: Path) -> Mapping[str, LockEntry]:
    return _read_lock(project, file_snapshot(project / LOCK_NAME))


@lru_cache(maxsize=4)
def _read_lock(project: Path, _snapshot: object) -> Mapping[str, LockEntry]:
    path = project / LOCK_NAME
    return _parse(path, lambda data: parse_lock(data, project), JsonFile(path).read())


@lru_cache(maxsize=2)
def _read_state(path: Path, _snapshot: object) -> State:
    return _parse(path, State.parse, JsonFile(path).read())


def _parse(path: Path, parse: Callable[[Any], Parsed], data: Any) -> Parsed:
    try:
        return parse(data)
    except ValueError as error:
        raise DshError(
            f"{path} is not valid: {error}.",
            "It was left as it is. Fix it, or move it away to start again.",
        ) from error
