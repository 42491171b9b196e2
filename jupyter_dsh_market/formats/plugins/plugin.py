"""Reads one plugin from its folder and from its marketplace entry."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..records import Components, Diagnostic, Dialect, Option, Plugin
from ..text.source_tree import SourceTree
from ..text.values import flag, slug, table, text, words
from . import gemini, options
from .component_reader import ComponentReader
from .layout import COMPONENT_KEYS, DEFAULTS, locate
from .manifests import Manifest, gemini_servers, read_manifests

_UNSUPPORTED_KEYS = {
    "apps": "Codex apps are hosted by OpenAI, and no other host can connect to them.",
    "outputStyles": "Output styles are not supported.",
    "workflows": "Workflows are not supported.",
    "channels": "Channels are not supported.",
    "monitors": "Monitors are not supported.",
    "themes": "Themes are not supported.",
    "experimental": "Themes and monitors are not supported.",
    **{key: f"`{key}` is not supported." for key in ("tools", "inject", "configFile")},
}
_UNSUPPORTED_FILES = {
    "output-styles": _UNSUPPORTED_KEYS["outputStyles"],
    "settings.json": "A plugin's own settings are not applied.",
    **{name: _UNSUPPORTED_KEYS[name] for name in ("workflows", "monitors", "themes")},
}
_REST_WORKS = "Whatever else the plugin has is loaded."

ComponentCache = dict[tuple[str, str], tuple[Components, tuple[Diagnostic, ...]]]
"""Holds the result for each folder and entry, so that entries that share both are read once."""


def read_plugin(
    root: Path, name: str, entry: Mapping[str, Any], *, boundary: Path | None = None
) -> Plugin:
    """Read the plugin in `root`. Its links may lead anywhere within `boundary`."""
    return plugin_in(SourceTree(str(root), str(boundary or root)), name, entry)


def plugin_in(
    tree: SourceTree,
    name: str,
    entry: Mapping[str, Any],
    listing: Mapping[str, Any] | None = None,
    default_name: str = "plugin",
    seen: ComponentCache | None = None,
) -> Plugin:
    """Read the plugin at the root of `tree`. If `name` is empty, the manifest's name is used.

    `listing` is the whole marketplace entry, and `entry` is the part of it that affects behaviour.
    """
    own, is_broken = read_manifests(tree)
    names = (slug(one.data.get("name")) for one in own if one.dialect != "gemini")
    declared = next(filter(None, names), "")  # A Gemini extension goes by its folder's name.
    name = name or declared or slug(tree.label.rpartition("/")[2]) or default_name
    manifests = _with_entry(tree, own, entry)
    if own and _has_unread_gemini_servers(tree, manifests):
        manifests = [*manifests, *gemini_servers(tree)]
    is_loadable = bool(own) or not is_broken
    components = Components()
    if is_loadable:
        components = _components(tree, manifests, name, entry, {} if seen is None else seen)
        _report_unsupported(tree, manifests)
    layers = [*(manifest.data for manifest in own), listing or entry]
    return Plugin(
        name,
        declared or name,
        path=tree.label,
        dialect=own[0].dialect if own else "skills",
        components=components,
        entry=entry,
        options=_options(tree, manifests),
        installable=is_loadable,
        diagnostics=tree.diagnostics,
        **describe(layers),
    )


def _has_unread_gemini_servers(tree: SourceTree, manifests: Sequence[Manifest]) -> bool:
    """A Gemini manifest beside another one supplies the servers, if no other dialect has any."""
    if gemini.MANIFEST not in tree.names("") or any(one.dialect == "gemini" for one in manifests):
        return False
    return not locate(tree, manifests, "mcpServers")[1]


def _components(
    tree: SourceTree,
    manifests: Sequence[Manifest],
    name: str,
    entry: Mapping[str, Any],
    seen: ComponentCache,
) -> Components:
    if known := seen.get(key := (tree.root, repr(entry))):
        tree.report(*known[1])
        return known[0]
    only_listed = "skills" in entry and not flag(entry.get("strict"), default=True)
    reader = ComponentReader(tree, manifests, name)
    components = reader.read(only_listed_skills=only_listed or flag(entry.get("sharesRoot")))
    if all("/" in skill.path for skill in components.skills):  # a root skill depends on `name`
        seen[key] = components, tree.diagnostics
    return components


def describe(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge a plugin's metadata. Earlier layers win, and the last is the marketplace entry."""
    merged: dict[str, Any] = {}
    for layer in reversed(layers):
        merged |= {key: value for key, value in layer.items() if value or value is False}
    shown = table(merged.get("interface"))
    author = merged.get("author") or merged.get("publisher") or shown.get("developerName")
    home = merged.get("homepage") or shown.get("websiteURL") or merged.get("repository")
    keywords = [word for key in ("keywords", "tags") for word in words(merged.get(key))]
    needed = (one for layer in layers for one in options.dependencies(layer.get("dependencies")))
    enabled = layers[-1].get("defaultEnabled", merged.get("defaultEnabled"))
    return {
        "title": text(merged.get("displayName") or shown.get("displayName")),
        "description": text(merged.get("description") or shown.get("shortDescription")).strip(),
        "version": text(merged.get("version")),
        "author": text(table(author).get("name", author)),
        "homepage": text(table(home).get("url", home)),
        "license": text(merged.get("license")),
        "category": text(merged.get("category") or shown.get("category")),
        "keywords": tuple(dict.fromkeys(keywords)),
        "dependencies": tuple({(one.name, one.source): one for one in needed}.values()),
        "enabled_by_default": flag(enabled, default=True),
    }


def _with_entry(tree: SourceTree, own: list[Manifest], entry: Mapping[str, Any]) -> list[Manifest]:
    """Add what the marketplace entry declares to the plugin's own manifests."""
    dialect: Dialect = next((d for d in DEFAULTS if d == entry.get("dialect")), "claude")
    declared = [key for key in COMPONENT_KEYS if key in entry]
    if own and not declared and not entry.keys() & {"userConfig", "variables"}:
        return own
    same = next((manifest for manifest in own if manifest.dialect == dialect), None)
    if same and dialect == "cursor":
        entry = {key: value for key, value in entry.items() if key not in same.data}
    elif same and declared and not flag(entry.get("strict"), default=True):
        if same.data.keys() & COMPONENT_KEYS:
            cause = "Its components are ignored, as its marketplace entry has `strict: false`."
            tree.fail(same.path, DshError(cause, "Declare them in one place, or drop `strict`."))
        kept = {key: value for key, value in same.data.items() if key not in COMPONENT_KEYS}
        return [Manifest(dialect, same.path, {**kept, **entry})]
    return [*own, Manifest(dialect, "", entry)]


def _options(tree: SourceTree, manifests: Sequence[Manifest]) -> tuple[Option, ...]:
    found: dict[str, Option] = {}
    for manifest in manifests:
        declared = list(options.user_config(manifest.data.get("userConfig")))
        for message, remedy in options.user_config_faults(manifest.data.get("userConfig")):
            tree.warn(manifest.path, message, remedy)
        if "variables" in manifest.data:
            # Nothing would read Cursor's variables where another dialect supplies the servers.
            dialect, places = locate(tree, manifests, "mcpServers")
            if dialect == manifest.dialect or not places:
                declared += options.variables(manifest.data["variables"])
        found = {option.name: option for option in declared} | found
    return tuple(found.values())


def _report_unsupported(tree: SourceTree, manifests: Sequence[Manifest]) -> None:
    for manifest in manifests:
        for key in manifest.data:
            if key in _UNSUPPORTED_KEYS and manifest.data[key]:
                tree.warn(manifest.path, _UNSUPPORTED_KEYS[key], _REST_WORKS)
    names = tree.names("")
    if any(manifest.dialect == "claude" and manifest.path for manifest in manifests):
        for name in sorted(_UNSUPPORTED_FILES.keys() & names.keys()):
            tree.warn(name, _UNSUPPORTED_FILES[name], _REST_WORKS)
