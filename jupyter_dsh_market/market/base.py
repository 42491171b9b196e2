"""The part of `Market` that opens the store, and tells the agent what is active in a project."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from os.path import isfile
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from ..config import config_paths, find_project, load_config, typed_path
from ..errors import DshError
from ..formats.records import Diagnostic
from .loadout.build import build_loadout, lease_loadout
from .loadout.from_plugins import active_origins
from .loadout.loadout import Loadout, Origin
from .seeding import seed
from .store.jobs import Job, Progress
from .store.lockfile import LockEntry, dump_lock, parse_lock
from .store.policy import Policy
from .store.store import Store

if TYPE_CHECKING:
    from traitlets.config import Config

    from .settings import MarketSettings


class MarketBase:
    """Holds a market's project and settings. `Market` adds the operations that users call."""

    def __init__(self, folder: Path | str | None = None, config: Config | None = None) -> None:
        self._folder = None if folder is None else typed_path(folder)
        self._given = config
        self._carried: dict[str, LockEntry] = {}

    @cached_property
    def config(self) -> Config:
        return load_config() if self._given is None else self._given

    @cached_property
    def settings(self) -> MarketSettings:
        from .settings import MarketSettings  # defers traitlets

        return MarketSettings(config=self.config)

    @property
    def project(self) -> Path:
        """The nearest folder upward that holds `.git` or `dsh.lock`."""
        return find_project(self._folder)

    def revision(self) -> str:
        """Return a value that changes whenever any process changes the store or the lock."""
        return self._unseeded().revision()

    def state_files(self) -> tuple[Path, ...]:
        """Return the files that say what is installed, enabled, configured and trusted."""
        return self._unseeded().state_files()

    def seed(self, *, progress: Progress | None = None, cancel: Event | None = None) -> None:
        """Bring the administrator's sources and plugins up to date, as a server does on start."""
        seed(self._unseeded(progress, cancel), refresh=True)

    def is_trusted(self, key: str, digest: str) -> bool:
        """Return whether the user trusted this hash for `key`, which need not be a plugin."""
        return self._unseeded().state.trusts(key, digest)

    def grant_trust(self, key: str, digest: str) -> None:
        """Record that the user trusts this hash for `key`."""
        with self._store().edit() as state:
            state.grant(key, digest)

    def withdraw_trust(self, key: str) -> bool:
        """Undo `grant_trust`. Return whether any trust was recorded."""
        with self._store().edit() as state:
            return state.trust.pop(key, None) is not None

    def pins(self) -> dict[str, Any]:
        """Return the project's pins by id, as `dsh.lock` has them under `plugins`."""
        store = self._unseeded()
        if isinstance(store.lock, DshError):
            raise store.lock
        return dump_lock(store.pinned)

    def carry(self, pins: Mapping[str, Any]) -> None:
        """Make this object treat `pins` as part of the project's lock. No file changes.

        A packed notebook brings its pins this way. `sync` fetches them, and they are not trusted.
        """
        try:
            self._carried = parse_lock({"plugins": pins}, self.project)
        except ValueError as error:
            raise DshError(f"The pins are not valid: {error}.") from error

    def origins(self) -> list[Origin]:
        """Return the enabled plugins that can be loaded, without their disabled components."""
        return self.survey()[0]

    def survey(self) -> tuple[list[Origin], list[Diagnostic]]:
        """Return `origins()`, and diagnostics about the plugins that did not load in full."""
        store = self._store()
        origins, diagnostics = active_origins(store)
        return origins, [*seed(store), *diagnostics]

    def loadout(self) -> Loadout:
        """Return every component that is active here: the project's, the user's and plugins'."""
        return build_loadout(self, *self.survey())

    def leased_loadout(self) -> AbstractContextManager[Loadout]:
        """Return the loadout in a context manager. `gc` keeps its files until the block ends."""
        return lease_loadout(self._unseeded(), self.loadout)

    def _policy(self) -> Policy:
        is_loaded = self._given is not None or "config" in vars(self)
        return self.settings if is_loaded or any(map(isfile, self._config_paths)) else Policy()

    @cached_property
    def _config_paths(self) -> list[str]:
        return config_paths()

    def _unseeded(self, progress: Progress | None = None, cancel: Event | None = None) -> Store:
        return Store(self._policy(), self._folder, Job(progress, cancel), self._carried)

    def _store(self, progress: Progress | None = None, cancel: Event | None = None) -> Store:
        store = self._unseeded(progress, cancel)
        seed(store)
        return store

    def _writable_store(
        self, progress: Progress | None = None, cancel: Event | None = None
    ) -> Store:
        self._policy().check_writable()
        return self._store(progress, cancel)
