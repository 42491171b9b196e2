"""Finds what was prepared for a trusted plugin: its npm packages and its unpacked MCP bundles.

A checkout never changes, so both live beside it, in `prepared/`. Node looks for `node_modules` next
to the script, so a plugin with npm packages runs from a copy of its folder.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...errors import DshError
from ...formats.components.bundles import (
    bundle_server,
    declared_server,
    read_manifest,
    with_folders_filled,
)
from ...formats.plugins.options import user_config
from ...formats.records import Components, McpServer, Option
from ...system.hashing import hash_values
from ..fetch.archives import fetch_bundle
from ..fetch.checkouts import checkout_name
from ..store.store import Store
from .pinned_plugin import PluginContent


def npm_folder(store: Store, content: PluginContent) -> Path:
    return _folder(store, content, "npm")


def bundle_folder(store: Store, content: PluginContent, server: McpServer) -> Path:
    """A bundle in a live folder gets a new place when it changes, so it needs trust again."""
    file = content.files.root / server.bundle
    is_live = content.pin.kind == "folder" and file.is_file()
    return _folder(store, content, f"{server.bundle} {is_live and file.stat().st_mtime_ns}")


def failure_file(folder: Path) -> Path:
    """Return the file that says why `folder` could not be prepared."""
    return folder.with_suffix(".failed")


def unprepared(store: Store, content: PluginContent, active: Components) -> Iterator[str]:
    """Yield a sentence about each thing that the `active` components still lack."""
    folders = {
        f"Its bundle {server.name} is not unpacked.": bundle_folder(store, content, server)
        for server in active.mcp_servers
        if server.bundle
    }
    if active.npm_packages:
        folders["Its npm packages are not installed."] = npm_folder(store, content)
    for sentence, folder in folders.items():
        if not folder.is_dir():
            failure = failure_file(folder)
            yield f"{sentence} {failure.read_text('utf-8')}" if failure.is_file() else sentence


def running_root(store: Store, content: PluginContent) -> Path:
    """Return the folder that a trusted plugin runs from."""
    if content.components.npm_packages and (copy := npm_folder(store, content)).is_dir():
        return copy
    return content.files.root


def all_options(store: Store, content: PluginContent) -> tuple[Option, ...]:
    """Return the plugin's own options, and those of its unpacked bundles."""
    options = {option.name: option for option in content.plugin.options}
    for server in content.components.mcp_servers:
        if server.bundle and (folder := bundle_folder(store, content, server)).is_dir():
            for option in user_config(read_manifest(folder).get("user_config")):
                options.setdefault(option.name, with_folders_filled(option))
    return tuple(options.values())


def with_bundles(
    store: Store, content: PluginContent, active: Components, values: Mapping[str, Any]
) -> Components:
    """Replace each bundle among the `active` components with the server that it holds."""
    if not any(server.bundle for server in active.mcp_servers):
        return active
    options = {option.name: option for option in all_options(store, content)}

    def opened(server: McpServer) -> McpServer:
        try:
            folder = bundle_folder(store, content, server)
            return bundle_server(server.name, folder, options, values)
        except DshError:  # `unprepared` says why.
            return replace(server, problem="its bundle is not unpacked, which trusting it does")

    servers = (opened(server) if server.bundle else server for server in active.mcp_servers)
    return replace(active, mcp_servers=tuple(servers))


def bundled_servers(store: Store, content: PluginContent) -> Iterator[McpServer]:
    """Yield the server that each bundle declares, for the user to review. Nothing is downloaded."""
    for server in (each for each in content.components.mcp_servers if each.bundle):
        folder, file = bundle_folder(store, content, server), content.files.root / server.bundle
        with TemporaryDirectory() as scratch, suppress(DshError):  # `unprepared` says why.
            if not folder.is_dir() and file.is_file():
                folder = fetch_bundle(store, content.pin, file, Path(scratch))
            if folder.is_dir():
                yield declared_server(server.name, folder)


def _folder(store: Store, content: PluginContent, what: str) -> Path:
    name = hash_values(content.pin.folder, what)[:16]
    return store.prepared / checkout_name(content.pin) / name
