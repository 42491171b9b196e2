"""Knows where each dialect keeps each kind of component, and which dialect takes precedence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ...errors import DshError
from ..records import Dialect
from ..text.paths import join, normalise
from ..text.source_tree import SourceTree
from ..text.values import listed, table
from .manifests import Manifest

MARKDOWN_KEYS = ("skills", "commands", "agents", "rules")
COMPONENT_KEYS = (*MARKDOWN_KEYS, "hooks", "mcpServers", "lspServers")

_CLAUDE: dict[str, tuple[str, ...]] = {
    "skills": ("skills",),
    "commands": ("commands",),
    "agents": ("agents",),
    "hooks": ("hooks/hooks.json",),
    "mcpServers": (".mcp.json",),
    "lspServers": (".lsp.json",),
}
_WITH_RULES = {**_CLAUDE, "rules": ("rules",)}
_WITH_ROOT_HOOKS = {**_CLAUDE, "hooks": ("hooks/hooks.json", "hooks.json")}
DEFAULTS: dict[Dialect, dict[str, tuple[str, ...]]] = {
    "claude": _CLAUDE,
    "universal": _WITH_RULES,
    "v1": _WITH_RULES | {"mcpServers": ("mcp.json",)},
    "cursor": _WITH_RULES | {"mcpServers": ("mcp.json", ".mcp.json")},
    "kimi": {"agents": ("agents",)},
    "codex": _WITH_ROOT_HOOKS,
    "copilot": _WITH_ROOT_HOOKS | {"mcpServers": (".mcp.json", ".github/mcp.json")},
    "gemini": {"skills": ("skills",), "agents": ("agents",)},
}
"""Each dialect's default locations. Earlier dialects, and earlier locations, take precedence."""
_ADDED_TO_DEFAULT = ("skills", "hooks", "mcpServers", "lspServers")


@dataclass(frozen=True)
class Location:
    """A file or folder in the plugin, or a value inline in the manifest at `path`."""

    path: str
    inline: Any = None
    is_default: bool = False


def locate(
    tree: SourceTree, manifests: Sequence[Manifest], key: str
) -> tuple[Dialect, list[Location]]:
    """Return the first dialect that has components of the kind `key`, and their locations.

    Dialects are not merged, because that would run a hook twice.
    """
    for dialect, defaults in DEFAULTS.items():
        own = [manifest for manifest in manifests if manifest.dialect == dialect]
        if not own:
            continue
        found = [at for one in own if key in one.data for at in declared_in(tree, one, key)]
        found = list({(at.path, id(at.inline)): at for at in found}.values())
        declared = own[0].data.get(key)
        if declared is None or (dialect == "claude" and key in _ADDED_TO_DEFAULT):
            for path in defaults.get(key, ()):
                if tree.kind(path) and not any(place.path == path for place in found):
                    found.insert(0, Location(path, is_default=True))
                    break
        if found or declared == []:
            return dialect, found
    return "claude", []


def declared_in(tree: SourceTree, manifest: Manifest, key: str) -> Iterator[Location]:
    """Yield the locations that `manifest` gives under `key`, and report those that are wrong."""
    value = manifest.data.get(key)
    if isinstance(table(value).get("paths"), list):
        value = table(value)["paths"]
    elif key == "commands" and isinstance(value, dict):
        value = [table(command).get("source") for command in value.values()]
    for item in listed(value):
        if isinstance(item, str) and item.startswith("https://") and key == "mcpServers":
            yield Location(manifest.path, item)
        elif isinstance(item, str):
            yield from map(Location, _existing(tree, manifest.path, key, item))
        elif isinstance(item, dict) and key not in MARKDOWN_KEYS:
            yield Location(manifest.path, [item] if key == "hooks" and "event" in item else item)
        else:
            cause = f"`{key}` holds something that is not a path."
            tree.fail(manifest.path, DshError(cause, "Give a path, or a list of paths."))


def _existing(tree: SourceTree, manifest: str, key: str, written: str) -> list[str]:
    try:
        path = normalise(written.removeprefix("${CLAUDE_PLUGIN_ROOT}/"))
    except DshError as error:
        tree.fail(manifest, error)
        return []
    paths = [path] if tree.kind(path) else _matching(tree, path) if "*" in path else []
    if not paths and not tree.escapes(path):
        message = f"`{key}` names {written!r}, which does not exist."
        tree.warn(manifest, message, "Add it, or fix the path.")
    return paths


def _matching(tree: SourceTree, pattern: str) -> list[str]:
    """Expand one of Cursor's globs.

    It stops at `**`, because folders are scanned in depth later.
    """
    paths = [""]
    for part in pattern.partition("**")[0].split("/"):
        folders = [path for path in paths if tree.kind(path) == "folder"]
        paths = [
            join(folder, name)
            for folder in folders
            for name in (sorted(tree.names(folder)) if part else [""])
            if fnmatchcase(name, part)
        ]
    return [path for path in paths if tree.kind(path)]
