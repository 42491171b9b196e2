"""`mcp add` and `mcp remove` edit the user's or the project's mcp.json."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...config import dsh_home
from ...connectors.event_loop import wait_for
from ...connectors.mcp.config import secrets_of
from ...display.report import Report, Text
from ...errors import DshError, NotFoundError
from ...formats.components.mcp import read_server, server_table
from ...formats.templates.placeholders import names
from ...market.loadout.from_folders import project_declarations
from ...remedies import CommandLine
from ...system.files import JsonFile, project_file
from ...system.secrets import SHORTEST_SECRET
from ..context import CommandContext
from ..parser.spec import Argument, command
from .status import SERVER, server_report

_PROJECT = Argument("--project", "Use the project's .dsh/mcp.json, not your own file.", "flag")


@command(
    "mcp add",
    Argument("name", "A name for the server."),
    Argument("target", "Its URL, or its command and arguments.", "rest", "URL|COMMAND"),
    Argument(
        "--transport",
        "Set this only if the URL does not show the transport.",
        choices=("stdio", "http", "sse", "ws"),
    ),
    Argument("--env", "Set an environment variable for the command.", "repeated", "NAME=VALUE"),
    Argument("--header", "Send this header to the URL.", "repeated", "'NAME: VALUE'"),
    _PROJECT,
)
def add(
    context: CommandContext,
    name: str,
    target: list[str],
    transport: str | None,
    env: list[str],
    header: list[str],
    project: bool,
) -> Report:
    """Add a server by its URL or its command, and try it.

    Put `--` before a command that has options of its own. Write a secret as `${NAME}`, in quotes,
    so that it stays in the environment and out of the file and the notebook.
    """
    if not project:  # In the user's file, `./x` would mean a different file in each project.
        target = [str(Path(w).absolute()) if w.startswith(("./", "../")) else w for w in target]
    declaration = _declaration(target, transport, env, header)
    server = read_server(name, declaration, "claude")
    if server.problem:
        raise DshError(f"The server cannot be added: {server.problem}.")
    for key, value in secrets_of(server) if project else ():
        if len(value) >= SHORTEST_SECRET and not names(value):
            raise DshError(
                f"The value of {key} looks like a secret, and the project's file is shared.",
                "Write '${NAME}' in its place and set that variable, or leave out --project.",
            )
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise DshError(f"{name!r} cannot name a server.", "Use letters, digits, `-` and `_`.")
    with _editing(context, project) as (path, servers):
        verb = "Replaced" if name in servers else "Added"
        servers[name] = declaration
    done = Text(f"{verb} {name} in {path}.", "success")
    pool = context.session.mcp.pool
    entry = pool.find(name)
    if not project and (origin := entry.active.origin).kind == "project":
        hidden = Text(f"In this project, the {name} of {origin.id} is used instead.", "warning")
        return replace(server_report(entry, done, hidden), failed=False)
    if entry.server:
        context.progress(f"Starting {name}")
        wait_for(pool.discover(entry.server, insist=True))
    return replace(server_report(entry, done), failed=False)


@command("mcp remove", SERVER, _PROJECT)
def remove(context: CommandContext, server: str, project: bool) -> Report:
    """Remove a server that `mcp add` added, and stop it."""
    pool = context.session.mcp.pool
    with _editing(context, project) as (path, servers):
        if server not in servers:
            origin = pool.find(server).active.origin
            remedy = f"It comes from {origin.id}."
            if origin.kind == "plugin":
                remedy += f" Switch it off with `{CommandLine('disable')}`."
            elif origin.id == ".dsh/mcp.json":
                remedy += " Add --project."
            raise NotFoundError(f"server in {path}", server, remedy=remedy)
        del servers[server]
    pool.refresh()
    return Report({"removed": server, "path": str(path)}, [Text(f"Removed {server} from {path}.")])


@contextmanager
def _editing(context: CommandContext, project: bool) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Edit the servers in an mcp.json. The project stays as trusted or untrusted as it was."""
    market = context.market
    path = project_file(market.project, ".dsh/mcp.json") if project else dsh_home() / "mcp.json"
    was_trusted = project and project_declarations(market).trusted
    with JsonFile(path, version=None, private=not project).edit() as data:
        servers = server_table(data) if data else data.setdefault("mcpServers", {})
        if not isinstance(servers, dict):
            raise DshError(f"{path} holds no object of servers.", "Fix that file.")
        yield path, servers
    if was_trusted:
        for key, digest in project_declarations(market).grants.items():
            market.grant_trust(key, digest)


def _declaration(
    words: Sequence[str], transport: str | None, env: Sequence[str], headers: Sequence[str]
) -> dict[str, Any]:
    if not words:
        raise DshError("`mcp add` needs a URL or a command.", "Put it after the server's name.")
    scheme = re.match(r"(http|ws)s?://", words[0], re.IGNORECASE)
    kind = transport or (scheme[1].lower() if scheme else "stdio")
    if kind != "stdio" and len(words) > 1:
        raise DshError(f"`mcp add` did not expect {words[1]!r} after a URL.")
    if kind == "stdio" and headers:
        raise DshError("A command takes no --header.", "Give it variables with --env.")
    if kind != "stdio" and env:
        raise DshError("A URL takes no --env.", "Give it a key with --header.")
    own = {"command": words[0], "args": words[1:]} if kind == "stdio" else {"url": words[0]}
    extras = {"env": _pairs("--env", "=", env), "headers": _pairs("--header", ":", headers)}
    return {"type": kind, **own, **{key: value for key, value in extras.items() if value}}


def _pairs(option: str, separator: str, words: Sequence[str]) -> dict[str, str]:
    pairs = [word.partition(separator) for word in words]
    if not all(name.strip() and found for name, found, _ in pairs):
        raise DshError(f"{option} takes NAME{separator}VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}
