"""The commands that inspect MCP servers, call their tools, and log in to them."""

import asyncio
import json
import os
from contextlib import suppress
from typing import Any

from ...agent.extensions.mcp.content import tool_result
from ...agent.extensions.mcp.tools import ServerTool, resource_rows
from ...agent.tools.results import presentable
from ...agent.types.frontend import Form
from ...connectors.event_loop import wait_for
from ...connectors.mcp.errors import command_line
from ...connectors.mcp.pool import ServerEntry
from ...display.report import Block, Code, Report, Table, Text
from ...errors import DshError
from ...remedies import CommandLine
from ...system.secrets import redact_json
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import one_line
from .status import SERVER, server_report

REMOTE_VARIABLES = ("JUPYTERHUB_SERVICE_PREFIX", "SSH_CONNECTION")
"""If one of these environment variables is set, the user's browser is on another machine."""

_PASTE = Form(
    "Finish logging in",
    "If the browser ends on a page that does not load, paste that page's address here. "
    "If it says that you can close the tab, leave this empty.",
    {"type": "object", "properties": {"address": {"type": "string", "writeOnly": True}}},
)


_ANY_SERVER = Argument("server", "Use only this server.", "optional", complete=SERVER.complete)


@command("mcp tools", _ANY_SERVER)
def tools(context: CommandContext, server: str | None) -> Report:
    """List the tools of one server, or of all."""
    mcp = context.session.mcp
    found = [
        tool
        for each in _working_servers(context, server)
        for tool in mcp.tools_of(each.name).values()
    ]
    rows = [
        {
            "server": each.entry.name,
            "name": each.listed["name"],
            "tool": each.tool.name,
            "description": each.tool.description,
            "schema": each.tool.schema,
        }
        for each in found
    ]
    cells = [(each.tool.name, _usage(each), _first_line(each.tool.description)) for each in found]
    return _listed(rows, Table(("Tool", "Arguments", "Description"), cells), "tools")


@command("mcp resources", _ANY_SERVER)
def resources(context: CommandContext, server: str | None) -> Report:
    """List the resources of one server, or of all. `@server:URI` attaches one to a prompt."""
    rows = resource_rows(_working_servers(context, server))
    cells = [(row["server"], row.get("uri") or row["uriTemplate"], row["name"]) for row in rows]
    return _listed(rows, Table(("Server", "URI", "Name"), cells), "resources")


@command(
    "mcp call",
    SERVER,
    Argument("tool", "The tool's name."),
    Argument("arguments", "The tool's arguments.", "any", "NAME=VALUE"),
)
def call(context: CommandContext, server: str, tool: str, arguments: list[str]) -> Report:
    """Call a tool without a model. Arguments are NAME=VALUE words, or one JSON object."""
    mcp = context.session.mcp
    found = mcp.find_tool(mcp.pool.find(server).name, tool)
    answer = mcp.call(found, _arguments(found, arguments), context.progress)
    result = presentable(tool_result(answer, attach_images=False))
    return Report(redact_json(answer), [Code(result.text)], failed=result.is_error)


@command("mcp logs", SERVER)
def logs(context: CommandContext, server: str) -> Report:
    """Show the end of what a server last wrote to its stderr and its log."""
    entry = context.session.mcp.pool.find(server)
    text = entry.ready().log.latest()
    block: Block = Code(text) if text else Text(f"{entry.name} has logged nothing.", "muted")
    return Report({"server": entry.name, "log": text}, [block])


@command("mcp restart", SERVER)
def restart(context: CommandContext, server: str) -> Report:
    """Restart a server, and list its tools again."""
    entry = context.session.mcp.pool.find(server)
    context.progress(f"Starting {entry.name}")
    wait_for(entry.ready().restart())
    return server_report(entry)


@command(
    "mcp login",
    SERVER,
    Argument("--scope", "Ask for this scope too.", "repeated"),
    Argument("--paste", "Ask for the address that the browser ends on.", "flag"),
    Argument("--callback", "Finish a login with the address that it ended on.", metavar="URL"),
    Argument("--no-wait", "Show the link and return. The kernel waits meanwhile.", "flag"),
    Argument("--redirect-uri", "Send the browser here after the login.", metavar="URI"),
)
def login(
    context: CommandContext,
    server: str,
    scope: list[str],
    paste: bool,
    callback: str | None,
    no_wait: bool,
    redirect_uri: str = "",
) -> Report:
    """Log in to a server with OAuth: show a link to open, and wait for the browser."""
    pool = context.session.mcp.pool
    entry = pool.find(server)
    if not callback:
        url, waiting = wait_for(entry.ready().begin_login(redirect_uri, scope))
        link = Text(f"Open this link to log in to {entry.name}: {url}")
        if no_wait:
            return Report({"server": entry.name, "url": url}, [link, _paste_hint(entry)])
        context.show([link])
        is_remote = any(name in os.environ for name in REMOTE_VARIABLES)
        if paste or (is_remote and not (redirect_uri or pool.settings.redirect_uri)):
            callback = (context.ask(_PASTE) or {}).get("address")
        if not callback:
            context.show([_paste_hint(entry)])
            context.progress("Waiting for the browser")
            wait_for(asyncio.wait([waiting]))
    if callback:
        wait_for(entry.ready().finish_login(callback))
    return server_report(entry)


@command("mcp logout", SERVER)
def logout(context: CommandContext, server: str) -> Report:
    """Delete a server's tokens, and revoke them where that is possible."""
    entry = context.session.mcp.pool.find(server)
    wait_for(entry.ready().log_out())
    return Report({"server": entry.name}, [Text(f"Logged out of {entry.name}.", "success")])


def _working_servers(context: CommandContext, server: str | None) -> list[ServerEntry]:
    """Return the named server, and raise if it does not work. With no name, return all that do."""
    mcp = context.session.mcp
    if server:
        entry = mcp.pool.find(server)
        mcp.tools_of(entry.name)
        return [entry]
    mcp.pool.refresh()
    wait_for(mcp.pool.discover())
    return [each for each in mcp.pool.entries.values() if each.server and each.server.listing]


def _listed(rows: list[dict[str, Any]], table: Table, kind: str) -> Report:
    nothing = Text(f"No {kind}. `{CommandLine('mcp')}` shows the state of each server.", "muted")
    return Report(rows, [table if rows else nothing])


def _usage(tool: ServerTool) -> str:
    required = tool.tool.schema.get("required") or ()
    return " ".join(name if name in required else f"[{name}]" for name in tool.fields)


def _first_line(description: str) -> str:
    return one_line(description.strip().partition("\n")[0], 120)


def _arguments(tool: ServerTool, words: list[str]) -> dict[str, Any]:
    """Read a tool's arguments. Each value is JSON, unless the tool expects a string there."""
    if words and words[0].startswith("{"):
        try:
            return dict(json.loads(" ".join(words)))
        except ValueError as error:
            remedy = "Put the whole object in single quotes."
            raise DshError(f"The arguments are not valid JSON: {error}.", remedy) from error
    arguments: dict[str, Any] = {}
    for name, equals, value in (word.partition("=") for word in words):
        if not equals:
            raise DshError(f"{name!r} is not NAME=VALUE.", f"The tool takes: {_usage(tool)}")
        arguments[name] = value
        if not _takes_text(tool.fields.get(name, {})):
            with suppress(ValueError):  # What is not JSON stays a string, for the tool to judge.
                arguments[name] = json.loads(value)
    return arguments


def _takes_text(field: dict[str, Any]) -> bool:
    return any("string" in str(each.get("type")) for each in (field, *field.get("anyOf", ())))


def _paste_hint(entry: ServerEntry) -> Text:
    line = command_line("login", entry.name, "--callback", "THAT ADDRESS")
    return Text(f"If the browser ends on a page that does not load, run {line}.", "muted")
