"""The servers that a deny rule covers whole. A turn never starts one."""

from __future__ import annotations

from ....connectors.mcp.pool import Pool, ServerEntry
from ....connectors.mcp.records import Json
from ....connectors.mcp.server import Server
from ....errors import DshError
from ....remedies import CommandLine
from ...permissions.gate import Gate
from ...permissions.rules import PermissionRule
from .tools import named_tools

_ANY_TOOL: list[Json] = [{"name": name, "inputSchema": {}} for name in ("a", "b")]
"""Their names share nothing, so a rule that covers both covers whatever the server may list."""


def denied_servers(gate: Gate, pool: Pool) -> dict[Server, PermissionRule]:
    """One that is declared twice is denied under either name, as its tools are."""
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
