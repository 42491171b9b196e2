"""One operation's view of the store and of the project's lock file."""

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
from ...system.cache import cache_in
from ...system.files import JsonFile, project_file, read_file
from ...system.hashing import hash_values
from .jobs import Job
from .lockfile import LOCK_NAME, Locked, dump_lock, parse_lock
from .policy import Policy
from .records import Offers, Pin, Source
from .same_plugin import is_pin_of
from .state import State

_log = logging.getLogger(__name__)

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Held:
    """A plugin as it is installed here: at the project's pin, else at the user's."""

    id: str
    pin: Pin
    enabled: bool = True
    disabled: frozenset[str] = frozenset()
    project: bool = False
    kept: frozenset[str] = frozenset()
    """Hooks that the lock switches off, and that stay on because the user relies on them."""
    twins: tuple[str, ...] = ()
    """The other ids that the same plugin has, among the user's installs or in the lock."""

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.twins


class Store:
    def __init__(self, settings: Policy, folder: Path | None, job: Job | None = None) -> None:
        self.settings = settings
        self.folder = folder
        self.job = job or Job()
        self.root = store_root()
        self.cache = cache_in(self.root)
        self.checkouts = self.root / "checkouts"
        self.secrets = JsonFile(self.root / "secrets.json", private=True)
        self.offers: dict[str, Offers] = {}
        """Kept for the operation, so that a live folder is looked over once."""
        self.unreachable: dict[tuple[str, str], DshError] = {}
        """By checkout and ref, so that the plugins of one dead server wait for it once."""
        self._state_path = self.root / "state.json"

    def fork(self) -> Store:
        """The same view, for another thread to edit through."""
        return Store(self.settings, self.folder, self.job)

    @cached_property
    def project(self) -> Path:
        return find_project(self.folder)

    @cached_property
    def state(self) -> State:
        """Shared with other threads: change it only through `edit`."""
        return _read_state(self._state_path, stamp(self._state_path))

    @cached_property
    def lock(self) -> Mapping[str, Locked] | DshError:
        """A lock file that does not parse is a fault of that project, and stops nothing else."""
        try:
            return read_lock(self.project)
        except DshError as error:
            return error

    @property
    def pinned(self) -> Mapping[str, Locked]:
        return {} if isinstance(self.lock, DshError) else self.lock

    @cached_property
    def held(self) -> dict[str, Held]:
        found = {id: self.own(id) for id in self.state.installs}
        for id, entry in self.pinned.items():
            twins = tuple(
                own
                for own, pin in self.state.installs.items()
                if pin.name == entry.pin.name
                and own not in self.pinned
                and is_pin_of(entry, pin, self.source_named_in(own))
            )
            # No file in a project may replace what the administrator installed.
            managed = [
                one for one in (id, *twins) if one in found and self.settings.manages_plugin(one)
            ]
            if not managed:
                for twin in twins:
                    found.pop(twin, None)
                found[id] = self._hold(id, entry, True, twins)
            elif (own := found[managed[0]]).id != id:
                found[own.id] = replace(own, twins=(*own.twins, id))
        return found

    @cached_property
    def aliases(self) -> dict[str, str]:
        """For each of the held plugins' twins, the id under which it is held."""
        return {twin: id for id, held in self.held.items() for twin in held.twins}

    def own(self, id: str) -> Held:
        """The user's install, as it is held outside any project."""
        return self._hold(id, Locked(self.state.installs[id]), False)

    def state_files(self) -> tuple[Path, ...]:
        return self._state_path, self.secrets.path, self.project / LOCK_NAME

    def revision(self) -> str:
        return hash_values([repr(stamp(path)) for path in self.state_files()], self.fetched())[:16]

    def fetched(self) -> list[str]:
        try:
            return sorted(os.listdir(self.checkouts))  # noqa: PTH208
        except OSError:
            return []

    def projects(self) -> set[Path]:
        """This project, and the others that this user has locked or synced."""
        return {self.project, *map(Path, self.state.projects)}

    def remember_project(self) -> None:
        if str(self.project) not in self.state.projects:
            try:
                with self.edit() as state:
                    state.remember(self.project)
            except DshError as error:  # `gc` cannot delete from a read-only store either
                _log.warning("The project was not recorded in the store. %s", error.cause)

    def source(self, id: str) -> Source:
        if id not in self.state.sources:
            raise NotFoundError("source", id, self.state.sources, "`source list` shows them.")
        return self.state.sources[id]

    def source_named_in(self, id: str) -> Source | None:
        """Only for an install or an offer. An id in a lock may name another user's source."""
        return self.state.sources.get(id.rpartition("@")[2])

    def find_own(self, name: str, remedy: str) -> str:
        """The id of the user's own install, which the project may pin under another."""
        held, installs = self.find_held(name), self.state.installs
        own = [id for id in (name, *held.ids) if id in installs]
        if not own:
            raise DshError(f"{held.id} is pinned by this project only.", remedy)
        return own[0]

    def find_held(self, name: str) -> Held:
        known = self.held.get(self.aliases.get(name, name))
        return (
            known or self.held[find_id(name, self.held, "installed plugin", "`list --installed`")]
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
    def edit_lock(self) -> Iterator[dict[str, Locked]]:
        path = project_file(self.project, LOCK_NAME)
        with JsonFile(path).edit() as data:
            plugins = _parse(path, lambda data: parse_lock(data, self.project), data)
            yield plugins
            data["plugins"] = dump_lock(plugins)
        self.reload()

    def reload(self) -> None:
        self.offers = {}
        for name in ("state", "lock", "held", "aliases"):
            vars(self).pop(name, None)

    def _hold(self, id: str, entry: Locked, project: bool, twins: tuple[str, ...] = ()) -> Held:
        if self.settings.manages_plugin(id):
            return Held(id, entry.pin, project=project, twins=twins)
        state, ids = self.state, (*twins, id)
        choices = [state.choice(one) for one in ids]
        chosen = {key: on for choice in choices for key, on in choice.components.items()}
        switches = dict.fromkeys(entry.disabled, False) | chosen
        disabled = frozenset(key for key, on in switches.items() if not on)
        kept = frozenset[str]()
        if entry.disabled and any(one in state.installs and one in state.trust for one in ids):
            kept = frozenset(key for key in disabled - set(chosen) if key.startswith("hooks/"))
        enabled = all(choice.enabled for choice in choices)
        return Held(id, entry.pin, enabled, disabled - kept, project, kept, twins)


def find_id(name: str, ids: Iterable[str], kind: str, listing: str) -> str:
    """The one of `ids` that `name` or `name@source` means."""
    known = list(ids)
    found = [id for id in known if name in (id, id.rpartition("@")[0])]
    if len(found) > 1:
        raise DshError(f"Several plugins are named {name!r}.", f"Say which: {', '.join(found)}.")
    if not found:
        names = known if "@" in name else [id.rpartition("@")[0] for id in known]
        raise NotFoundError(kind, name, names, f"{listing} shows what there is.")
    return found[0]


def stamp(path: Path) -> tuple[int, bytes] | None:
    """Identifies a file's version. Opening it, unlike `stat`, makes NFS look at the server."""
    try:
        content = read_file(path)
        return path.stat().st_mtime_ns, content
    except FileNotFoundError:
        return None
    except OSError:
        return 0, b""


def read_lock(project: Path) -> Mapping[str, Locked]:
    return _read_lock(project, stamp(project / LOCK_NAME))


@lru_cache(maxsize=4)
def _read_lock(project: Path, _version: object) -> Mapping[str, Locked]:
    path = project / LOCK_NAME
    return _parse(path, lambda data: parse_lock(data, project), JsonFile(path).read())


@lru_cache(maxsize=2)
def _read_state(path: Path, _version: object) -> State:
    return _parse(path, State.parse, JsonFile(path).read())


def _parse(path: Path, parse: Callable[[Any], Parsed], data: Any) -> Parsed:
    try:
        return parse(data)
    except ValueError as error:
        raise DshError(
            f"{path} is not valid: {error}.",
            "It was left as it is. Mend it, or move it away to start afresh.",
        ) from error
