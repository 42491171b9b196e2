"""The servers that a deny rule covers whole. A turn never starts one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....connectors.mcp.pool import ServerEntry
from ....connectors.mcp.records import Json
from ....connectors.mcp.server import Server
from ....errors import DshError
from ....remedies import CommandLine
from ...permissions.rules import PermissionRule
from .tools import named_tools

if TYPE_CHECKING:
    from ...runtime.run_context import RunContext

_ANY_TOOL: list[Json] = [{"name": name, "inputSchema": {}} for name in ("a", "b")]
"""Their names share nothing, so a rule that covers both covers whatever the server may list."""


def denied_servers(ctx: RunContext) -> dict[Server, PermissionRule]:
    """One that is declared twice is denied under either name, as its tools are."""
    rules = [rule for rule in ctx.session.gate.denials() if not rule.specifier]
    pool, denied = ctx.session.mcp.pool, {}
    for entry in pool.entries.values() if rules else ():
        tools = named_tools([(entry, listed) for listed in _ANY_TOOL], pool.settings)
        covering = (rule for rule in rules if all(rule.concerns(each.tool) for each in tools))
        if entry.server and (rule := next(covering, None)):
            denied[entry.server] = rule
    return denied


def refuse_if_denied(ctx: RunContext, entry: ServerEntry) -> None:
    if rule := denied_servers(ctx).get(entry.ready()):
        raise DshError(
            f"The MCP server {entry.name} is denied. The deny rule {rule} applies.",
            f"`{CommandLine('deny')}` lists the rules, and where each comes from.",
        )
