"""Installs the npm packages of trusted plugins, and unpacks their MCP bundles.

A bundle at a URL is downloaded before trust, so that the request can show what it runs.
A failure does not undo the trust or the install. It is saved, and the loadout reports it.
"""

import os
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ...errors import DshError
from ..catalog.cards import active_components
from ..catalog.pinned_plugin import PluginContent, read_installed
from ..catalog.prepared import build, download_bundles, is_remote, npm_folder, unpack_bundle
from ..catalog.trusted import is_trusted
from ..fetch.checkouts import tree_of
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
        download_bundles(store, content, active)
        if not (active.npm_packages or any(server.bundle for server in active.mcp_servers)):
            continue
        if not is_trusted(store, installed.id, content):
            continue
        if active.npm_packages:
            build(store, npm_folder(store, content), partial(_with_packages, store, content))
        for server in active.mcp_servers:
            if server.bundle and not is_remote(server):
                unpack_bundle(store, content, server)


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
