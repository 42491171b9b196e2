import pytest

from tests.support.internals.formats import (
    LspServer,
    McpServer,
    read_language_servers,
    read_servers,
)

URL = "https://example.com/mcp"


@pytest.mark.parametrize("wrapper", ["mcpServers", "mcp_servers", "servers", None])
def test_each_shape_of_file_gives_the_same_servers(wrapper):
    servers = {"servers": {"command": "x", "args": [80], "env": {"DEBUG": True}}}
    expected = McpServer("servers", command="x", args=("80",), env={"DEBUG": "true"})
    assert read_servers({wrapper: servers} if wrapper else servers, "m") == ((expected,), ())


@pytest.mark.parametrize(
    ("config", "dialect", "fields"),
    [
        ({"type": "local", "command": "x"}, "copilot", {"transport": "stdio"}),
        ({"url": URL}, "kimi", {"transport": "http"}),
        ({"type": "streamable-http", "url": URL}, "claude", {"transport": "http"}),
        ({"transport": "sse", "url": URL}, "kimi", {"transport": "sse"}),
        ({"type": "ws", "url": "wss://example.com"}, "claude", {"transport": "ws"}),
        (
            {"url": URL, "oauth": {"clientId": "a", "callbackPort": 80}, "timeout": 1500},
            "claude",
            {"oauth": {"client_id": "a", "callback_port": 80}, "timeout": 1.5},
        ),
        (
            {"url": URL, "bearer_token_env_var": "T", "oauth_resource": "r", "tool_timeout_sec": 9},
            "codex",
            {"bearer_variable": "T", "oauth": {"resource": "r"}, "timeout": 9},
        ),
        ({"command": "x", "env_vars": ["T"]}, "codex", {"env": {"T": "${T}"}}),
        (
            {"url": "${URL}", "auth": {"CLIENT_ID": "${ID}", "scopes": ["a"]}},
            "cursor",
            {"oauth": {"client_id": "${ID}", "scopes": ["a"]}, "expansion": "options"},
        ),
        (
            {"command": "x", "args": ["${env:T}"]},
            "cursor",
            {"args": ("${T}",), "expansion": "environment"},
        ),
        (
            {"command": "x", "enabled": False, "startupTimeoutMs": 500, "enabledTools": []},
            "kimi",
            {"enabled": False, "startup_timeout": 0.5, "enabled_tools": ()},
        ),
        ({"command": "x", "tools": ["*"]}, "copilot", {"enabled_tools": None}),
    ],
)
def test_each_dialect_is_translated(config, dialect, fields):
    (server,), faults = read_servers({"s": config}, "m", dialect)
    assert ({name: getattr(server, name) for name in fields}, faults) == (fields, ())


@pytest.mark.parametrize(
    ("config", "problem", "severity"),
    [
        ({"type": "http", "url": ""}, "its `url` is blank", "warning"),
        ({"type": "stdio"}, "it has no `command`", "error"),
        ({"type": "pigeon", "url": URL}, "the transport 'pigeon' is not supported", "error"),
        ({"command": "x", "args": "-a -b"}, "its `args` is not a list", "error"),
        ("npx x", "it has no `url`", "error"),
    ],
)
def test_an_unusable_server_is_listed_with_a_diagnostic(config, problem, severity):
    (bad, good), (fault,) = read_servers({"bad": config, "good": {"url": URL}}, ".mcp.json")
    assert (bad.problem, good.problem, fault.severity) == (problem, "", severity)
    assert problem in fault.message


def test_an_unknown_key_of_a_server_is_named():
    (server,), (fault,) = read_servers({"s": {"command": "x", "envFile": ".env"}}, "m")
    assert not server.problem
    assert "`envFile`" in fault.message


def test_language_servers_are_read_and_a_bad_one_is_named():
    good = {"command": "ls", "extensionToLanguage": {"PY": "python"}, "startupTimeout": 2000}
    data = {"good": good | {"restartOnCrash": False}, "bad": {"command": "x"}}
    servers, (fault,) = read_language_servers(data, ".lsp.json")
    assert servers == (
        LspServer("good", "ls", {".py": "python"}, startup_timeout=2, max_restarts=0),
    )
    assert "'bad'" in fault.message
