"""Finds and reads a plugin's manifests. It has one for each dialect that it is written in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...errors import DshError
from ..records import Dialect
from ..text.paths import join
from ..text.source_tree import SourceTree
from ..text.values import misshapen, table
from . import agent_plugins_v1 as v1
from . import gemini

MANIFEST_PATHS: tuple[tuple[Dialect, str], ...] = (
    ("v1", "plugin.json"),
    ("universal", ".plugin/plugin.json"),
    ("claude", ".claude-plugin/plugin.json"),
    ("cursor", ".cursor-plugin/plugin.json"),
    ("kimi", "kimi.plugin.json"),
    ("kimi", ".kimi-plugin/plugin.json"),
    ("codex", ".codex-plugin/plugin.json"),
    ("copilot", ".github/plugin/plugin.json"),
    ("gemini", gemini.MANIFEST),
)
"""Where each dialect keeps its manifest. The first one that has a name names the plugin."""
_SHAPES: dict[str, type] = {
    **dict.fromkeys(("name", "version", "description", "homepage", "license"), str),
    **dict.fromkeys(("keywords", "dependencies"), list),
    **dict.fromkeys(("userConfig", "variables"), dict),
}


@dataclass(frozen=True)
class Manifest:
    dialect: Dialect
    path: str = ""
    """The path is empty where the data comes from a marketplace entry."""
    data: Mapping[str, Any] = field(default_factory=dict)


def manifest_paths(tree: SourceTree, folder: str = "") -> Iterator[tuple[Dialect, str]]:
    names = tree.names(folder)
    for dialect, path in MANIFEST_PATHS:
        if path.partition("/")[0] in names and tree.kind(join(folder, path)) == "file":
            yield dialect, join(folder, path)


def read_manifests(tree: SourceTree) -> tuple[list[Manifest], bool]:
    """Return the manifests that loaded, and whether any failed to load."""
    found: dict[Dialect, Manifest] = {}
    bare, is_broken = None, False
    for dialect, path in manifest_paths(tree):
        if dialect == "gemini" and (found or is_broken or bare is not None):
            continue  # It mostly repeats the plugin for another host: see `gemini_servers`.
        try:
            data = tree.json(path)
            if not isinstance(data, dict):
                raise DshError("The manifest is not a JSON object.", 'Write {"name": "..."}.')
            if dialect == "v1" and not v1.is_v1(data):
                bare = data
                continue
            data = v1.check_manifest(tree, path, data) if dialect == "v1" else data
            data = gemini.translate(tree, data) if dialect == "gemini" else data
            found.setdefault(dialect, Manifest(dialect, path, data))
            for fault in misshapen(data, _SHAPES):
                tree.warn(path, f"Its {fault}.", "Fix it: other hosts refuse the whole plugin.")
        except DshError as error:
            tree.fail(path, error)
            is_broken = True
    if bare is not None:  # A plugin.json with no v1 schema is read as Claude's, as a fallback.
        found.setdefault("claude", Manifest("claude", "plugin.json", bare))
    return list(found.values()), is_broken


def gemini_servers(tree: SourceTree) -> list[Manifest]:
    """Return only the servers and settings of a Gemini manifest that stands beside another."""
    try:
        data = table(tree.json(gemini.MANIFEST))
    except DshError as error:
        tree.warn(gemini.MANIFEST, error.cause, "Whatever else the plugin has is loaded.")
        return []
    servers = gemini.servers_and_settings(data)
    if "mcpServers" not in servers:
        return []
    gemini.report_unread_context(tree, data)
    return [Manifest("gemini", gemini.MANIFEST, servers)]
