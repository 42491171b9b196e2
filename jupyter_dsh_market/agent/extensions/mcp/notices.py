"""Tells the user, once, about each MCP server whose tools are missing from a turn."""

from __future__ import annotations

from ....connectors.mcp.pool import Pool
from ....remedies import CommandLine
from ...types.extension import ExtensionContext

_SUMMARIES = {
    "needs login": "MCP servers that need a login: {names}. Run `{mcp} login NAME`.",
    "needs setup": "MCP servers that need setup: {names}. `{mcp}` says what to set.",
    "starting": "MCP servers still starting: {names}. Their tools join when they are ready.",
}


class Notices:
    """Reports servers in the same state on one line, as a dozen may all need a login."""

    def __init__(self) -> None:
        self._reported: set[object] = set()

    def tell(self, ctx: ExtensionContext, pool: Pool) -> None:
        for fault in pool.settings_faults:
            if self._is_new(fault):
                ctx.notice(str(fault), "warning")
        for entry in pool.entries.values():
            for tool, reason in entry.listing.invalid_tools.items():
                if self._is_new((entry.name, tool, reason)):
                    cause = f"The tool {tool} of the MCP server {entry.name} is left out"
                    ctx.notice(f"{cause}, as its definition is not valid ({reason}).", "warning")
        for state in (*_SUMMARIES, "failed"):
            entries = [
                entry
                for entry in pool.entries.values()
                if entry.state == state
                and not (entry.server and entry.server.listing)
                and self._is_new((entry.name, state, entry.failure and entry.failure.summary))
            ]
            if state == "failed" or (len(entries) == 1 and state != "starting"):
                for entry in entries:
                    ctx.notice(str(entry.failure), "warning")
            elif entries:
                names = ", ".join(entry.name for entry in entries)
                ctx.notice(_SUMMARIES[state].format(names=names, mcp=CommandLine("mcp")), "warning")

    def _is_new(self, fact: object) -> bool:
        is_new = fact not in self._reported
        self._reported.add(fact)
        return is_new
