"""Reads MCP server declarations, in every shape that other agents write them."""

import re
from collections.abc import Mapping
from typing import Any

from ..records import Diagnostic, Dialect, McpServer, Severity
from ..text.values import (
    count,
    flag,
    keyword,
    misshapen,
    seconds,
    slug,
    table,
    text,
    text_table,
    texts,
    words,
)

Servers = tuple[tuple[McpServer, ...], tuple[Diagnostic, ...]]

_WRAPPERS = ("mcpServers", "mcp_servers", "servers")
_TRANSPORTS: dict[str, Any] = {
    **dict.fromkeys(("stdio", "local"), "stdio"),
    **dict.fromkeys(("http", "streamablehttp", "remote"), "http"),
    **dict.fromkeys(("ws", "websocket"), "ws"),
    "sse": "sse",
}
_SHAPES = {"command": str, "url": str, "args": list, "env": dict, "headers": dict}
_KEYS = frozenset(
    (
        *_SHAPES,
        *("type", "transport", "cwd", "serverUrl", "httpUrl", "http_headers", "env_http_headers"),
        *("env_vars", "headersHelper", "bearer_token_env_var", "bearerTokenEnvVar", "alwaysLoad"),
        *("oauth", "auth", "oauth_resource", "scopes", "enabled", "disabled"),
        *("timeout", "tool_timeout_sec", "toolTimeoutMs", "startup_timeout_sec"),
        *("startupTimeoutMs", "enabledTools", "enabled_tools", "tools"),
        *("disabledTools", "disabled_tools", "name", "title", "description", "note", "icons"),
    )
)


def read_servers(data: Any, path: str, dialect: Dialect = "claude") -> Servers:
    """Read the servers in parsed JSON. One that cannot start is kept, with its `problem` set."""
    declared = server_table(data)
    if not isinstance(declared, dict):
        remedy = 'Write {"mcpServers": {"name": {...}}}.'
        return (), (Diagnostic(path, "These are not MCP servers.", remedy, "error"),)
    servers, diagnostics = [], []
    for name, config in declared.items():
        if name.startswith(("$", "_", "//")) and not isinstance(config, dict):
            continue
        server = read_server(name, table(config), dialect)
        servers.append(server)
        if server.problem:
            # Publishers leave the URL blank on purpose, where each user has their own.
            is_blank = server.transport != "stdio" and not server.url and "url" in table(config)
            is_intended = is_blank and not misshapen(config, _SHAPES)
            diagnostics.append(unusable(server, path, "warning" if is_intended else "error"))
        for key in table(config):
            if key not in _KEYS and not key.startswith(("$", "_", "//")):
                message = f"The key `{key}` of the MCP server {name!r} is not supported."
                diagnostics.append(Diagnostic(path, message, "The server is used without it."))
    return tuple(servers), tuple(diagnostics)


def read_bundle(place: str) -> Servers:
    """Record an MCP bundle (`.mcpb`). It is opened only once its plugin is trusted."""
    name = slug(place.rpartition("/")[2].partition(".")[0]) or "bundle"
    return (McpServer(name, bundle=place),), ()


def server_table(data: Any) -> Any:
    """Return the part of a file that maps names to servers."""
    for key in _WRAPPERS:
        inner = table(table(data).get(key))
        # A bare map may hold a server that is itself named `servers`.
        if key in table(data) and not isinstance(inner.get("command", inner.get("url")), str):
            return data[key]
    return data


def unusable(server: McpServer, path: str, severity: Severity = "error") -> Diagnostic:
    message = f"The MCP server {server.name!r} cannot be used: {server.problem}."
    return Diagnostic(path, message, "Fix it there, or add your own with `mcp add`.", severity)


def read_server(name: str, config: Mapping[str, Any], dialect: Dialect) -> McpServer:
    def first(*keys: str) -> Any:
        return next((config[key] for key in keys if config.get(key) is not None), None)

    def plain(value: Any) -> str:
        """Return text with an editor's `${env:NAME}` rewritten as `${NAME}`."""
        return text(value) if dialect == "v1" else text(value).replace("${env:", "${")

    command, url = plain(config.get("command")), plain(first("url", "serverUrl", "httpUrl")).strip()
    kind = keyword(first("type", "transport")) or ("stdio" if "command" in config else "http")
    transport = _TRANSPORTS.get(re.sub("[-_]", "", kind))
    env = {key: f"${{{key}}}" for key in texts(config.get("env_vars")) if key}
    headers = {key: f"${{{v}}}" for key, v in text_table(config.get("env_http_headers")).items()}
    tools = first("enabledTools", "enabled_tools", "tools")
    return McpServer(
        name,
        transport or "stdio",
        command=command,
        args=tuple(map(plain, texts(config.get("args")))),
        env=env | {key: plain(value) for key, value in table(config.get("env")).items()},
        cwd=plain(config.get("cwd")),
        url=url,
        headers=headers | {k: plain(v) for k, v in table(first("headers", "http_headers")).items()},
        headers_helper=text(config.get("headersHelper")),
        bearer_variable=text(first("bearer_token_env_var", "bearerTokenEnvVar")),
        oauth=_oauth(config),
        startup_timeout=_time(config, "startup_timeout_sec", "startupTimeoutMs"),
        timeout=_time(config, "tool_timeout_sec", "toolTimeoutMs", "timeout"),
        always_load=flag(config.get("alwaysLoad")),
        enabled=flag(config.get("enabled"), default=True) and not flag(config.get("disabled")),
        enabled_tools=words(tools) if isinstance(tools, list) and "*" not in tools else None,
        disabled_tools=words(first("disabledTools", "disabled_tools")),
        expansion=_expansion(config, dialect),
        problem=_problem(config, kind, transport, command if transport == "stdio" else url),
    )


def _expansion(config: Mapping[str, Any], dialect: Dialect) -> Any:
    if dialect == "cursor" and "${env:" not in repr(config):
        return "options"
    return "root" if dialect == "v1" else "environment"


def _time(config: Mapping[str, Any], in_seconds: str, *in_milliseconds: str) -> float | None:
    times = [seconds(config.get(key), 1000) for key in in_milliseconds]
    return seconds(config.get(in_seconds)) or next(filter(None, times), None)


def _oauth(config: Mapping[str, Any]) -> dict[str, Any]:
    given = {**table(config.get("auth")), **table(config.get("oauth"))}
    given = {key.replace("_", "").lower(): value for key, value in given.items()}
    oauth = {
        "client_id": text(given.get("clientid")),
        "client_secret": text(given.get("clientsecret")),
        "callback_port": count(given.get("callbackport")),
        "resource": text(config.get("oauth_resource") or given.get("resource")),
        "scopes": list(words(given.get("scopes") or config.get("scopes"))),
    }
    return {key: value for key, value in oauth.items() if value}


def _problem(config: Mapping[str, Any], kind: str, transport: str | None, target: str) -> str:
    if transport is None:
        return f"the transport {kind!r} is not supported"
    for fault in misshapen(config, _SHAPES):
        return f"its {fault}"
    if not target.strip() and "url" in config and transport != "stdio":
        return "its `url` is blank"
    if not target.strip():
        return "it has no `command`" if transport == "stdio" else "it has no `url`"
    if transport != "stdio" and not re.match(r"(?i)(http|ws)s?://|\$\{", target):
        return "its `url` does not start with http://, https://, ws:// or wss://"
    return ""
