import pytest

from tests.support.internals.formats import Hook, read_hooks


def claude(event="PreToolUse", matcher="Bash", **handler):
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": "x"} | handler]}]}


@pytest.mark.parametrize(
    "data",
    [
        claude(),
        claude(type=" Command"),
        claude() | {"description": "Guards"},
        {"description": "Guards", "hooks": claude()},
        [{"event": "PreToolUse", "matcher": "Bash", "command": "x"}],
        {"hooks": {"preToolUse": {"matcher": ["Bash"], "hooks": {"command": "x"}}}},
    ],
)
def test_every_shape_of_a_claude_hook_is_the_same_record(data):
    assert read_hooks(data, "h") == ((Hook("PreToolUse", matcher="Bash", command="x"),), ())


@pytest.mark.parametrize(
    ("data", "dialect", "fields"),
    [
        (
            claude(args=["a", 1], asyncRewake=True, statusMessage="s", **{"if": "Bash(git *)"}),
            "claude",
            {"args": ("a", "1"), "background": True, "rewake": True, "condition": "Bash(git *)"},
        ),
        (claude("UserPromptSubmit"), "claude", {"timeout": 30}),
        (claude(type="prompt", prompt="Safe?"), "claude", {"prompt": "Safe?", "timeout": 30}),
        (
            claude(type="http", url="https://example.com", allowedEnvVars=["T"]),
            "claude",
            {"type": "http", "allowed_env": ("T",)},
        ),
        (claude(command="${PLUGIN_ROOT}/x"), "claude", {"protocol": "universal"}),
        (claude(), "cursor", {"protocol": "claude", "cwd": None}),
        (
            claude(command="./x", commandWindows="x.cmd"),
            "codex",
            {"protocol": "codex", "cwd": ".", "command_windows": "x.cmd"},
        ),
        (
            [{"event": "Stop", "command": "x"}],
            "kimi",
            {"protocol": "kimi", "cwd": ".", "timeout": 30},
        ),
        (
            {"version": 1, "beforeShellExecution": [{"command": "x", "failClosed": True}]},
            "claude",
            {"event": "PreToolUse", "protocol": "cursor", "fail_closed": True, "loop_limit": 5},
        ),
        ({"stop": [{"command": "x", "loop_limit": None}]}, "cursor", {"loop_limit": None}),
        (
            {
                "userPromptSubmitted": [
                    {"bash": "x", "powershell": "y", "timeoutSec": 7, "cwd": "."}
                ]
            },
            "claude",
            {"event": "UserPromptSubmit", "protocol": "copilot", "command": "x", "timeout": 7},
        ),
        ({"preToolUse": [{"powershell": "y"}]}, "copilot", {"command": "y", "shell": "powershell"}),
    ],
)
def test_each_dialect_is_translated(data, dialect, fields):
    (hook,), faults = read_hooks(data, "h", dialect)
    assert ({name: getattr(hook, name) for name in fields}, faults) == (fields, ())


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (claude("TeammateIdle"), "event 'TeammateIdle' is not supported"),
        (claude(type="agent"), "type 'agent'"),
        (claude(type="mcp_tool"), "type 'mcp_tool'"),
        (claude(command=["x"]), "no `command`"),
        (claude(matcher="(Bash"), "not a regular expression"),
        (claude(matcher={"tool": "Bash"}), "not text"),
        ({"PreToolUse": ["x"]}, "no `command`"),
    ],
)
def test_a_hook_that_cannot_run_is_an_error_and_the_others_stay(data, named):
    hooks, (fault,) = read_hooks(data | claude("Stop"), "hooks.json")
    assert [hook.event for hook in hooks] == ["Stop"]
    assert (fault.path, fault.severity) == ("hooks.json", "error")
    assert named in fault.message


@pytest.mark.parametrize(
    ("data", "named", "timeout"),
    [
        (claude(retries=2), "`retries`", 600),
        (claude("Stop", **{"if": "Bash"}), "`if`", 600),
        (claude(timeout="soon"), "not a number", 600),
        (claude(timeout=10_000), "milliseconds", 10),
    ],
)
def test_a_doubtful_key_is_a_warning(data, named, timeout):
    (hook,), (fault,) = read_hooks(data, "h")
    assert (hook.timeout, fault.severity) == (timeout, "warning")
    assert named in fault.message
