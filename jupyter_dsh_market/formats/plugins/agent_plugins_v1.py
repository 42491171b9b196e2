"""Checks plugins against agent-plugins.org 1.0.0, the only dialect with a strict specification."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...errors import DshError
from ..components.markdown_components import MarkdownFile
from ..components.mcp import Servers, read_server, unusable
from ..records import Diagnostic, McpServer
from ..text.paths import normalise, outside
from ..text.source_tree import SourceTree
from ..text.values import table, text
from ..validation import validator

SCHEMAS = Path(__file__).with_name("schemas")
_REMEDY = "Follow agent-plugins.org 1.0.0 there."
_SKILL_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def is_v1(data: Any) -> bool:
    """Return whether the file claims to follow any version of the specification."""
    return "agent-plugins.org/" in text(table(data).get("$schema"))


@cache
def _validator(name: str) -> Any:
    return validator(json.loads((SCHEMAS / f"{name}.schema.json").read_bytes()))


def check_manifest(tree: SourceTree, path: str, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the manifest's valid keys. Raises DshError if the specification rejects it."""
    tree.boundary = tree.root  # unlike in Claude's dialect, a link may not reach the marketplace
    if tree.escapes(path):
        raise outside(path)
    checker = _validator("agent-plugin")
    kept = {}
    for key, value in data.items():
        if key not in checker.schema["propertyNames"]["enum"]:
            tree.warn(path, f"The key `{key}` is not in this format, and is ignored.", _REMEDY)
        elif key == "extensions" and not isinstance(value, dict):
            tree.warn(path, "`extensions` is not an object, and is ignored.", _REMEDY)
        else:
            kept[key] = value
    for error in checker.iter_errors(kept):
        raise DshError(f"The manifest is rejected: {_describe_error(error)}.", _REMEDY)
    for name, extension in kept.get("extensions", {}).items():
        if extension.keys() & {"skills", "agents"} and not tree.kind("skills"):
            message = f"Its components are listed under `{name}`, for a build step to copy in."
            tree.warn(path, message, "If the source has a built branch, add that with --ref.")
    return kept


def _describe_error(error: Any, skip: int = 0) -> str:
    place = ".".join(map(str, list(error.path)[skip:]))
    if "propertyNames" in error.schema_path:
        return f"the key `{error.instance}` is not allowed" + (f" in `{place}`" if place else "")
    if "description" in error.schema:
        return f"`{place}` must be {error.schema['description']}"
    return f"in `{place}`, {error.message:.200}" if place else f"{error.message:.200}"


def skill_fault(name: str, document: MarkdownFile) -> str:
    """Describe how a skill breaks the Agent Skills specification. Returns "" if it does not."""
    fields = document.fields
    if not document.is_yaml:
        return "its frontmatter is not valid YAML"
    if fields.get("name") != name:
        return f"its `name` is not that of its folder, {name!r}"
    if not (_SKILL_NAME.fullmatch(name) and name == name.lower() and len(name) <= 64):
        return "its `name` is not 1 to 64 lower-case letters, digits and single inner hyphens"
    if not 0 < len(text(fields.get("description")).strip()) <= 1024:
        return "its `description` is not 1 to 1,024 characters"
    if len(text(fields.get("compatibility"))) > 500:
        return "its `compatibility` is over 500 characters"
    return ""


def is_conformant(name: str, document: MarkdownFile) -> bool:
    fault = skill_fault(name, document)
    if not document.path.endswith("/SKILL.md"):
        fault = "its file is not named exactly SKILL.md"
    if fault:
        document.tree.fail(document.path, DshError(f"The skill is skipped: {fault}.", _REMEDY))
    return not fault


def read_servers(tree: SourceTree, data: Any, path: str) -> Servers:
    """Read `mcp.json`.

    A fault in the file rejects all servers, and one in a server only that one.
    """
    problems: dict[str, str] = {}
    for error in _validator("agent-plugin-mcp").iter_errors(data):
        if len(error.path) < 2:
            message = f"The MCP file is rejected: {_describe_error(error)}."
            return (), (Diagnostic(path, message, _REMEDY, "error"),)
        problems.setdefault(error.path[1], _describe_error(error, skip=2))
    servers = []
    for name, config in data["mcpServers"].items():
        server = read_server(name, table(config), "v1")
        check = _process_problem if server.transport == "stdio" else _endpoint_problem
        servers.append(replace(server, problem=problems.get(name) or check(tree, server)))
    return tuple(servers), tuple(unusable(server, path) for server in servers if server.problem)


def _process_problem(tree: SourceTree, server: McpServer) -> str:
    is_path = server.command.startswith("./")
    if not is_path and re.search(r"[\s/\\]|\$\{", server.command):
        return "its `command` is neither a bare name nor a path that starts with ./"
    folder = re.sub(r"\A\$\{PLUGIN_(ROOT|DATA)\}", ".", server.cwd)
    for key, path in (("command", server.command if is_path else ""), ("cwd", folder)):
        try:
            if tree.escapes(normalise(path)):
                return f"its `{key}` is a link that leaves the plugin"
        except DshError:
            return f"its `{key}` leaves its folder"
    return ""


def _endpoint_problem(_: SourceTree, server: McpServer) -> str:
    try:
        url = urlsplit(server.url)
        host, _port = url.hostname, url.port
    except ValueError:
        host = None
    if not host or not (url.scheme == "https" or (url.scheme == "http" and _is_loopback(host))):
        return "its `url` is neither https nor http on loopback"
    if "@" in url.netloc or "#" in server.url:
        return "its `url` has a user name or a fragment"
    if len({name.lower() for name in server.headers}) < len(server.headers):
        return "a header is repeated in another letter case"
    for name, value in server.headers.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\r\n\0]", value):
            return f"the header {name!r} is not valid in HTTP"
    return ""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
