"""Runs plugins' language servers, for diagnostics after an edit and for the `LSP` tool."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...connectors.environment import process_environment
from ...errors import DshError
from ...formats.records import LspServer
from ...formats.templates.placeholders import expand
from ...market.loadout.loadout import Active, Loadout
from ...market.loadout.variables import exported_variables, plugin_variables
from ...system.libraries import require_extra
from ...system.secrets import map_strings
from ..permissions.path_rules import absolute
from ..permissions.targets import real, shown, target
from ..tools.files import require_file
from ..tools.schemas import STRING, field, record
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.tool import Call, Result, Tool

if TYPE_CHECKING:
    from ...connectors.lsp import Connection

MAX_LINES = 50

_OPERATIONS = ("goToDefinition", "findReferences", "hover", "diagnostics")
_FROM_ONE = field("integer", "From 1", minimum=1)
_SCHEMA = record(
    {"operation": field("string", enum=_OPERATIONS), "filePath": STRING},
    {"line": _FROM_ONE, "character": _FROM_ONE},
)


class _Server:
    """A declared server. It starts on first use, and restarts after a crash up to its limit."""

    def __init__(self, active: Active[LspServer], project: Path) -> None:
        self.active, self.project = active, project
        self.connection: Connection | None = None
        self.reported = ""
        self._starts = 0
        self._failure = "It keeps exiting."
        self._lock = asyncio.Lock()
        self._exits = AsyncExitStack()

    async def open_file(self, path: Path, loadout: Loadout) -> Connection:
        async with self._lock:
            if not (self.connection and self.connection.alive):
                await self.close()
                self.connection = await self._start(loadout)
        self.connection.show(
            path, self.active.component.languages[_matching_suffix(self.active, path)]
        )
        return self.connection

    async def close(self) -> None:
        self.connection = None
        await self._exits.aclose()

    async def _start(self, loadout: Loadout) -> Connection:
        name, origin = self.active.name, self.active.origin
        own = plugin_variables(origin, self.project)
        # The environment goes only where a trust request shows it.
        server = _expand_variables(
            self.active.component, {**os.environ, **own}, "command", "args", "env"
        )
        server = _expand_variables(
            server, own, "initialization_options", "settings", "workspace_folder"
        )
        environment = process_environment(loadout) | exported_variables(origin, self.project)
        environment |= server.env
        command = str(origin.root / server.command) if "/" in server.command else server.command
        if not (program := shutil.which(command, path=environment["PATH"])):
            raise DshError(
                f"The language server {name} needs {server.command}, which is not installed.",
                "Install it where the kernel's PATH finds it; the plugin's README says how.",
            )
        require_extra("lsp", "pygls", f"The language server {name}")
        if self._starts > server.max_restarts:
            raise DshError(f"The language server {name} is not started again. {self._failure}")
        self._starts += 1
        await asyncio.to_thread(import_module, "...connectors.lsp", __package__)
        from ...connectors.lsp import connect

        folder = self.project / server.workspace_folder
        try:
            starting = connect(replace(server, command=program), folder, environment)
            return await self._exits.enter_async_context(starting)
        except DshError as error:
            self._failure = error.cause
            raise DshError(f"The language server {name} did not start: {error}") from error


class LanguageServers(Extension):
    def __init__(self) -> None:
        self._servers: dict[str, _Server] = {}

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        servers = ctx.loadout.lsp_servers.values()
        if not servers:
            return ()
        kinds = " ".join(dict.fromkeys(ext for each in servers for ext in each.component.languages))
        description = (
            f"Ask a language server about a file ({kinds}): its diagnostics, or the definition, "
            "references or type of the symbol at a line and character."
        )
        return [Tool("LSP", description, _SCHEMA, self._run, effect="read")]

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        """Stop each server whose plugin has been changed, disabled or untrusted."""
        for name, server in list(self._servers.items()):
            wanted = ctx.loadout.lsp_servers.get(name), ctx.loadout.project
            if wanted != (server.active, server.project) and not ctx.preview:
                await self._servers.pop(name).close()
        return ()

    async def after(self, call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
        ctx = call.ctx
        if call.tool.edits_file and not result.is_error:
            await self._check(ctx, real(target(call)))
        return [
            Passage("diagnostics", f"<diagnostics>\n{text}\n</diagnostics>")
            for server in self._servers.values()
            if server.connection and server.active.component.diagnostics
            if (text := _format_diagnostics(server.connection, ctx))
        ]

    async def close(self) -> None:
        servers, self._servers = self._servers.values(), {}
        await asyncio.gather(*(server.close() for server in servers))

    def _server_for(self, ctx: ExtensionContext, path: Path) -> _Server | None:
        """Return the first server that handles this kind of file."""
        for name, active in ctx.loadout.lsp_servers.items():
            if _matching_suffix(active, path):
                return self._servers.setdefault(name, _Server(active, ctx.loadout.project))
        return None

    async def _check(self, ctx: ExtensionContext, path: Path) -> None:
        server = self._server_for(ctx, path)
        if server is None or not server.active.component.diagnostics:
            return
        try:
            await (await server.open_file(path, ctx.loadout)).check(path)
        except DshError as error:
            if server.reported != str(error):
                ctx.notice(str(error), "warning")
            server.reported = str(error)

    async def _run(self, call: Call[ExtensionContext]) -> Result:
        ctx, arguments = call.ctx, call.arguments
        path = absolute(arguments["filePath"], ctx.cwd)
        policy = ctx.file_rules()
        if (decision := policy.on_path("Read", path)).behavior != "allow":
            raise DshError(f"{shown(path, ctx.cwd)} may not be read unasked. {decision.reason}")
        require_file(path := real(path), ctx.cwd)
        server = self._server_for(ctx, path)
        if server is None:
            raise DshError(f"No active language server reads {path.name}.")
        connection = await server.open_file(path, ctx.loadout)
        if arguments["operation"] == "diagnostics":
            checked = await connection.check(path)
            silence = "No errors or warnings." if checked else "The server has reported nothing."
            return Result(_format_diagnostics(connection, ctx) or silence)
        if not {"line", "character"} <= arguments.keys():
            raise DshError(f"{arguments['operation']} needs `line` and `character`.")
        from ...connectors import lsp

        place = path, arguments["line"], arguments["character"]
        if arguments["operation"] == "hover":
            return Result(await lsp.hover(connection, *place) or "Nothing is known here.")
        is_definition = arguments["operation"] == "goToDefinition"
        find = lsp.definitions if is_definition else lsp.references
        lines = [
            f"{shown(found, ctx.cwd)}:{line}:{character}"
            for found, line, character in await find(connection, *place)
        ]
        return Result(_truncate(lines) or "Nothing was found.")


def _matching_suffix(active: Active[LspServer], path: Path) -> str:
    name = path.name.lower()
    return max(
        (ext for ext in active.component.languages if name.endswith(ext)), key=len, default=""
    )


def _expand_variables(server: LspServer, values: dict[str, str], *keys: str) -> LspServer:
    declared: dict[str, Any] = {key: getattr(server, key) for key in keys}
    return replace(server, **map_strings(declared, lambda t: expand(t, values, defaults=True)[0]))


def _format_diagnostics(connection: Connection, ctx: ExtensionContext) -> str:
    lines = []
    for path, diagnostics in connection.take_diagnostics().items():
        name = shown(path, ctx.cwd)
        lines += [] if diagnostics else [f"{name}: no errors or warnings are left"]
        for each in sorted(diagnostics, key=lambda each: each.severity or 1):
            start, level = each.range.start, "warning" if each.severity == 2 else "error"
            code = f" [{each.code}]" if each.code else ""
            lines.append(
                f"{name}:{start.line + 1}:{start.character + 1}: {level}: {each.message}{code}"
            )
    return _truncate(lines)


def _truncate(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - MAX_LINES} more"] if len(lines) > MAX_LINES else []
    return "\n".join([*lines[:MAX_LINES], *rest])
