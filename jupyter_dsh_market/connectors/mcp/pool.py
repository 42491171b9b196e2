"""Holds the MCP servers of a loadout by name. A server that is declared twice runs once."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
import time
from collections.abc import Iterable, Mapping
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
from .records import Json, Listing, ServerState
from .server import Server, load_library
from .settings import McpSettings

if TYPE_CHECKING:
    from ...market.api import Market

SETTINGS_ORIGIN = "McpSettings.servers"
RECHECK_SECONDS = 1

log = logging.getLogger(__name__)
_NOTHING = Listing()
_HERE = Path()


@dataclass(frozen=True)
class ServerEntry:
    """One declaration of a server. Several entries may share one running `Server`."""

    active: Active[McpServer]
    server: Server | None = None
    """This is None while the server is disabled, needs setup or waits for trust."""
    unready: ServerError | None = None

    @property
    def name(self) -> str:
        return self.active.name

    @property
    def failure(self) -> ServerError | None:
        return self.server.failure if self.server else self.unready

    @property
    def state(self) -> ServerState:
        source = self.server or self.unready
        return source.state if source else ServerState.DISABLED

    @property
    def listing(self) -> Listing:
        return (self.server and self.server.listing) or _NOTHING

    @property
    def tools(self) -> list[Json]:
        """The server's known tools, without those that the declaration disables."""
        own = self.active.component
        return [
            tool
            for name, tool in {tool["name"]: tool for tool in self.listing.tools}.items()
            if name not in own.disabled_tools
            and (own.enabled_tools is None or name in own.enabled_tools)
        ]

    def ready(self) -> Server:
        """Return the server, or raise the reason why it cannot start."""
        if self.server is None:
            remedy = f"Set its `enabled` in {self.active.origin.id}."
            raise self.unready or ServerError(self.name, "is disabled", remedy)
        return self.server


class Pool:
    """Keeps the set of servers in step with the loadout, the settings and the environment."""

    def __init__(self, market: Market, settings: McpSettings) -> None:
        self._market, self.settings = market, settings
        self.entries: Mapping[str, ServerEntry] = {}
        self._servers: dict[str, Server] = {}
        self._lock = threading.Lock()
        self._loadout = Loadout(Path())
        self._revision = ""
        self._fingerprints: Mapping[Path, object] = {}
        """The fingerprints of the store's files when they were last read."""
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
        """The faults in the settings, and in the user's and the project's `mcp.json` files."""
        files = [each for each in self._loadout.diagnostics if each.path.endswith("mcp.json")]
        return [*self.settings_faults, *files]

    @property
    def settings_faults(self) -> Iterable[Diagnostic]:
        return self._configured[1]

    def refresh(self) -> None:
        fingerprints = {path: _fingerprint(path) for path in self._market.state_files()}
        revision = self._market.revision()
        self.update(self._market.loadout())
        self._revision, self._fingerprints = revision, fingerprints

    def follow_store(self) -> None:
        """Refresh if any process has installed, enabled or trusted something, or undone that."""
        seen = self._fingerprints
        if not seen or any(_fingerprint(path) != known for path, known in seen.items()):
            self.refresh()

    def find(self, name: str, *, recent: bool = False) -> ServerEntry:
        """Find a server by its full name, or by its short name if that is unambiguous.

        With `recent`, a running server's declaration is not read again if it was read within the
        last second.
        """
        if recent and time.monotonic() - self._updated_at < RECHECK_SECONDS:
            self.follow_store()
            entry = self.entries.get(name)
            if entry and entry.state == ServerState.CONNECTED and self._is_current(entry.ready()):
                return entry
        self.refresh()
        entries = {entry.name: entry for entry in (*self.untrusted, *self.entries.values())}
        declared = {name: entry.active for name, entry in entries.items()}
        return entries[resolve(declared, name, "MCP server").name]

    def update(self, loadout: Loadout) -> None:
        """Apply `loadout`, and stop the servers that it no longer has. Any thread may call this."""
        declared = dict(loadout.mcp_servers)
        for active in self._configured[0]:
            declared.setdefault(active.name, active)
        with self._lock:
            servers: dict[str, Server] = {}
            self.entries = {
                name: self._entry_for(active, loadout, servers) for name, active in declared.items()
            }
            for key in self._servers.keys() - servers.keys():
                self._servers[key].is_dropped = True
                submit(self._servers[key].close())
            self._servers, self._loadout = servers, loadout
            self._updated_at, self._folder = time.monotonic(), _fingerprint(_HERE)
            self._revision, self._fingerprints = "", {}

    async def discover(self, *only: Server, insist: bool = False) -> None:
        """Start the servers whose tools are unknown, all at once, and wait for a limited time.

        A server that has failed is not started, and one that is known to be slow is not waited for.
        `insist` overrides both, for when the user has asked about them.
        """
        unknown = [
            server
            for server in only or self._servers.values()
            if server.listing is None
            and server.state != ServerState.LOGGING_IN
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

    def _is_current(self, server: Server) -> bool:
        """Return whether the working folder and the server's variables are still the same."""
        variables = server.target.variables.items()
        return self._folder == _fingerprint(_HERE) and all(
            os.environ.get(name) == value for name, value in variables
        )

    def _watch(self) -> None:
        """While any server runs, check whether some process has disabled its plugin."""

        async def watch() -> None:
            while self.is_running:
                await asyncio.sleep(RECHECK_SECONDS)
                try:
                    # Unlike `follow_store`, this sees through the cache of an NFS client.
                    if await asyncio.to_thread(self._market.revision) != self._revision:
                        await asyncio.to_thread(self.refresh)
                except (DshError, OSError) as error:  # the next turn or command reports it
                    log.debug("The store could not be checked for changes: %s", error)

        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(watch())

    @cached_property
    def _configured(self) -> tuple[list[Active[McpServer]], Iterable[Diagnostic]]:
        if not self.settings.servers:
            return [], ()
        servers, faults = read_servers({"mcpServers": self.settings.servers}, SETTINGS_ORIGIN)
        origin = Origin(SETTINGS_ORIGIN, "user", Path.home(), Components(), trusted=True)
        return [Active(server.name, server, origin) for server in servers], faults

    def _entry_for(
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
                server.load_cached()
            servers[target.key] = server
        return ServerEntry(active, servers[target.key])


def _fingerprint(path: Path) -> tuple[int, ...] | None:
    """Return metadata that changes when the file is written or the folder is another one."""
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
