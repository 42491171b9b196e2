"""Interprets a hook handler's exit status and output."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import DshError
from ...formats.text.source_tree import is_too_deep
from ...formats.text.values import table, text
from ...system.processes import ProcessResult
from ...system.secrets import redact
from ..tools.results import presentable
from ..types.events import Notice
from ..types.extension import Passage
from ..types.hook_result import HookResult, Permission
from ..types.tool import Result
from .dialects import answers_in_json, can_block, translate_output
from .environment import Export
from .event import STOP_EVENTS, Handler, Json
from .handlers import BLOCKING, GOES_ASYNC

LONGEST_OUTPUT = 10_000
LONGEST_NOTICE = 2000

_TEXT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_UNSUPPORTED = ("sessionTitle", "initialUserMessage", "watchPaths")
_PERMISSIONS: dict[str, Permission] = {
    "allow": "allow", "approve": "allow", "ask": "ask", "defer": "ask", "deny": "deny"
}  # fmt: skip


@dataclass(frozen=True)
class HandlerOutput:
    hook_result: HookResult = field(default_factory=HookResult)
    notices: tuple[Notice, ...] = ()
    exports: tuple[Export, ...] = ()
    """The variables that it sets for later shell calls."""


def read_output(handler: Handler, finished: ProcessResult) -> HandlerOutput:
    """Interpret a handler's output. Raises DshError if the handler failed without deciding."""
    if announcement := GOES_ASYNC.match(finished.stdout):
        handler = replace(handler, hook=replace(handler.hook, background=True))
        finished = replace(finished, stdout=finished.stdout[announcement.end() :])
    hook, output = handler.hook, _parse(finished.stdout)
    if output is None and finished.status not in (0, BLOCKING):
        raise DshError(f"it exited with status {finished.status}. {_tail(finished.stderr)}".strip())
    if output is None:
        output = _from_text(handler, finished.stdout.strip()) if finished.status == 0 else {}
    else:
        output = translate_output(hook, output)
    try:
        return _interpret(handler, output, finished)
    except DshError as error:  # a fault elsewhere in its output must not undo a refusal
        if finished.status != BLOCKING and not _refuses(handler, output):
            raise
        reason = finished.stderr.strip() or f"Its reason is unknown: {error}"
        return _interpret(handler, {}, replace(finished, status=BLOCKING, stderr=reason))


def failure(handler: Handler, error: Exception) -> HandlerOutput:
    """Warn that a handler failed. The action goes ahead, unless the hook is fail-closed."""
    cause = f"The {handler.label} failed: {error}"
    answer = HandlerOutput(notices=(_notice(cause),))
    if handler.hook.fail_closed and handler.hook.event not in STOP_EVENTS:
        return replace(answer, hook_result=_block(handler, HookResult(), redact(cause)))
    return answer


def passage(handler: Handler, text: str) -> Passage:
    return Passage("hooks", f"From the {handler.label}:\n{_bounded(text)}")


def _from_text(handler: Handler, printed: str) -> Json:
    is_context = handler.hook.event in _TEXT_IS_CONTEXT
    if printed and (answers_in_json(handler.hook) or (printed[0] == "{" and not is_context)):
        raise DshError(f"its output is not a JSON object: {_tail(printed)}")
    return {"additionalContext": printed} if is_context else {}


def _refuses(handler: Handler, output: Json) -> bool:
    event, specific = handler.hook.event, table(output.get("hookSpecificOutput"))
    behavior = table(specific.get("decision")).get("behavior")
    choices = (output.get("decision"), specific.get("permissionDecision"), behavior)
    is_own = (specific.get("hookEventName") or event) == event
    return is_own and any(choice in ("block", "deny") for choice in choices)


def _interpret(handler: Handler, output: Json, finished: ProcessResult) -> HandlerOutput:
    hook = handler.hook
    specific = _field(output, "hookSpecificOutput", dict) or {}
    if (named := specific.get("hookEventName") or hook.event) != hook.event:
        raise DshError(f"its output is for the event {named}")
    notices = [
        _notice(f"The {handler.label} asked for `{key}`, which is not supported.")
        for key in _UNSUPPORTED
        if specific.get(key)
    ]
    if message := _field(output, "systemMessage", str):
        notices.append(Notice(f"{handler.label}: {_tail(message)}"))
    hook_result = _decision(handler, output, specific)
    reason = _objection(hook_result, output, finished)
    context = (
        _field(specific, "additionalContext", str)
        or _field(output, "additionalContext", str)
        or _field(output, "additional_context", str)
    )
    if context:
        hook_result = replace(hook_result, context=(passage(handler, context),))
    if reason is not None:
        reason = _bounded(reason or message or f"The {handler.label} gave no reason.")
        hook_result = _block(handler, hook_result, reason)
        outcome = "objected" if hook_result.blocked is None or hook.background else "blocked"
        said = "." if message and reason == message.strip() else f": {reason}"
        notices.append(_notice(f"The {handler.label} {outcome}{said}"))
    return HandlerOutput(
        hook_result, tuple(notices), _exports(output) if hook.event == "SessionStart" else ()
    )


def _exports(output: Json) -> tuple[Export, ...]:
    variables = _field(output, "env", dict) or {}
    exports = tuple(Export(name, text(value)) for name, value in variables.items())
    for export in exports:  # no process could be started with it
        if not export.name or "=" in export.name or "\0" in export.name + export.value:
            raise DshError(f"{export.name!r} in its `env` cannot be a variable")
    return exports


def _decision(handler: Handler, output: Json, specific: Json) -> HookResult:
    """Read the permission, rewrites and stop request from the output."""
    event, stop = handler.hook.event, None
    if output.get("continue") is False:
        stop = redact(_field(output, "stopReason", str) or f"The {handler.label} ended the turn.")
    if event == "PreToolUse":
        choice = _field(specific, "permissionDecision", str)
        choice = choice or ("approve" if output.get("decision") == "approve" else None)
        reason = _field(specific, "permissionDecisionReason", str) or _field(output, "reason", str)
        arguments = _field(specific, "updatedInput", dict)
    elif event == "PermissionRequest":
        decision = _field(specific, "decision", dict) or {}
        choice, reason = _field(decision, "behavior", str), _field(decision, "message", str)
        arguments = _field(decision, "updatedInput", dict)
        if choice == "deny" and decision.get("interrupt"):
            stop = redact(reason or f"The {handler.label} ended the turn.")
    else:
        changed = specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput"))
        return HookResult(stop=stop, output=_as_text(changed) if event == "PostToolUse" else None)
    if choice and choice not in _PERMISSIONS:
        raise DshError(f"{choice!r} is not a permission decision")
    permission = _PERMISSIONS.get(choice or "")
    if handler.hook.protocol == "kimi" and permission != "deny":
        permission = None
    return HookResult(
        stop=stop, permission=permission, reason=redact(reason or ""), arguments=arguments
    )


def _objection(hook_result: HookResult, output: Json, finished: ProcessResult) -> str | None:
    """Return why the handler blocks the action, which may be empty, or None if it does not."""
    specific = output.get("hookSpecificOutput") or {}
    reason = None
    if hook_result.permission == "deny":
        reason = hook_result.reason
    elif specific.get("permissionDecision") == "deny":  # Kimi's way to block any event
        reason = _field(specific, "permissionDecisionReason", str) or ""
    elif output.get("decision") in ("block", "deny"):
        reason = _field(output, "reason", str) or ""
    if finished.status == BLOCKING:
        return reason or finished.stderr.strip()
    return reason


def _block(handler: Handler, hook_result: HookResult, reason: str) -> HookResult:
    if handler.hook.event == "PreToolUse" or hook_result.permission == "deny":
        return replace(hook_result, blocked=reason, permission="deny", reason=reason)
    heeded = handler.hook.rewake or can_block(handler.hook)
    return replace(hook_result, blocked=reason) if heeded else hook_result


def _parse(stdout: str) -> Json | None:
    """Parse a JSON object. NaN and lone surrogates are replaced, and deep nesting is refused."""
    try:
        value = json.loads(stdout.lstrip("\ufeff \t\r\n"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict) or is_too_deep(value):
        return None
    return table(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))


def _field(data: Json, key: str, kind: type) -> Any:
    value = data.get(key)
    if value is not None and not isinstance(value, kind):
        raise DshError(f"`{key}` in its output is not {'text' if kind is str else 'an object'}")
    return value


def _as_text(value: Any) -> str | None:
    """Convert a new result to text. It may be text, MCP content blocks or the tool's object."""
    match value:
        case None | str():
            return value
        case [{"text": str()}, *_]:
            return "\n".join(text(table(block).get("text")) for block in value)
    return json.dumps(value, ensure_ascii=False)


def _bounded(text: str) -> str:
    return presentable(Result(text.strip()), LONGEST_OUTPUT).text


def _notice(text: str) -> Notice:
    text = redact(text)
    return Notice(text if len(text) <= LONGEST_NOTICE else text[:LONGEST_NOTICE] + "…", "warning")


def _tail(text: str) -> str:
    return redact(text).strip()[-LONGEST_NOTICE // 2 :]
