"""Hashes a plugin folder inside the project for the lock, and reports how it has changed since."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from ...formats.plugins.layout import DEFAULTS
from ...formats.text.gitignore import Ignores, ignores_in, is_ignored, outer_ignores
from ...system.hashing import hash_values
from ..catalog.cards import keyed_components
from ..catalog.pinned_plugin import PluginContent
from ..store.content_hash import combined_hash
from ..store.lockfile import LOCK_NAME, LockEntry
from ..store.store import Store, file_snapshot
from ..trust.scripts import named_scripts
from ..trust.secret_files import is_secret

NAMES_SHOWN = 5
_DECLARING = {path for places in DEFAULTS.values() for paths in places.values() for path in paths}
"""These files declare what the plugin runs, so they are hashed even if their names look secret."""


def file_hashes(store: Store, content: PluginContent) -> dict[str, str]:
    """Return the hashes of the files that a clone has too, ignoring their line ends."""
    root = content.files.root
    is_own = _own_files(content) if root == store.project else lambda _: True

    @cache
    def ignores(folder: Path) -> Ignores:
        return (outer_ignores(root) if folder == root else ignores(folder.parent)) + ignores_in(
            folder
        )

    def is_wanted(name: str, is_folder: bool) -> bool:
        path = root / name
        if not is_folder and name not in _DECLARING and (is_secret(name) or not is_own(name)):
            return False
        return not is_ignored(path, is_folder, ignores(path.parent))

    return content.files.text_hashes(is_wanted)


def describe_drift(store: Store, entry: LockEntry, content: PluginContent) -> str:
    """Return a message that says how the folder differs from the lock, or empty text."""
    if content.pin.content_id != entry.pin.content_id:
        return f"Its entry in its source no longer matches {LOCK_NAME}, and is read as it is."
    files = content.files
    ignores = repr(file_snapshot(store.project / ".gitignore"))
    revision = hash_values(files.fingerprint(), ignores, entry.pin.content_id, entry.pin.hash)
    now = store.cache.get(
        f"locked {files.root}", revision, lambda: file_hashes(store, content), dict
    )
    if combined_hash(now) == entry.pin.hash:
        return ""
    text = f"Its folder does not match the hash in {LOCK_NAME}, and is read as it is."
    return f"{text} {_differences(entry.files, now)}".strip()


def _differences(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    names = [
        f"{name} ({'added' if name not in before else 'changed' if name in now else 'removed'})"
        for name in sorted({*before, *now})
        if before.get(name) != now.get(name)
    ]
    if len(names) > NAMES_SHOWN:
        names[NAMES_SHOWN:] = [f"and {len(names) - NAMES_SHOWN} more"]
    return f"It differs in {', '.join(names)}." if names else ""


def _own_files(content: PluginContent) -> Callable[[str], bool]:
    """Return a test for the files of a plugin at the project's top, among notebooks and data."""
    components, root = content.components, content.files.root
    named = {getattr(one, "path", "") for _, one in keyed_components(components)}
    folders = {"hooks", "bin", *(PurePosixPath(path).parent.as_posix() for path in named)}
    prefixes = tuple(f"{folder}/" for folder in folders)
    named |= {*components.prompt_files, *named_scripts(components, [root], root)}
    return lambda name: name in named or name.startswith(prefixes) or name.endswith("plugin.json")
