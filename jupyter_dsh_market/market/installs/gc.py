"""Deletes what no source, pin, known project or running turn uses. Plugins' data is kept."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from ...system.files import writing
from ..catalog.index import index_identity, search_identity, skills_identity
from ..catalog.pinned_plugin import record_identity
from ..fetch.checkouts import checkout_name, remove_tree, source_pin
from ..results import Freed
from ..store.leases import leased
from ..store.lockfile import LOCK_NAME
from ..store.records import Pin
from ..store.state import State
from ..store.store import Store, read_lock

ABANDONED_AFTER = 3600
"""Seconds before a staging folder is deleted. A younger one may belong to a running fetch."""
LEFT_AFTER = 7 * 24 * 3600
"""Seconds before saved tool outputs, and a killed kernel's hook transcripts, are deleted."""


def collect_garbage(store: Store) -> Freed:
    """Delete what is unused. It deletes before it writes, so that it works on a full disk."""
    with store.edit() as state, writing(store.root):
        state.projects = [name for name in state.projects if os.path.exists(Path(name, LOCK_NAME))]  # noqa: PTH110
        pins = list(_pins(store, state))
        # Leases are read after pins, as a turn checks its pins after taking its lease.
        used = {checkout_name(pin) for pin in pins} | leased(store)
        # Each is renamed first, so that a kill leaves no half-deleted checkout under its own name.
        checkouts = [
            path.rename(path.with_name(f"deleted-{os.urandom(8).hex()}"))
            for path in _children(store.checkouts)
            if path.name not in used
        ]
        prepared = [
            path.rename(path.with_name(f"deleted-{os.urandom(8).hex()}"))
            for path in _children(store.prepared)
            if path.name not in used
        ]
        identities = [*map(index_identity, state.sources), *map(record_identity, pins)]
        identities += [*map(search_identity, state.sources), *map(skills_identity, state.sources)]
        kept = set(map(store.cache.path, identities))
        caches = [path for path in _children(store.cache.folder) if path not in kept]
        ages = {"staging": ABANDONED_AFTER, "outputs": LEFT_AFTER, "hooks": LEFT_AFTER}
        left = [p for name in ages for p in _children(store.root / name) if _age(p) > ages[name]]
        freed = sum(map(_delete, (*checkouts, *prepared, *left, *filter(Path.is_file, caches))))
    store.cache.forget()
    return Freed(len(checkouts), freed)


def _pins(store: Store, state: State) -> Iterator[Pin]:
    yield from map(source_pin, state.sources.values())
    yield from state.installs.values()
    yield from state.previous.values()
    for project in {store.project, *map(Path, state.projects)}:
        yield from state.previous_locked.get(str(project), {}).values()
        yield from (entry.pin for entry in read_lock(project).values())


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() else []


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:  # its fetch or its session has just ended
        return 0


def _delete(path: Path) -> int:
    """Delete a file or a folder, and return its size in bytes."""
    if path.is_dir():
        files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        size = sum(file.lstat().st_size for file in files)
        remove_tree(path)
        return size
    try:
        size = path.stat().st_size
        path.unlink()
    except FileNotFoundError:  # another process was writing it, and has renamed it
        return 0
    return size
