"""The servers of a loadout under their names. One that is declared twice runs once."""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import DshError
from ...formats.components.mcp import read_servers
from ...formats.records import Components, Diagnostic, McpServer
from ...market.loadout.build import resolve
from ...market.loadout.loadout import Active, Loadout, Origin
from ...remedies import CommandLine
from ..event_loop import submit
from .config import resolve_target
from .errors import ServerError, SetupError, UntrustedError
from .records import Json, Listing
from .server import Server, load_library
from .settings import McpSettings

if TYPE_CHECKING:
    from ...market.api import Market

SETTINGS_ORIGIN = "McpSettings.servers"
RECHECK_SECONDS = 1

_NOTHING = Listing()
_HERE = Path()


@dataclass(frozen=True)
class ServerEntry:
    """A server under one of its names."""

    active: Active[McpServer]
    server: Server | None = None
    """None while it is switched off, needs setup or waits for trust."""
    unready: ServerError | None = None

    @property
    def name(self) -> str:
        return self.active.name

    @property
    def failure(self) -> ServerError | None:
        return self.server.failure if self.server else self.unready

    @property
    def state(self) -> str:
        source = self.server or self.unready
        return source.state if source else "disabled"

    @property
    def listing(self) -> Listing:
        return (self.server and self.server.listing) or _NOTHING

    @property
    def tools(self) -> list[Json]:
        """Those that are known, and that the declaration lets through."""
        own = self.active.component
        return [
            tool
            for name, tool in {tool["name"]: tool for tool in self.listing.tools}.items()
            if name not in own.disabled_tools
            and (own.enabled_tools is None or name in own.enabled_tools)
        ]

    def ready(self) -> Server:
        if self.server is None:
            remedy = f"Set its `enabled` in {self.active.origin.id}."
            raise self.unready or ServerError(self.name, "is disabled", remedy)
        return self.server


class Pool:
    def __init__(self, market: Market, settings: McpSettings) -> None:
        self._market, self.settings = market, settings
        self.entries: Mapping[str, ServerEntry] = {}
        self._servers: dict[str, Server] = {}
        self._lock = threading.Lock()
        self._loadout = Loadout(Path())
        self._revision = ""
        self._versions: Mapping[Path, object] = {}
        """Of the store's files, when they were last read."""
        self._updated_at = 0.0
        self._folder: object = None
        self._watcher: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return any(server.is_running for server in self._servers.values())

    @property
    def untrusted(self) -> list[ServerEntry]:
        return [
            _waiting_for_trust(server, origin)
            for origin in self._loadout.origins
            if not origin.trusted
            for server in origin.components.mcp_servers
        ]

    @property
    def faults(self) -> list[Diagnostic]:
        """Those of the settings, and of the user's and the project's own files of servers."""
        files = [each for each in self._loadout.diagnostics if each.path.endswith("mcp.json")]
        return [*self.settings_faults, *files]

    @property
    def settings_faults(self) -> Iterable[Diagnostic]:
        return self._configured[1]

    def refresh(self) -> None:
        versions = {path: _version(path) for path in self._market.state_files()}
        revision = self._market.revision()
        self.update(self._market.loadout())
        self._revision, self._versions = revision, versions

    def follow_store(self) -> None:
        """Refresh if any process has installed, enabled or trusted something, or undone that."""
        seen = self._versions
        if not seen or any(_version(path) != version for path, version in seen.items()):
            self.refresh()

    def find(self, name: str, *, recent: bool = False) -> ServerEntry:
        """By its full name, or by its bare one where that is unambiguous.

        With `recent`, the last look at the files that declare it will do for a running server.
        """
        if recent and time.monotonic() - self._updated_at < RECHECK_SECONDS:
            self.follow_store()
            entry = self.entries.get(name)
            if entry and entry.state == "connected" and self._stands(entry.ready()):
                return entry
        self.refresh()
        entries = {entry.name: entry for entry in (*self.untrusted, *self.entries.values())}
        declared = {name: entry.active for name, entry in entries.items()}
        return entries[resolve(declared, name, "MCP server").name]

    def update(self, loadout: Loadout) -> None:
        """Follow `loadout` and the environment, and stop what they no longer hold. Any thread."""
        declared = dict(loadout.mcp_servers)
        for active in self._configured[0]:
            declared.setdefault(active.name, active)
        with self._lock:
            servers: dict[str, Server] = {}
            self.entries = {
                name: self._enter(active, loadout, servers) for name, active in declared.items()
            }
            for key in self._servers.keys() - servers.keys():
                self._servers[key].is_dropped = True
                submit(self._servers[key].close())
            self._servers, self._loadout = servers, loadout
            self._updated_at, self._folder = time.monotonic(), _version(_HERE)
            self._revision, self._versions = "", {}

    async def discover(self, *only: Server, insist: bool = False) -> None:
        """Start the servers whose tools are unknown, all at once, and wait for a bounded time.

        One that has failed is left alone, and one known to be slow is not waited for, unless the
        user has asked about them and so we `insist`.
        """
        unknown = [
            server
            for server in only or self._servers.values()
            if server.listing is None
            and server.state != "logging in"
            and (insist or not server.failure)
        ]
        if not unknown:
            return
        await load_library()
        attempts = {server.start(): server for server in unknown}
        if awaited := [each for each in attempts if insist or not attempts[each].was_slow]:
            _, late = await asyncio.wait(awaited, timeout=self.settings.discovery_wait)
            for attempt in late:
                if attempts[attempt].listing is None:
                    attempts[attempt].note_slowness()

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        await asyncio.gather(*(server.close() for server in self._servers.values()))

    def _stands(self, server: Server) -> bool:
        """Whether the working folder and its variables are those that it was resolved with."""
        variables = server.target.variables.items()
        return self._folder == _version(_HERE) and all(
            os.environ.get(name) == value for name, value in variables
        )

    def _watch(self) -> None:
        """While any server runs, look out for its plugin being disabled, by any process."""

        async def watch() -> None:
            while self.is_running:
                await asyncio.sleep(RECHECK_SECONDS)
                with suppress(DshError, OSError):  # the next turn or command reports it
                    # Unlike `follow_store`, this sees through the cache of an NFS client.
                    if await asyncio.to_thread(self._market.revision) != self._revision:
                        await asyncio.to_thread(self.refresh)

        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(watch())

    @cached_property
    def _configured(self) -> tuple[list[Active[McpServer]], Iterable[Diagnostic]]:
        if not self.settings.servers:
            return [], ()
        servers, faults = read_servers({"mcpServers": self.settings.servers}, SETTINGS_ORIGIN)
        origin = Origin(SETTINGS_ORIGIN, "user", Path.home(), Components(), trusted=True)
        return [Active(server.name, server, origin) for server in servers], faults

    def _enter(
        self, active: Active[McpServer], loadout: Loadout, servers: dict[str, Server]
    ) -> ServerEntry:
        if not active.component.enabled:
            return ServerEntry(active)
        try:
            target = resolve_target(active, loadout)
        except SetupError as error:
            return ServerEntry(active, unready=error)
        except DshError as error:  # such as a data folder that cannot be made
            failure = ServerError(active.name, f"failed: {error.cause}", error.remedy)
            return ServerEntry(active, unready=failure)
        if target.key not in servers:
            server = self._servers.get(target.key) or Server(
                target, self.settings, on_start=self._watch, on_request=self.follow_store
            )
            server.target = target
            if server.listing is None and not server.is_running:
                server.recall()
            servers[target.key] = server
        return ServerEntry(active, servers[target.key])


def _version(path: Path) -> tuple[int, ...] | None:
    """Cheap enough to take before every call."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size


def _waiting_for_trust(server: McpServer, origin: Origin) -> ServerEntry:
    name = ":".join(filter(None, (origin.namespace, server.name)))
    trust = CommandLine("trust", origin.id) if origin.kind == "plugin" else CommandLine("trust")
    error = UntrustedError(name, "waits for trust", f"Review it with `{trust}`.")
    return ServerEntry(Active(name, server, origin), unready=error)
