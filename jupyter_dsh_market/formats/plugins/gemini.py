"""Translates a `gemini-extension.json` into the keys that the other manifests use."""

import re
from collections.abc import Mapping
from typing import Any

from ..text.source_tree import SourceTree
from ..text.values import listed, table, text

MANIFEST = "gemini-extension.json"
CONTEXT_FILE = "GEMINI.md"
_VARIABLES = {
    "extensionPath": "${CLAUDE_PLUGIN_ROOT}",
    "workspacePath": "${CLAUDE_PROJECT_DIR}",
    "pathSeparator": "/",
    "/": "/",
}
_VARIABLE = re.compile(r"\$\{(\w+|/)\}|\$([A-Za-z_]\w*)")
_SERVER_KEYS = {"includeTools": "enabledTools", "excludeTools": "disabledTools"}


def translate(tree: SourceTree, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the manifest with its settings as `userConfig`, and report what has no effect."""
    translated = {**data, **servers_and_settings(data)}
    if "contextFileName" not in data and tree.kind(CONTEXT_FILE) == "file":
        translated["contextFileName"] = CONTEXT_FILE
    remedy = "Whatever else the extension has is loaded."
    if data.get("excludeTools"):
        tree.warn(MANIFEST, "`excludeTools` is not supported.", "Add deny rules of your own.")
    if tree.kind("hooks/hooks.json"):
        tree.warn("hooks/hooks.json", "Gemini's hooks are not supported.", remedy)
    if tree.kind("commands") == "folder":
        tree.warn("commands", "Gemini's TOML commands are not supported.", remedy)
    return translated


def report_unread_context(tree: SourceTree, data: Mapping[str, Any]) -> None:
    """Warn of each context file, for an extension that gives only its servers."""
    for name in map(text, listed(data.get("contextFileName", CONTEXT_FILE))):
        if "contextFileName" in data or tree.kind(name) == "file":
            cause = f"Its context file `{name}` is not read, because there is another manifest."
            tree.warn(MANIFEST, cause, "Put what its servers need in a skill or a rule.")


def servers_and_settings(data: Mapping[str, Any]) -> dict[str, Any]:
    settings = {
        text(each["envVar"]): {
            "title": text(each.get("name")),
            "description": text(each.get("description")),
            "sensitive": each.get("sensitive"),
        }
        for each in map(table, listed(data.get("settings")))
        if each.get("envVar")
    }
    variables = {name: f"${{user_config.{name}:-}}" for name in settings}
    translated: dict[str, Any] = {"userConfig": settings}
    if servers := table(data.get("mcpServers")):
        translated["mcpServers"] = {
            name: _server(table(server), variables) for name, server in servers.items()
        }
    return translated


def _server(config: Mapping[str, Any], settings: Mapping[str, str]) -> dict[str, Any]:
    server = {
        _SERVER_KEYS.get(key, key): _filled(value, {**settings, **_VARIABLES})
        for key, value in config.items()
    }
    if "command" in server and isinstance(env := server.get("env", {}), dict):
        server["env"] = {**settings, **env}
    elif "url" in server and "httpUrl" not in server:
        server.setdefault("type", "sse")
    return server


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    """Rewrite Gemini's variables, and `$NAME` as `${NAME}`."""
    if isinstance(value, dict):
        return {key: _filled(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    return _VARIABLE.sub(lambda m: variables.get(name := m[1] or m[2], f"${{{name}}}"), value)
