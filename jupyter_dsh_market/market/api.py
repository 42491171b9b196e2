"""The market's one door, for the magics, the terminal, the server and Python.

Nothing is kept here that another process could make stale: every call looks at the store.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from os.path import isfile
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Literal

from ..config import config_paths, find_project, load_config, typed_path
from ..formats.records import Diagnostic
from . import trust_requests
from .arguments import optional_text, text, texts
from .catalog import details, listing, sources
from .installs import gc, importing, install, options, switches, update
from .loadout.build import build_loadout, lease_loadout
from .loadout.from_plugins import active_origins
from .loadout.loadout import Loadout, Origin
from .lock import sync, write
from .results import (
    Freed,
    OptionForm,
    Outcome,
    Page,
    PluginDetail,
    PluginView,
    Problem,
    SourceView,
    TrustRequest,
    Update,
)
from .seeding import seed
from .store.jobs import Job, Progress
from .store.policy import Policy
from .store.store import Store
from .store.urls import is_location

if TYPE_CHECKING:
    from traitlets.config import Config

    from .settings import MarketSettings


class Market:
    """Sources and plugins, as seen from `folder` (by default, wherever the process now is).

    Long operations call `progress(label, fraction)`, from any thread, and stop with a
    `CancelledError` once `cancel` is set.
    """

    def __init__(self, folder: Path | str | None = None, config: Config | None = None) -> None:
        self._folder = None if folder is None else typed_path(folder)
        self._given = config

    @cached_property
    def config(self) -> Config:
        return load_config() if self._given is None else self._given

    @cached_property
    def settings(self) -> MarketSettings:
        from .settings import MarketSettings  # defers traitlets

        return MarketSettings(config=self.config)

    @property
    def project(self) -> Path:
        return find_project(self._folder)

    def revision(self) -> str:
        """Changes whenever any process changes the store or this project's lock."""
        return self._unseeded().revision()

    def state_files(self) -> tuple[Path, ...]:
        """The files that say what is installed, enabled, configured and trusted."""
        return self._unseeded().state_files()

    def seed(self, *, progress: Progress | None = None, cancel: Event | None = None) -> None:
        """Bring the administrator's sources and plugins up to date, as a server does on start."""
        seed(self._unseeded(progress, cancel), refresh=True)

    def sources(self) -> list[SourceView]:
        return listing.source_views(self._store())

    def faults(self, readable: Collection[str] = ()) -> list[Problem]:
        """What is wrong with the seeds, the lock, and the sources not known to be `readable`."""
        store = self._store()
        return listing.faults(store, seed(store), readable)

    def add_source(
        self,
        src: str | Path,
        ref: str = "",
        *,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> SourceView:
        """Add a git URL, `owner/repo` or folder. Adding one again changes nothing."""
        store = self._editor(progress, cancel)
        return listing.source_view(store, *sources.add(store, text(src), ref))

    def refresh(
        self, *ids: str, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[SourceView]:
        """Bring these sources, or all, up to date. One that fails has an `error`."""
        store = self._editor(progress, cancel)
        return listing.source_views(store, sources.refresh(store, texts(ids)))

    def edit_source(
        self,
        id: str,
        *,
        url: str | None = None,
        ref: str | None = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> SourceView:
        """Point a source elsewhere. Its id and its installs stay as they are."""
        store = self._editor(progress, cancel)
        return listing.source_view(store, id, sources.edit(store, text(id), url, ref))

    def remove_source(self, id: str) -> list[str]:
        """Remove a source and uninstall its plugins, whose ids are returned."""
        return sources.remove(self._editor(), text(id))

    def plugins(self, *, installed: bool = False, source: str = "") -> list[PluginView]:
        return listing.plugin_views(self._store(), only_installed=installed, source=text(source))

    def installed(self) -> list[str]:
        """The ids of what is installed here, without reading any plugin."""
        return list(self._store().held)

    def search(self, words: str, limit: int = 20) -> list[PluginView]:
        """The plugins that match best, by their own text or by their components'."""
        return listing.search(self._store(), text(words), limit)

    def browse(
        self,
        query: str = "",
        *,
        tab: Literal["all", "installed", "updates"] = "all",
        source: str = "",
        component: str = "",
        category: str = "",
        offset: int = 0,
        limit: int = 50,
    ) -> Page:
        """One page of plugins. `component` is a key of `PluginView.components`."""
        filters = listing.Filters(tab, source, component, category)
        return listing.browse(self._store(), query, filters, offset, limit)

    def info(
        self, plugin: str, *, progress: Progress | None = None, cancel: Event | None = None
    ) -> PluginDetail:
        """A plugin with each of its components. A remote entry is fetched for it."""
        store = self._store(progress, cancel)
        return details.detail(store, _plugin_name(store, text(plugin)))

    def preview(self, plugin: str, key: str) -> str:
        """A component's Markdown body or, for a hook or a server, what it runs."""
        store = self._store()
        return details.preview(store, _plugin_name(store, text(plugin)), text(key))

    def install(
        self,
        *names: str,
        trust: bool = False,
        project: bool = False,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> list[PluginView]:
        """Install all of these and what they depend on, or none. `trust` covers the named only."""
        store = self._editor(progress, cancel)
        return listing.held_views(store, install.install(store, texts(names), trust, project))

    def uninstall(self, *names: str, project: bool = False) -> list[str]:
        """Uninstall for this user or, with `project`, take out of `dsh.lock`. Gives the ids."""
        return install.uninstall(self._editor(), texts(names), project)

    def enable(self, *names: str) -> list[PluginView]:
        """Switch on plugins, or components given as `plugin:name` or `plugin:kind/name`."""
        store = self._editor()
        return listing.held_views(store, switches.switch(store, texts(names), True))

    def disable(self, *names: str) -> list[PluginView]:
        store = self._editor()
        return listing.held_views(store, switches.switch(store, texts(names), False))

    def option_form(self, plugin: str) -> OptionForm:
        return options.form(self._store(), text(plugin))

    def configure(self, plugin: str, values: Mapping[str, Any]) -> OptionForm:
        """Set an installed plugin's options. Others keep their values, and None clears one."""
        options.configure(self._store(), text(plugin), values)
        return self.option_form(plugin)

    def trust_request(self, plugin: str | None = None) -> TrustRequest:
        """What trusting an installed plugin, or this project's own files, would allow."""
        return trust_requests.ask(self, self._store(), optional_text(plugin))[0]

    def trust_requests(self, plugins: Iterable[str]) -> list[TrustRequest]:
        store = self._store()
        return [trust_requests.for_plugin(store, plugin)[0] for plugin in texts(plugins)]

    def trust(self, plugin: str | None = None, digest: str = "") -> TrustRequest:
        store = self._store()
        return trust_requests.grant(
            store, trust_requests.ask(self, store, optional_text(plugin)), digest
        )

    def untrust(self, plugin: str | None = None) -> str:
        """Withdraw trust from every version of a plugin, or from this project. Gives the id."""
        return trust_requests.withdraw(self, self._store(), optional_text(plugin))

    def is_trusted(self, key: str, digest: str) -> bool:
        """Whether the user trusted this content of something that is not a plugin."""
        return self._unseeded().state.trusts(key, digest)

    def grant_trust(self, key: str, digest: str) -> None:
        with self._store().edit() as state:
            state.grant(key, digest)

    def withdraw_trust(self, key: str) -> bool:
        """Undo `grant_trust`. Gives whether there was any."""
        with self._store().edit() as state:
            return state.trust.pop(key, None) is not None

    def update(
        self,
        *names: str,
        dry_run: bool = False,
        trust: bool | Callable[[Update], bool] = False,
        project: bool = False,
        refresh: bool = True,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> list[Update]:
        """Move these plugins, or all, to what their sources now offer.

        A trusted plugin moves only if `trust` is true, or is a function that approves its update.
        """
        store = self._editor(progress, cancel)
        plans = update.plan(store, texts(names), project, refresh)
        if dry_run:
            return [plan.view for plan in plans]
        approve = trust if callable(trust) else lambda _: bool(trust)
        return [update.apply(store, plan, approve, project) for plan in plans]

    def rollback(
        self, plugin: str, *, progress: Progress | None = None, cancel: Event | None = None
    ) -> PluginView:
        """Return a plugin to the pin that it had before its last update."""
        store = self._editor(progress, cancel)
        return listing.held_views(store, [update.rollback(store, text(plugin))])[0]

    def gc(self) -> Freed:
        """Delete the checkouts and caches that nothing refers to."""
        return gc.collect(self._editor())

    def lock(self) -> list[Outcome]:
        """Write every active plugin to the project's `dsh.lock`."""
        return write.lock(self._store())

    def sync(
        self, *, trust: bool = False, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[Outcome]:
        """Fetch and check what `dsh.lock` pins. Restores all that it can before it raises."""
        return sync.sync(self._store(progress, cancel), trust)

    def import_from(
        self, tool: str, *, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[Outcome]:
        """Bring over the sources and installs of `claude` or `dsh`. Trust is not brought."""
        return importing.bring(self._editor(progress, cancel), tool)

    def origins(self) -> list[Origin]:
        """The enabled plugins that can be loaded, without their disabled components."""
        return self.survey()[0]

    def survey(self) -> tuple[list[Origin], list[Diagnostic]]:
        """`origins()`, and what the user should be told about those that are missing from it."""
        store = self._store()
        origins, diagnostics = active_origins(store)
        return origins, [*seed(store), *diagnostics]

    def loadout(self) -> Loadout:
        return build_loadout(self, *self.survey())

    def leased_loadout(self) -> AbstractContextManager[Loadout]:
        """The loadout, whose files no `gc` deletes until the block ends."""
        return lease_loadout(self._unseeded(), self.loadout)

    def _policy(self) -> Policy:
        is_loaded = self._given is not None or "config" in vars(self)
        return self.settings if is_loaded or any(map(isfile, self._config_paths)) else Policy()

    @cached_property
    def _config_paths(self) -> list[str]:
        return config_paths()

    def _unseeded(self, progress: Progress | None = None, cancel: Event | None = None) -> Store:
        return Store(self._policy(), self._folder, Job(progress, cancel))

    def _store(self, progress: Progress | None = None, cancel: Event | None = None) -> Store:
        store = self._unseeded(progress, cancel)
        seed(store)
        return store

    def _editor(self, progress: Progress | None = None, cancel: Event | None = None) -> Store:
        self._policy().check_writable()
        return self._store(progress, cancel)


def _plugin_name(store: Store, plugin: str) -> str:
    """If `plugin` is a URL or a folder, add it as a source and return the id of its one plugin."""
    if not is_location(plugin):
        return plugin
    store.settings.check_writable()
    return install.choose(store, plugin)[0]
