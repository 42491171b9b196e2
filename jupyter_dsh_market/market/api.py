"""`Market`, the entry point that the magics, the terminal, the server and Python programs share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from threading import Event
from typing import Any, Literal

from . import trust_requests
from .arguments import optional_text, text, texts
from .base import MarketBase
from .catalog import details, listing, sources
from .catalog.directory import Marketplace, find_marketplaces
from .catalog.skills import SkillView, search_skills
from .installs import gc, importing, install, options, switches, update
from .installs.prepare import prepare_to_run
from .installs.resolve import choose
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
from .store.jobs import Progress
from .store.store import Store
from .store.urls import is_location


class Market(MarketBase):
    """Finds, installs, trusts and locks plugins.

    Every call reads the store, so it sees what other kernels and terminals have changed. A plugin
    is given as `name`, or as `name@source` where the name is ambiguous. Slow methods call
    `progress(label, fraction)` from any thread, and raise `CancelledError` once the `cancel` event
    is set.

    Args:
        folder: A folder of the project. The default is the working folder at each call.
        config: Settings to use in place of the `jupyter_dsh_config` files.

    Raises:
        DshError: Any method failed. Its `cause` says why, and its `remedy` says what to do. It is a
            `NotFoundError` for an unknown name, and a `ForbiddenError` for something that the
            administrator's settings do not allow.

    Example:
        >>> market = Market()
        >>> [plugin.id for plugin in market.install("dataframes")]
        ['dataframes@starter']
        >>> [(outcome.id, outcome.status) for outcome in market.lock()]
        [('dataframes@starter', 'added')]
    """

    def sources(self) -> list[SourceView]:
        """Return every source, with how many plugins it offers and how many are installed."""
        return listing.source_views(self._store())

    def faults(self, readable: Collection[str] = ()) -> list[Problem]:
        """Return the problems with the administrator's plugins, the lock and the sources.

        Sources whose ids are in `readable` are not checked.
        """
        store = self._store()
        return listing.faults(store, seed(store), readable)

    def directory(self, words: str = "") -> list[Marketplace]:
        """Return the well-known marketplaces that match `words` and can still be added.

        With no words, it returns all that can be added. Nothing is fetched.
        """
        return find_marketplaces(self._store(), text(words))

    def add_source(
        self,
        src: str | Path,
        ref: str = "",
        *,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> SourceView:
        """Add a source and return it. Adding one again changes nothing.

        Args:
            src: A git URL, a GitHub `owner/repo`, or a folder, which is read live.
            ref: A branch, a tag or a full commit. The default is the default branch.

        Raises:
            DshError: The source cannot be fetched, or it offers no plugin.
        """
        store = self._writable_store(progress, cancel)
        return listing.source_view(store, *sources.add(store, text(src), ref))

    def refresh(
        self, *ids: str, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[SourceView]:
        """Fetch these sources again, or all of them, and return them. Installs do not change.

        A source that cannot be fetched is returned with an `error`, and nothing is raised.
        """
        store = self._writable_store(progress, cancel)
        results = sources.refresh(store, texts(ids))
        update.check_remote_entries(store, results)
        return listing.source_views(store, results)

    def edit_source(
        self,
        id: str,
        *,
        url: str | None = None,
        ref: str | None = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> SourceView:
        """Give a source another URL or ref, and return it. Its id and installs do not change."""
        store = self._writable_store(progress, cancel)
        return listing.source_view(store, id, sources.edit(store, text(id), url, ref))

    def remove_source(self, id: str) -> list[str]:
        """Remove a source and uninstall its plugins. Return the ids of those plugins."""
        return sources.remove(self._writable_store(), text(id))

    def plugins(self, *, installed: bool = False, source: str = "") -> list[PluginView]:
        """Return every plugin, or only those that are `installed` or come from one `source`."""
        return listing.plugin_views(self._store(), only_installed=installed, source=text(source))

    def installed(self) -> list[str]:
        """Return the ids of the plugins that are installed or locked, without reading them."""
        return list(self._store().installed)

    def search(self, words: str, limit: int = 20) -> list[PluginView]:
        """Return up to `limit` plugins, best first, whose text or components match `words`."""
        return listing.search(self._store(), text(words), limit)

    def search_skills(self, words: str, limit: int = 10, *, prefix: bool = True) -> list[SkillView]:
        """Return up to `limit` skills, best first. With `prefix`, `words` may be half typed."""
        return search_skills(self._store(), text(words), limit, prefix)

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
        """Return `limit` plugins from `offset` on, among those that pass every filter.

        `component` is a kind that they must have, such as `"skills"` or `"mcp_servers"`.
        """
        filters = listing.Filters(tab, source, component, category)
        return listing.browse(self._store(), query, filters, offset, limit)

    def info(
        self, plugin: str, *, progress: Progress | None = None, cancel: Event | None = None
    ) -> PluginDetail:
        """Return a plugin with each of its components, fetching it if it is a remote entry."""
        store = self._store(progress, cancel)
        return details.detail(store, _plugin_name(store, text(plugin)))

    def preview(self, plugin: str, key: str) -> str:
        """Return a component's Markdown or, for a hook or a server, what it runs.

        `key` is the component's name, or `kind/name`.
        """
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
        """Install all of these plugins and their dependencies, or none. Return them all.

        Args:
            names: Each is a plugin's name, `plugin:skill` for that skill alone, or a URL or folder
                that holds one plugin.
            trust: Let their hooks and servers run. This does not cover dependencies.
            project: Pin them in the project's `dsh.lock` instead of installing them for the user.

        Raises:
            DshError: A plugin cannot be found, fetched or read, or a dependency is not met.
        """
        store = self._writable_store(progress, cancel)
        ids = install.install(store, texts(names), trust, project)
        prepare_to_run(store, ids)
        return listing.installed_views(store, ids)

    def uninstall(self, *names: str, project: bool = False) -> list[str]:
        """Uninstall plugins or, with `project`, remove them from `dsh.lock`. Return their ids.

        Raises:
            DshError: Another plugin depends on one of them.
        """
        return install.uninstall(self._writable_store(), texts(names), project)

    def enable(self, *names: str) -> list[PluginView]:
        """Turn on plugins, or components given as `plugin:name`. Return the plugins."""
        store = self._writable_store()
        return listing.installed_views(store, switches.switch(store, texts(names), True))

    def disable(self, *names: str) -> list[PluginView]:
        """Turn off plugins, or components given as `plugin:name`. Return the plugins."""
        store = self._writable_store()
        return listing.installed_views(store, switches.switch(store, texts(names), False))

    def option_form(self, plugin: str) -> OptionForm:
        """Return an installed plugin's options, with the values that are not sensitive."""
        return options.form(self._store(), text(plugin))

    def configure(self, plugin: str, values: Mapping[str, Any]) -> OptionForm:
        """Set some of an installed plugin's options, and return its form. None clears a value.

        Raises:
            DshError: An option is unknown, or its value has the wrong type. Nothing is saved.
        """
        options.configure(self._store(), text(plugin), values)
        return self.option_form(plugin)

    def trust_request(self, plugin: str | None = None) -> TrustRequest:
        """Return what trusting a plugin would allow. With no plugin, it is about the project."""
        return trust_requests.request_for(self, self._store(), optional_text(plugin))[0]

    def trust_requests(self, plugins: Iterable[str]) -> list[TrustRequest]:
        """Return the `trust_request` of each of these plugins."""
        store = self._store()
        return [trust_requests.for_plugin(store, plugin)[0] for plugin in texts(plugins)]

    def trust(self, plugin: str | None = None, digest: str = "") -> TrustRequest:
        """Let a plugin's hooks and servers run or, with no plugin, the project's own.

        Args:
            plugin: An installed plugin.
            digest: The `digest` of the request that the user reviewed.

        Returns:
            The request that was granted.

        Raises:
            DshError: `digest` is given, and the content has changed since that request.

        Example:
            >>> request = market.trust_request("sqlite")
            >>> print(*request.lines)
            >>> market.trust("sqlite", request.digest)
        """
        store = self._store()
        pending = trust_requests.request_for(self, store, optional_text(plugin))
        granted = trust_requests.grant(store, pending, digest)
        prepare_to_run(store, [granted.id])
        return granted

    def untrust(self, plugin: str | None = None) -> str:
        """Withdraw trust from every version of a plugin, or from the project. Return the id."""
        return trust_requests.withdraw(self, self._store(), optional_text(plugin))

    def update(
        self,
        *names: str,
        dry_run: bool = False,
        trust: bool | Callable[[Update], bool] = False,
        project: bool = False,
        refresh: bool = True,
        digest: str = "",
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> list[Update]:
        """Move these plugins, or all of them, to what their sources now offer.

        Args:
            names: The plugins to update.
            dry_run: Report what would change, and move nothing.
            trust: Whether to trust the new content of a trusted plugin, or a function that decides
                for each update. Without trust, such a plugin stays at its pin.
            project: Move the pins in `dsh.lock` instead of the user's own.
            refresh: Fetch the sources first.
            digest: The `digest` of the update that the user reviewed. Any other update is held.

        Returns:
            One `Update` for each plugin. A plugin that fails has the status `failed`, and the
                others still move.
        """
        store = self._writable_store(progress, cancel)
        plans = update.plan(store, texts(names), project, refresh)
        if dry_run:
            return [plan.view for plan in plans]
        approve = trust if callable(trust) else lambda _: bool(trust)
        updates = [update.apply(store, plan, approve, project, digest) for plan in plans]
        prepare_to_run(store, (one.new_id or one.id for one in updates if one.status == "updated"))
        return updates

    def rollback(
        self,
        plugin: str,
        *,
        project: bool = False,
        progress: Progress | None = None,
        cancel: Event | None = None,
    ) -> PluginView:
        """Move a plugin back to the pin that it had before its last update, and return it.

        With `project`, this undoes the user's last update of its pin in `dsh.lock`.

        Raises:
            DshError: It has never been updated.
        """
        store = self._writable_store(progress, cancel)
        move_back = update.rollback_locked if project else update.rollback
        ids = [move_back(store, text(plugin))]
        prepare_to_run(store, ids)
        return listing.installed_views(store, ids)[0]

    def gc(self) -> Freed:
        """Delete the checkouts and caches that nothing uses. Return how much was freed."""
        return gc.collect_garbage(self._writable_store())

    def lock(self) -> list[Outcome]:
        """Write every active plugin to the project's `dsh.lock`. Return what changed for each.

        Raises:
            DshError: A colleague could not restore one of them. Nothing is written.
        """
        return write.lock(self._store())

    def sync(
        self, *, trust: bool = False, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[Outcome]:
        """Fetch and check what `dsh.lock` pins and, with `trust`, trust it. Return each outcome.

        Raises:
            DshError: The lock is not valid, or some pins could not be restored. All others are.
        """
        store = self._store(progress, cancel)
        outcomes = sync.sync(store, trust)
        prepare_to_run(store, (one.id for one in outcomes))
        return outcomes

    def import_from(
        self, tool: str, *, progress: Progress | None = None, cancel: Event | None = None
    ) -> list[Outcome]:
        """Copy the sources and installs of `"claude"` or `"dsh"`. Return the outcome of each.

        Trust is not copied.
        """
        return importing.import_from(self._writable_store(progress, cancel), tool)


def _plugin_name(store: Store, plugin: str) -> str:
    """If `plugin` is a URL or a folder, add it as a source and return the id of its one plugin."""
    if not is_location(plugin):
        return plugin
    store.policy.check_writable()
    return choose(store, plugin)[0]
