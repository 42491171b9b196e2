"""Reads all plugins of a source, from its marketplace file or by scanning its folders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..limits import PLUGINS
from ..records import Catalog, Components, Diagnostic, Dialect, Plugin, Remote
from ..text.paths import join, normalise, outside
from ..text.source_tree import SourceTree
from ..text.values import slug, table, text
from .entry_sources import read_source
from .layout import COMPONENT_KEYS
from .manifests import manifest_paths
from .plugin import ComponentCache, describe, plugin_in
from .stray_skills import report_stray_skills

MARKETPLACE_PATHS: tuple[tuple[Dialect, str], ...] = (
    ("claude", ".claude-plugin/marketplace.json"),
    ("codex", ".agents/plugins/marketplace.json"),
    ("cursor", ".cursor-plugin/marketplace.json"),
    ("kimi", ".kimi-plugin/marketplace.json"),
    ("universal", "marketplace.json"),
    ("universal", ".plugin/marketplace.json"),
    ("copilot", ".github/plugin/marketplace.json"),
    ("kimi", "plugins/marketplace.json"),
)
_PLUGIN_FOLDERS = ("", "plugins", "external_plugins", "skills")
_BEHAVIOUR_KEYS = (
    *COMPONENT_KEYS,
    *("strict", "userConfig", "variables", "dependencies", "defaultEnabled"),
)
_METADATA_KEYS = ("displayName", "description", "version", "category")


def read_catalog(root: Path, fallback_name: str) -> Catalog:
    """Read the source in `root`. A fault in a plugin becomes a diagnostic of that plugin.

    Raises DshError if the marketplace file cannot be used, or if there are too many plugins.
    """
    tree = SourceTree(str(root))
    fallback_name = slug(fallback_name) or "source"
    for dialect, path in MARKETPLACE_PATHS:
        if tree.kind(path) == "file" and (data := _load(tree, path)) is not None:
            return _Marketplace(tree, dialect, path, data).catalog(fallback_name)
    plugins = _discover(tree, fallback_name)
    report_stray_skills(tree, plugins)
    if len(plugins) == 1 and not plugins[0].path:
        return Catalog(plugins[0].name, plugins[0].description, plugins, {}, tree.diagnostics)
    return Catalog(fallback_name, "", plugins, {}, tree.diagnostics)


def _load(tree: SourceTree, path: str) -> Mapping[str, Any] | None:
    try:
        data = table(tree.json(path))
    except DshError as error:
        raise DshError(f"{path}: {error.cause}", error.remedy) from error
    if isinstance(data.get("plugins"), list):
        _check_count(len(data["plugins"]))
        return data
    if path.startswith("."):
        raise DshError(f"{path} has no list of `plugins`.", "Give it one.")
    return None  # outside a dot-folder, the name may mean something else


def _check_count(plugins: int) -> None:
    if plugins > PLUGINS:
        raise DshError(f"The source is past the limit of {PLUGINS:,} plugins.", "Split it up.")


@dataclass(frozen=True)
class _Marketplace:
    tree: SourceTree
    dialect: Dialect
    path: str
    data: Mapping[str, Any]
    seen: ComponentCache = field(default_factory=dict)

    def catalog(self, fallback_name: str) -> Catalog:
        listings: dict[str, Mapping[str, Any]] = {}
        for position, listing in enumerate(map(table, self.data["plugins"]), 1):
            name = slug(listing.get("name") or listing.get("id"))
            if name and name not in listings:
                listings[name] = listing
                continue
            fault = f"repeats the name {name!r}" if name else "has no `name`"
            error = DshError(f"Entry {position} {fault}.", "Give each entry a name of its own.")
            self.tree.fail(self.path, error)
        plugins = {name: self.plugin(name, listing) for name, listing in listings.items()}
        for plugin in self.unlisted(plugins):
            plugins.setdefault(plugin.name, plugin)
        _check_count(len(plugins))
        report_stray_skills(self.tree, list(plugins.values()))
        metadata = table(self.data.get("metadata"))
        at_root = (plugin for plugin in plugins.values() if plugin.components and not plugin.path)
        return Catalog(
            slug(self.data.get("name")) or next((one.namespace for one in at_root), fallback_name),
            text(self.data.get("description") or metadata.get("description")),
            tuple(plugins.values()),
            self.renames(),
            self.tree.diagnostics,
        )

    def plugin(self, name: str, listing: Mapping[str, Any]) -> Plugin:
        entry = {key: listing[key] for key in _BEHAVIOUR_KEYS if key in listing}
        if self.dialect != "claude":
            entry["dialect"] = self.dialect
        try:
            if table(listing.get("policy")).get("installation") == "NOT_AVAILABLE":
                raise DshError("Its marketplace marks it as not available.", "Ask its publisher.")
            source = read_source(listing.get("source"), self.base(listing.get("source")))
            if isinstance(source, str):
                return self.local(name, self.folder(source), entry, listing)
        except DshError as error:
            fault = Diagnostic(self.path, error.cause, error.remedy, "error")
            refused = self.from_listing(name, None, entry, listing)
            return replace(refused, installable=False, diagnostics=(fault,))
        return self.from_listing(name, source, entry, listing)

    def base(self, source: Any) -> str:
        """Return the folder that an entry's path starts from.

        Kimi's paths start at the marketplace file, though some authors start them at the root.
        """
        folder = self.path.rpartition("/")[0]
        is_beside = not folder.startswith(".") or text(source).startswith("../")
        return folder if self.dialect == "kimi" and is_beside else ""

    def folder(self, source: str) -> str:
        """Find an entry's folder, with or without `pluginRoot`, on which other agents disagree."""
        paths = [source]
        if prefix := text(table(self.data.get("metadata")).get("pluginRoot")):
            prefixed = join(normalise(prefix), source)
            paths.insert(0 if source and "/" not in source else 1, prefixed)
        for path in paths:
            if self.tree.kind(path) == "folder":
                return path
            if self.tree.escapes(path):
                raise outside(path)
        raise _no_plugin(paths[0], "does not exist")

    def local(
        self, name: str, folder: str, entry: dict[str, Any], listing: Mapping[str, Any]
    ) -> Plugin:
        if not folder and "skills" in entry:
            entry["sharesRoot"] = True
        plugin = plugin_in(self.tree.below(folder), name, entry, listing, seen=self.seen)
        if plugin.dialect != "skills":
            return plugin
        if _is_empty(plugin):
            raise _no_plugin(folder, "holds no manifest and no components")
        return replace(plugin, entry=_with_metadata(entry, listing))

    def from_listing(
        self, name: str, remote: Remote | None, entry: dict[str, Any], listing: Mapping[str, Any]
    ) -> Plugin:
        """Describe a plugin from its marketplace entry alone, without reading its files."""
        entry = _with_metadata(entry, listing)
        metadata = describe([listing])
        return Plugin(name, name, dialect=self.dialect, remote=remote, entry=entry, **metadata)

    def unlisted(self, plugins: Mapping[str, Plugin]) -> Iterator[Plugin]:
        """Yield the plugins that the marketplace omits, beside listed ones or in usual places."""
        listed = {plugin.path for plugin in plugins.values() if plugin.components}
        parents = {path.rpartition("/")[0] for path in listed}.union(_PLUGIN_FOLDERS)
        if "" in listed:
            parents.discard("skills")
        for parent in sorted(parents - listed | {""}):
            if self.tree.kind(parent) != "folder":
                continue
            for name, path, kind in self.tree.children(parent):
                is_new = kind == "folder" and name[0] != "." and path not in listed
                if is_new and any(manifest_paths(self.tree, path)):
                    yield plugin_in(self.tree.below(path), "", {})

    def renames(self) -> dict[str, str | None]:
        """Map each former name to the plugin's current name, or to None if it was removed."""
        steps = {
            slug(old): slug(new) or None for old, new in table(self.data.get("renames")).items()
        }
        ends: dict[str, str | None] = {}
        for old in steps:
            chain: dict[str, None] = {}
            name: str | None = old
            while name is not None and name in steps and name not in ends and name not in chain:
                chain[name] = None
                name = steps[name]
            if name in chain:
                self.tree.warn(self.path, f"`renames` loops at {name!r}.", "Break the loop.")
                ends |= {link: link for link in chain}
            else:
                ends |= dict.fromkeys(chain, ends.get(name, name) if name else None)
        return {old: new for old, new in ends.items() if old != new}


def _with_metadata(entry: dict[str, Any], listing: Mapping[str, Any]) -> dict[str, Any]:
    return entry | {key: listing[key] for key in _METADATA_KEYS if key in listing}


def _no_plugin(folder: str, fault: str) -> DshError:
    return DshError(f"Its source, ./{folder}, {fault}.", "Point `source` at the plugin's folder.")


def _is_empty(plugin: Plugin) -> bool:
    return plugin.components == Components() and not plugin.diagnostics


def _discover(tree: SourceTree, fallback_name: str) -> tuple[Plugin, ...]:
    """Find plugins without a marketplace file: the root itself, or each folder with a manifest."""
    if any(manifest_paths(tree)):
        return (plugin_in(tree.below(""), "", {}, default_name=fallback_name),)
    folders = list(_manifest_folders(tree, "", 1))
    _check_count(len(folders))
    plugins: dict[str, Plugin] = {}
    for folder in folders:
        plugin = plugin_in(tree.below(folder), "", {})
        if plugins.setdefault(plugin.name, plugin) is not plugin:
            message = f"It is left out, as {plugins[plugin.name].path} has the same name."
            tree.warn(folder, message, "Rename one of them.")
    holds_plugins = any(folder.startswith("skills/") for folder in folders)
    if not folders or (tree.kind("skills") and not holds_plugins):
        collection = plugin_in(tree.below(""), fallback_name, {})
        if not _is_empty(collection):
            plugins.setdefault(collection.name, collection)
    return tuple(plugins.values())


def _manifest_folders(tree: SourceTree, folder: str, depth: int) -> Iterator[str]:
    for name, path, kind in tree.children(folder, depth):
        if kind != "folder" or name[0] == ".":
            continue
        if any(manifest_paths(tree, path)):
            yield path
        elif "SKILL.md" not in tree.names(path):
            yield from _manifest_folders(tree, path, depth + 1)
