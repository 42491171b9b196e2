"""Keeps what was prepared for a plugin: its npm packages and its unpacked MCP bundles.

A checkout never changes, so both live beside it, in `prepared/`. Node looks for `node_modules` next
to the script, so a plugin with npm packages runs from a copy of its folder.
"""

from collections.abc import Callable, Iterator, Mapping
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
from ...formats.text.values import table, text
from ...system.files import replace_file, writing
from ...system.hashing import hash_values
from ..fetch.archives import fetch_bundle
from ..fetch.checkouts import checkout_name, staging
from ..store.store import Store
from ..trust.describe import describe_mcp, escape_invisible
from .pinned_plugin import PluginContent


def npm_folder(store: Store, content: PluginContent) -> Path:
    return _folder(store, content, "npm")


def bundle_folder(store: Store, content: PluginContent, server: McpServer) -> Path:
    """Return where a bundle is unpacked.

    A bundle in a live folder gets a new place when it changes, so it needs trust again.
    """
    file = content.files.root / server.bundle
    is_live = content.pin.kind == "folder" and file.is_file()
    return _folder(store, content, f"{server.bundle} {is_live and file.stat().st_mtime_ns}")


def failure_file(folder: Path) -> Path:
    """Return the file that says why `folder` could not be prepared."""
    return folder.with_suffix(".failed")


def build(store: Store, folder: Path, make: Callable[[Path], Path]) -> None:
    """Make `folder` in a staging folder, and then rename it into place. A failure is saved."""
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


def is_remote(server: McpServer) -> bool:
    return server.bundle.startswith("https://")


def download_bundles(store: Store, content: PluginContent, active: Components) -> dict[str, str]:
    """Download the bundles at URLs that are missing. Return the hash of each that is here."""
    remote = list(filter(is_remote, active.mcp_servers))
    for server in remote:
        unpack_bundle(store, content, server)
    hashes = {server.name: _downloaded(store, content, server) for server in remote}
    return {name: found for name, found in hashes.items() if found}


def unpack_bundle(store: Store, content: PluginContent, server: McpServer) -> None:
    def unpacked(stage: Path) -> Path:
        place = server.bundle if is_remote(server) else content.files.root / server.bundle
        folder, found = fetch_bundle(store, content.pin, place, stage)
        declared = table(read_manifest(folder)["server"])
        program = (folder / text(declared.get("entry_point"))).resolve()
        if declared.get("type") == "binary" and program.is_relative_to(folder.resolve()):
            with suppress(FileNotFoundError):  # A zip that was made on Windows has no modes.
                program.chmod(0o755)
        replace_file(target.with_suffix(".sha256"), found)
        return folder

    target = bundle_folder(store, content, server)
    build(store, target, unpacked)


def _downloaded(store: Store, content: PluginContent, server: McpServer) -> str:
    """Return the SHA-256 of a bundle as it was downloaded, or "" if it is not here."""
    folder = bundle_folder(store, content, server)
    file = folder.with_suffix(".sha256")
    return file.read_text("utf-8") if folder.is_dir() and file.is_file() else ""


def _mismatch(store: Store, content: PluginContent, server: McpServer) -> str:
    """Return a sentence if the bundle here is not the one that the project's lock pins."""
    found = is_remote(server) and _downloaded(store, content, server)
    for entry in store.pinned.values() if found else ():
        is_its_entry = entry.pin.content_id == content.pin.content_id
        if is_its_entry and entry.bundles.get(server.name, found) != found:
            return f"Its bundle {server.name} is off, because it is not the one that dsh.lock pins."
    return ""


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
    yield from filter(None, (_mismatch(store, content, server) for server in active.mcp_servers))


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
        if _mismatch(store, content, server):
            return replace(server, problem="its URL gave another bundle than dsh.lock pins")
        try:
            folder = bundle_folder(store, content, server)
            return bundle_server(server.name, folder, options, values)
        except DshError:  # `unprepared` says why.
            return replace(server, problem="its bundle is not unpacked, which trusting it does")

    servers = (opened(server) if server.bundle else server for server in active.mcp_servers)
    return replace(active, mcp_servers=tuple(servers))


def describe_bundles(store: Store, content: PluginContent) -> Iterator[str]:
    """Yield a line on what each bundle runs, for the user to review. Nothing is downloaded."""
    for server in (each for each in content.components.mcp_servers if each.bundle):
        folder, file = bundle_folder(store, content, server), content.files.root / server.bundle
        with TemporaryDirectory() as scratch, suppress(DshError):  # `unprepared` says why.
            if not folder.is_dir() and file.is_file():
                folder, _ = fetch_bundle(store, content.pin, file, Path(scratch))
            if folder.is_dir():
                runs = describe_mcp(declared_server(server.name, folder))
                yield escape_invisible(f"bundle {server.name}: {runs}")


def _folder(store: Store, content: PluginContent, what: str) -> Path:
    name = hash_values(content.pin.folder, what)[:16]
    return store.prepared / checkout_name(content.pin) / name
