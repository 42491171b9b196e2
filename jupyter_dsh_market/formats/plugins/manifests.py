"""A plugin's manifests: one for each dialect that it is written in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...errors import DshError
from ..records import Dialect
from ..text.source_tree import SourceTree
from ..text.values import misshapen
from . import agent_plugins_v1 as v1

MANIFEST_PATHS: tuple[tuple[Dialect, str], ...] = (
    ("v1", "plugin.json"),
    ("universal", ".plugin/plugin.json"),
    ("claude", ".claude-plugin/plugin.json"),
    ("cursor", ".cursor-plugin/plugin.json"),
    ("kimi", "kimi.plugin.json"),
    ("kimi", ".kimi-plugin/plugin.json"),
    ("codex", ".codex-plugin/plugin.json"),
    ("copilot", ".github/plugin/plugin.json"),
)
"""In the order in which they get to name the plugin."""
_SHAPES: dict[str, type] = {
    **dict.fromkeys(("name", "version", "description", "homepage", "license"), str),
    **dict.fromkeys(("keywords", "dependencies"), list),
    **dict.fromkeys(("userConfig", "variables"), dict),
}
_BY_TOP = [(path.partition("/")[0], dialect, path) for dialect, path in MANIFEST_PATHS]


@dataclass(frozen=True)
class Manifest:
    dialect: Dialect
    path: str = ""
    """Empty for what a marketplace entry says."""
    data: Mapping[str, Any] = field(default_factory=dict)


def manifest_paths(tree: SourceTree, folder: str = "") -> Iterator[tuple[Dialect, str]]:
    names, prefix = tree.names(folder), f"{folder}/" if folder else ""
    for top, dialect, path in _BY_TOP:
        if top in names and tree.kind(prefix + path) == "file":
            yield dialect, prefix + path


def read_manifests(tree: SourceTree) -> tuple[list[Manifest], bool]:
    """The manifests that load, and whether any did not."""
    found: dict[Dialect, Manifest] = {}
    bare, is_broken = None, False
    for dialect, path in manifest_paths(tree):
        try:
            data = tree.json(path)
            if not isinstance(data, dict):
                raise DshError("The manifest is not a JSON object.", 'Write {"name": "..."}.')
            if dialect == "v1" and not v1.is_v1(data):
                bare = data
                continue
            data = v1.check_manifest(tree, path, data) if dialect == "v1" else data
            found.setdefault(dialect, Manifest(dialect, path, data))
            for fault in misshapen(data, _SHAPES):
                tree.warn(path, f"Its {fault}.", "Mend it: other hosts refuse the whole plugin.")
        except DshError as error:
            tree.fail(path, error)
            is_broken = True
    if bare is not None:  # Claude-shaped, and second to a manifest in Claude's own folder
        found.setdefault("claude", Manifest("claude", "plugin.json", bare))
    return list(found.values()), is_broken
