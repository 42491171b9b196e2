"""Reads language server declarations."""

from typing import Any

from ..records import Diagnostic, LspServer
from ..text.values import count, flag, seconds, table, text, text_table, texts

_KEYS = frozenset(
    (
        *("command", "args", "env", "extensionToLanguage", "fileExtensions", "transport"),
        *("initializationOptions", "settings", "workspaceFolder", "diagnostics"),
        *("startupTimeout", "restartOnCrash", "maxRestarts", "description"),
    )
)


def read_language_servers(
    data: Any, path: str
) -> tuple[tuple[LspServer, ...], tuple[Diagnostic, ...]]:
    declared = table(data).get("lspServers", data)
    if not isinstance(declared, dict):
        remedy = "Map each server's name to its `command` and `extensionToLanguage`."
        return (), (Diagnostic(path, "These are not language servers.", remedy, "error"),)
    servers, diagnostics = [], []
    for name, config in declared.items():
        server = _server(name, table(config))
        if not (server.command and server.languages):
            message = f"The language server {name!r} lacks `command` or `extensionToLanguage`."
            diagnostics.append(Diagnostic(path, message, "Give it both.", "error"))
            continue
        servers.append(server)
        for key in sorted(config.keys() - _KEYS):
            message = f"The key `{key}` of the language server {name!r} is not supported."
            diagnostics.append(Diagnostic(path, message, "The server is used without it."))
    return tuple(servers), tuple(diagnostics)


def _server(name: str, config: Any) -> LspServer:
    languages = text_table(config.get("extensionToLanguage") or config.get("fileExtensions"))
    restarts = count(config.get("maxRestarts")) if flag(config.get("restartOnCrash"), True) else 0
    return LspServer(
        name,
        text(config.get("command")),
        {"." + suffix.lstrip(".").lower(): language for suffix, language in languages.items()},
        args=texts(config.get("args")),
        env=text_table(config.get("env")),
        initialization_options=config.get("initializationOptions"),
        settings=config.get("settings"),
        workspace_folder=text(config.get("workspaceFolder")),
        startup_timeout=seconds(config.get("startupTimeout"), 1000),
        max_restarts=LspServer.max_restarts if restarts is None else restarts,
        diagnostics=flag(config.get("diagnostics"), default=True),
    )
