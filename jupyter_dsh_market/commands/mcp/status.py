"""`mcp` reports the state of each server. The commands that start a server use this too."""

from typing import Any

from ...connectors.event_loop import wait_for
from ...connectors.mcp.pool import ServerEntry
from ...display.report import Block, Code, Report, Table, Text, Tone
from ...remedies import CommandLine
from ...system.secrets import redact_url
from ..context import CommandContext
from ..parser.spec import Argument, command

SERVER = Argument("server", "The server's name.", complete=lambda context: context.session.mcp)

_TONES: dict[str, Tone] = {
    "connected": "success",
    "failed": "error",
    **dict.fromkeys(("needs setup", "needs login", "needs trust"), "warning"),
}


@command("mcp", Argument("--no-start", "Do not start servers to learn their state.", "flag"))
def status(context: CommandContext, no_start: bool) -> Report:
    """Show each MCP server's state, origin and number of tools, and why any has failed."""
    pool = context.session.mcp.pool
    pool.refresh()
    if pool.entries and not no_start:
        context.progress("Connecting")
        wait_for(pool.discover(insist=True))
    rows = [_describe(entry) for entry in (*pool.entries.values(), *pool.untrusted)]
    faults = [Text(f"{fault.path}: {fault.message}", "warning") for fault in pool.faults]
    if not rows:
        hint = f"No MCP servers. Install a plugin that has one, or run `{CommandLine('mcp add')}`."
        return Report([], [Text(hint, "muted"), *faults])
    return Report(rows, [*_blocks(rows), *faults])


def server_report(entry: ServerEntry, *before: Block) -> Report:
    """Report the state of one server after a command has tried to start it."""
    row = _describe(entry)
    return Report(row, [*before, *_blocks([row])], failed=entry.failure is not None)


def _describe(entry: ServerEntry) -> dict[str, Any]:
    declared, server, failure = entry.active.component, entry.server, entry.failure
    return {
        "name": entry.name,
        "state": entry.state,
        "origin": entry.active.origin.id,
        "transport": declared.transport,
        "target": redact_url(declared.url or " ".join((declared.command, *declared.args))),
        "protocol": entry.listing.protocol,
        "tools": len(entry.tools) if server and server.listing else None,
        "prompts": len(entry.listing.prompts),
        "resources": len(entry.listing.resources),
        "cause": failure.summary if failure else "",
        "remedy": failure.remedy if failure else "",
        "log": server.log.tail() if server and entry.state in ("failed", "starting") else "",
    }


def _blocks(rows: list[dict[str, Any]]) -> list[Block]:
    cells = [
        (
            row["name"],
            Text(row["state"], _TONES.get(row["state"], "plain")),
            "" if row["tools"] is None else str(row["tools"]),
            row["transport"],
            row["origin"],
        )
        for row in rows
    ]
    blocks: list[Block] = [Table(("Server", "State", "Tools", "Transport", "Origin"), cells)]
    for row in rows:
        if row["cause"] or row["log"]:
            cause = row["cause"] or f"The MCP server {row['name']} is still starting."
            blocks.append(
                Text(f"{cause} {row['remedy']}".strip(), _TONES.get(row["state"], "muted"))
            )
        if row["log"]:
            blocks.append(Code(row["log"]))
    return blocks
