"""Installs the npm packages of trusted plugins, and unpacks their MCP bundles.

A failure does not undo the trust or the install. It is saved, and the loadout reports it.
"""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...errors import DshError
from ...formats.components.bundles import read_manifest
from ...formats.text.values import table, text
from ...system.files import replace_file, writing
from ..catalog.cards import active_components
from ..catalog.pinned_plugin import PluginContent, is_trusted, read_installed
from ..catalog.prepared import bundle_folder, failure_file, npm_folder
from ..fetch.archives import fetch_bundle
from ..fetch.checkouts import staging, tree_of
from ..fetch.npm import install_packages
from ..store.store import Store


def prepare_to_run(store: Store, ids: Iterable[str]) -> None:
    store.reload()
    for installed in filter(None, map(store.installed.get, ids)):
        try:
            content = read_installed(store, installed)
        except DshError:  # The loadout reports that it cannot be read.
            continue
        active = active_components(content.components, installed)
        bundles = [server for server in active.mcp_servers if server.bundle]
        if not ((active.npm_packages or bundles) and is_trusted(store, installed.id, content)):
            continue
        if active.npm_packages:
            _build(store, npm_folder(store, content), partial(_with_packages, store, content))
        for server in bundles:
            unpack = partial(_unpacked, store, content, server.bundle)
            _build(store, bundle_folder(store, content, server), unpack)


def _build(store: Store, folder: Path, make: Callable[[Path], Path]) -> None:
    """Make `folder` in a staging folder, and then rename it into place."""
    if folder.is_dir():
        return
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with staging(store) as stage, writing(folder):
            made = make(stage)
            if not folder.is_dir():  # Another process may have been quicker.
                made.rename(folder)
    except DshError as error:
        store.job.check()
        replace_file(failure_file(folder), f"{error.cause} {error.remedy}".strip())


def _with_packages(store: Store, content: PluginContent, stage: Path) -> Path:
    root, copy = content.files.root, stage / "plugin"
    # A plugin's own `.npmrc` could send the user's tokens elsewhere, or name a program to run.
    shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns(".npmrc"))
    for link in [path for path in copy.rglob("*") if path.is_symlink()]:
        target = Path(os.path.realpath(root / link.relative_to(copy)))
        if not target.is_relative_to(root.resolve()):
            link.unlink()
            if target.is_relative_to(tree_of(store, content.pin).resolve()):
                link.symlink_to(target)
    install_packages(store, copy)
    return copy


def _unpacked(store: Store, content: PluginContent, bundle: str, stage: Path) -> Path:
    place = bundle if bundle.startswith("https://") else content.files.root / bundle
    folder = fetch_bundle(store, content.pin, place, stage)
    server = table(read_manifest(folder)["server"])
    program = (folder / text(server.get("entry_point"))).resolve()
    if server.get("type") == "binary" and program.is_relative_to(folder.resolve()):
        with suppress(FileNotFoundError):  # A zip that was made on Windows has no modes.
            program.chmod(0o755)
    return folder
