"""Reads the hooks of every dialect into the same records, with Claude Code's event names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import DshError
from ..limits import MATCHER_SECONDS
from ..records import Diagnostic, Dialect, Hook, Severity
from ..text.values import count, flag, keyword, listed, seconds, table, text, text_table, texts

EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "UserPromptExpansion", "Stop"),
    *("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"),
    *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
)
_TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
_CLAUDE_NAMES = {event.lower(): event for event in EVENTS} | {
    "beforesubmitprompt": "UserPromptSubmit",
    "beforeshellexecution": "PreToolUse",
    "beforemcpexecution": "PreToolUse",
    "beforereadfile": "PreToolUse",
    "aftershellexecution": "PostToolUse",
    "aftermcpexecution": "PostToolUse",
    "afterfileedit": "PostToolUse",
    "afteragentresponse": "Stop",
    "userpromptsubmitted": "UserPromptSubmit",
    "agentstop": "Stop",
}
_REQUIRED = {"command": "command", "prompt": "prompt", "http": "url"}
_HANDLER_KEYS = frozenset(
    (
        *("type", "matcher", "if", "timeout", "statusMessage", "once", "async", "asyncRewake"),
        *("command", "commandWindows", "args", "shell", "cwd", "env", "prompt", "model"),
        *("url", "headers", "allowedEnvVars", "failClosed", "loop_limit", "event"),
        *("bash", "powershell", "timeoutSec", "name", "id", "description", "comment"),
    )
)
_FILE_KEYS = ("description", "version", "$schema")
_COPILOT_KEYS = frozenset({"bash", "powershell", "timeoutSec"})
_LONGEST_TIMEOUT = 3600
_DOES_NOT_RUN = "This hook does not run; the plugin's others do."


def read_hooks(
    data: Any, path: str, dialect: Dialect = "claude"
) -> tuple[tuple[Hook, ...], tuple[Diagnostic, ...]]:
    """Read the hooks in parsed JSON. `dialect` is used only where the data's shape is ambiguous."""
    reader = _Reader(path, dialect)
    hooks = []
    for event, handler, is_grouped in reader.handlers(data):
        try:
            hooks.append(reader.hook(event, handler, is_grouped))
        except DshError as error:
            reader.report(error.cause, error.remedy, "error")
    return tuple(hooks), tuple(dict.fromkeys(reader.diagnostics))


def matcher_finds(matcher: str, subject: str) -> bool:
    """Search `subject` with a hook's matcher. Raises DshError if the search takes too long."""
    import regex  # unlike `re`, it takes a timeout

    try:
        return bool(regex.search(matcher, subject, timeout=MATCHER_SECONDS))
    except (TimeoutError, regex.error) as error:
        cause = f"The matcher {matcher!r} could not be applied: {error}."
        raise DshError(cause, "Its author has to simplify it.") from error


def _check_matcher(matcher: str) -> None:
    try:  # JavaScript names its groups without the P
        re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))
    except (re.error, RecursionError, OverflowError) as error:
        cause = f"The matcher {matcher!r} is not a regular expression: {error}."
        raise DshError(cause, 'Write "Bash|Edit", or "mcp__.*".') from error


def check_shell_line(line: str) -> None:
    """Raise DshError if a shell line uses a plugin option, whose value could inject a command."""
    if found := re.search(r"\$\{user_config\.[^}]*\}", line):
        raise DshError(
            f"{found[0]} cannot go into a shell command.",
            "Its author has to read CLAUDE_PLUGIN_OPTION_<KEY>, or give the hook `args`.",
        )


class _Reader:
    def __init__(self, path: str, dialect: Dialect) -> None:
        self.path = path
        self.dialect = dialect
        self.diagnostics: list[Diagnostic] = []

    def report(self, message: str, remedy: str, severity: Severity = "warning") -> None:
        self.diagnostics.append(Diagnostic(self.path, message, remedy, severity))

    def handlers(self, data: Any) -> Iterator[tuple[str, Mapping[str, Any], bool]]:
        """Yield each event, handler, and whether the handler was in a Claude-style group."""
        data = table(data).get("hooks", data)
        if isinstance(data, list):
            pairs = [(text(table(item).get("event")), item) for item in data]
        elif isinstance(data, dict):
            events = (event for event in data if event not in _FILE_KEYS)
            pairs = [(event, item) for event in events for item in listed(data[event])]
        else:
            pairs = []
            self.report("These are not hooks.", "Map each event to a list of hooks.", "error")
        for event, item in pairs:
            if "hooks" in table(item):
                shared = {key: value for key, value in item.items() if key != "hooks"}
                yield from ((event, shared | table(one), True) for one in listed(item["hooks"]))
            else:
                yield event, table(item), False

    def hook(self, native: str, handler: Mapping[str, Any], is_grouped: bool) -> Hook:
        event = _CLAUDE_NAMES.get(native.lower())
        if event is None:
            raise DshError(f"The hook event {native!r} is not supported.", _DOES_NOT_RUN)
        protocol = self.protocol(native, handler, is_grouped)
        command = text(handler.get("command") or handler.get("bash"))
        kind = self.kind(native, {**handler, "command": command or handler.get("powershell")})
        self.check_keys(native, event, handler)
        return Hook(
            event,
            kind,
            matcher=self.matcher(native, handler),
            condition=text(handler.get("if")),
            command=command or text(handler.get("powershell")),
            command_windows=text(handler.get("commandWindows")),
            args=texts(handler["args"]) if "args" in handler else None,
            shell=text(handler.get("shell")) if command or kind != "command" else "powershell",
            cwd=_folder(protocol, command, handler),
            env=text_table(handler.get("env")),
            prompt=text(handler.get("prompt")),
            model=text(handler.get("model")),
            url=text(handler.get("url")),
            headers=text_table(handler.get("headers")),
            allowed_env=texts(handler.get("allowedEnvVars")),
            timeout=self.timeout(native, handler) or _default_timeout(event, kind, protocol),
            background=flag(handler.get("async")) or flag(handler.get("asyncRewake")),
            rewake=flag(handler.get("asyncRewake")),
            once=flag(handler.get("once")),
            fail_closed=flag(handler.get("failClosed")),
            loop_limit=count(handler.get("loop_limit", 5)) if protocol == "cursor" else None,
            status_message=text(handler.get("statusMessage")),
            protocol=protocol,
            native_event=native if protocol in ("cursor", "copilot") else "",
        )

    def protocol(self, native: str, handler: Mapping[str, Any], is_grouped: bool) -> Dialect:
        """Tell a hook's dialect from its content, because Cursor and Claude use the same path."""
        if handler.keys() & _COPILOT_KEYS or native in ("userPromptSubmitted", "agentStop"):
            return "copilot"
        if native[0].islower() and not is_grouped:
            return "copilot" if self.dialect == "copilot" else "cursor"
        if self.dialect in ("codex", "kimi", "universal"):
            return self.dialect
        uses_neutral_root = re.search(r"\$\{?PLUGIN_(ROOT|DATA)", text(handler.get("command")))
        return "universal" if uses_neutral_root else "claude"

    def kind(self, native: str, handler: Mapping[str, Any]) -> Any:
        kind = keyword(handler.get("type")) or "command"
        if kind not in _REQUIRED:
            cause = f"A {native} hook has the type {kind!r}, which is not supported."
            raise DshError(cause, _DOES_NOT_RUN)
        if not (isinstance(value := handler.get(_REQUIRED[kind]), str) and value.strip()):
            raise DshError(f"A {native} hook has no `{_REQUIRED[kind]}`.", "Give it one, as text.")
        return kind

    def matcher(self, native: str, handler: Mapping[str, Any]) -> str:
        matcher = handler.get("matcher")
        if isinstance(matcher, dict):
            raise DshError(f"The matcher of a {native} hook is not text.", 'Write "Bash|Edit".')
        matcher = "|".join(texts(matcher))
        if not re.fullmatch(r"[\w\s,|-]*|\*", matcher):
            _check_matcher(matcher)
        return matcher

    def check_keys(self, native: str, event: str, handler: Mapping[str, Any]) -> None:
        for key in handler:
            if key not in _HANDLER_KEYS and not key.startswith(("_", "$", "//")):
                message = f"The key `{key}` of a {native} hook is not supported."
                self.report(message, "The hook runs without it.")
        if handler.get("if") and event not in _TOOL_EVENTS:
            message = f"A {native} hook has `if`, which only tool events can meet."
            self.report(message, "Remove `if`, or the hook never runs.")

    def timeout(self, native: str, handler: Mapping[str, Any]) -> float | None:
        written = handler.get("timeout", handler.get("timeoutSec"))
        timeout = seconds(written)
        if timeout is None and written is not None:
            self.report(
                f"A {native} hook's timeout is not a number above 0.", "Give it in seconds."
            )
        if timeout is None or timeout <= _LONGEST_TIMEOUT:
            return timeout
        message = f"A {native} hook has a timeout of {timeout:g}, which is taken as milliseconds."
        self.report(message, "Give it in seconds.")
        return timeout / 1000


def _folder(protocol: Dialect, command: str, handler: Mapping[str, Any]) -> str | None:
    if protocol in ("cursor", "kimi") or (protocol == "codex" and command.startswith("./")):
        return "."
    folder = text(handler.get("cwd"))
    return None if folder in ("", ".") else folder


def _default_timeout(event: str, kind: str, protocol: Dialect) -> float:
    if kind == "prompt" or event == "UserPromptSubmit" or protocol in ("kimi", "copilot"):
        return 30
    return 1.5 if event == "SessionEnd" else 600
