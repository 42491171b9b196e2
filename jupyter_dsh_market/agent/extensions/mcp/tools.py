"""Builds the agent's tools from MCP servers' own, and adds two that list and read resources."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ....connectors.mcp.pool import Pool, ServerEntry
from ....connectors.mcp.records import Caller, Json
from ....connectors.mcp.server import Server
from ....connectors.mcp.settings import McpSettings
from ....errors import DshError
from ....remedies import CommandLine
from ....system.secrets import redact
from ...permissions.gate import Gate
from ...permissions.rules import PermissionRule
from ...tools.schemas import check_arguments
from ...types.tool import Call, Result, Tool
from .content import for_model, tool_result
from .elicitation import elicitation
from .names import Parts, aliases, tool_names

MAX_DESCRIPTION_CHARACTERS = 2048

_SERVER = {"type": "string", "description": "The MCP server's name"}
_ANY_TOOL: list[Json] = [{"name": name, "inputSchema": {}} for name in ("a", "b")]
"""The two names have nothing in common, so a rule that covers both covers every tool."""


@dataclass(frozen=True)
class ServerTool:
    entry: ServerEntry
    listed: Json
    """The tool's definition, as the server lists it."""
    tool: Tool

    @property
    def fields(self) -> dict[str, Json]:
        """The schema of each argument. JSON Schema also allows a bare `true` there."""
        properties = self.tool.schema["properties"]
        return {name: each if isinstance(each, dict) else {} for name, each in properties.items()}

    def check(self, arguments: Json) -> None:
        if fault := check_arguments(self.tool, arguments):
            raise DshError(redact(fault), "It was not called.")

    async def call(self, arguments: Json, caller: Caller) -> Json:
        return await _send(self.entry, self.listed["name"], arguments, caller)


def name_parts(entry: ServerEntry, last: str) -> Parts:
    plugin, server = entry.active.origin.namespace, entry.active.component.name
    return (plugin, server, last) if plugin else (server, last)


def server_tools(entries: Iterable[ServerEntry], settings: McpSettings) -> list[ServerTool]:
    return named_tools([(entry, listed) for entry in entries for listed in entry.tools], settings)


def named_tools(
    found: Sequence[tuple[ServerEntry, Json]], settings: McpSettings
) -> list[ServerTool]:
    parts = [name_parts(entry, listed["name"]) for entry, listed in found]
    names = tool_names(parts, settings.prefix, settings.delimiter)
    return [
        ServerTool(entry, listed, _tool(entry, listed, name, aliases(own)))
        for (entry, listed), own, name in zip(found, parts, names, strict=True)
    ]


def agent_tools(found: Iterable[ServerTool]) -> list[Tool]:
    """Return the model's tools. A server that is declared twice has each once, with both names."""
    tools: dict[object, Tool] = {}
    for each in filter(_is_for_the_model, found):
        key = (each.entry.server, each.listed["name"])
        first = tools.get(key)
        tools[key] = replace(first, aliases=first.aliases + each.tool.names) if first else each.tool
    return list(tools.values())


def _is_for_the_model(tool: ServerTool) -> bool:
    """Whether the model may see the tool. An MCP App can have some for its own page alone."""
    meta = tool.listed.get("_meta", {})
    visibility = meta["ui"].get("visibility") if isinstance(meta.get("ui"), dict) else None
    if isinstance(visibility, list):
        return "model" in visibility
    return bool(meta.get("openai/visibility") != "private")


def resource_tools(
    entries: Iterable[ServerEntry], find: Callable[[str], ServerEntry], gate: Gate
) -> list[Tool]:
    """Return the tools for resources, under Claude Code's names, which skills and rules use."""
    offering = [entry for entry in entries if entry.listing.has_resources]
    if not offering:
        return []

    async def list_resources(call: Call) -> Result:
        name = call.arguments.get("server")
        asked = [find(name)] if name else offering
        rows = resource_rows(entry for entry in asked if not _denial(gate, entry, call))
        return Result("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), data=rows)

    async def read(call: Call) -> Result:
        entry = find(call.arguments["server"])
        if rule := _denial(gate, entry, call):
            raise DshError(f"This call is denied. The deny rule {rule} applies.")
        contents = await read_resource(entry, call.arguments["uri"], _caller(entry, call))
        return Result(*for_model(contents))

    servers = ", ".join(entry.name for entry in offering)[:300]
    return [
        Tool(
            "ListMcpResourcesTool",
            f"List the resources and resource templates of MCP servers ({servers}).",
            {"type": "object", "properties": {"server": _SERVER}},
            list_resources,
            effect="none",
            deferrable=True,
        ),
        Tool(
            "ReadMcpResourceTool",
            "Read a resource of an MCP server by its URI.",
            {
                "type": "object",
                "properties": {"server": _SERVER, "uri": {"type": "string"}},
                "required": ["server", "uri"],
            },
            read,
            effect="remote",
            deferrable=True,
            read_only=True,
        ),
    ]


def resource_rows(entries: Iterable[ServerEntry]) -> list[Json]:
    keys = ("uri", "uriTemplate", "name", "description", "mimeType")
    return [
        {"server": entry.name} | {key: each[key] for key in keys if key in each}
        for entry in entries
        for each in (*entry.listing.resources, *entry.listing.templates)
    ]


async def read_resource(entry: ServerEntry, uri: str, caller: Caller) -> list[Json]:
    answer = await entry.ready().request("resources/read", {"uri": uri}, caller)
    return list(answer["contents"])


def denied_servers(gate: Gate, pool: Pool) -> dict[Server, PermissionRule]:
    """Map each denied server to its rule. One declared twice is denied under either name."""
    rules = [rule for rule in gate.denials() if not rule.specifier]
    denied = {}
    for entry in pool.entries.values() if rules else ():
        tools = named_tools([(entry, listed) for listed in _ANY_TOOL], pool.settings)
        covering = (rule for rule in rules if all(rule.concerns(each.tool) for each in tools))
        if entry.server and (rule := next(covering, None)):
            denied[entry.server] = rule
    return denied


def refuse_if_denied(gate: Gate, pool: Pool, entry: ServerEntry) -> None:
    if rule := denied_servers(gate, pool).get(entry.ready()):
        raise DshError(
            f"The MCP server {entry.name} is denied. The deny rule {rule} applies.",
            f"`{CommandLine('deny')}` lists the rules, and where each comes from.",
        )


def _denial(gate: Gate, entry: ServerEntry, call: Call) -> PermissionRule | None:
    """Return any deny rule against the whole server, which covers its resources too."""
    own = replace(call.tool, aliases=aliases(name_parts(entry, call.tool.name)))
    return next((rule for rule in gate.denials() if rule.concerns(own)), None)


def _tool(entry: ServerEntry, listed: Json, name: str, others: Sequence[str]) -> Tool:
    description = listed.get("description") or listed.get("title") or ""
    schema = listed["inputSchema"]
    read_only = bool(listed.get("annotations", {}).get("readOnlyHint"))
    return Tool(
        name,
        description[:MAX_DESCRIPTION_CHARACTERS],
        {**schema, "type": "object", "properties": schema.get("properties") or {}},
        partial(_run, entry, listed["name"]),
        effect="remote",
        plugin=entry.active.origin.namespace,
        aliases=tuple(other for other in others if other != name),
        deferrable=not entry.active.component.always_load,
        read_only=read_only,
        repeatable=read_only and entry.active.component.transport == "stdio",
    )


async def _run(entry: ServerEntry, name: str, call: Call) -> Result:
    return tool_result(await _send(entry, name, dict(call.arguments), _caller(entry, call)))


async def _send(entry: ServerEntry, name: str, arguments: Json, caller: Caller) -> Json:
    return await entry.ready().request("tools/call", {"name": name, "arguments": arguments}, caller)


def _caller(entry: ServerEntry, call: Call) -> Caller:
    return Caller(partial(call.ctx.progress, call.id), elicitation(entry.name, call.ctx.ask))
