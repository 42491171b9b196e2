"""Translates between Claude Code's hook protocol and those of Codex, Cursor, Kimi and Copilot.

A hook gets Claude Code's input with its own dialect's fields added. Its output is converted to
Claude Code's.
"""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...formats.limits import MARKDOWN_BYTES
from ...formats.records import Hook
from ...formats.text.values import table
from ..types.tool import Tool
from .event import HookEvent, Json

_TOOLS = {
    "codex": {"Edit": "apply_patch", "Write": "apply_patch"},
    "cursor": {"Bash": "Shell", "Edit": "Write", "Agent": "Task"},
    "kimi": {"WebFetch": "FetchURL", "TodoWrite": "TodoList"},
    "copilot": {
        "Bash": "bash",
        "Edit": "edit",
        "Write": "create",
        "Read": "view",
        "Grep": "grep",
        "Glob": "glob",
        "WebFetch": "web_fetch",
        "Agent": "task",
        "AskUserQuestion": "ask_user",
    },
}
_CURSOR_EVENT_TOOLS = {
    "beforeShellExecution": ("Bash",),
    "afterShellExecution": ("Bash",),
    "beforeReadFile": ("Read",),
    "afterFileEdit": ("Edit", "Write", "NotebookEdit"),
}
_UNSTOPPABLE = ("SessionStart", "SessionEnd", "SubagentStart", "PostCompact", "PermissionRequest")
_KIMI_BLOCKING = ("PreToolUse", "UserPromptSubmit", "Stop")


def tool_names(hook: Hook, tool: Tool) -> list[str]:
    """Return every name that selects `tool`, starting with the dialect's own."""
    if _is_mcp(tool):
        short = [f"MCP:{tool.names[-1].rpartition('__')[2]}"] if hook.protocol == "cursor" else []
        return [*short, *reversed(tool.names)]  # Claude's name is the last alias
    own = _TOOLS.get(hook.protocol, {}).get(tool.name, tool.name)
    if own == tool.name:
        return list(tool.names)
    return [own, *tool.names, *(("Edit", "Write") if own == "apply_patch" else ())]


def matcher_subjects(hook: Hook, event: HookEvent) -> list[str] | None:
    """Return what to test the matcher on: [] if it is ignored, None if the hook does not apply."""
    call, native = event.call, hook.native_event
    if call is None:
        if hook.protocol == "kimi" and event.event == "UserPromptSubmit":
            return [event.fields.get("prompt", "")]
        subject = event.subject  # Claude's matchers name a plugin's agent or command bare, too
        return list(dict.fromkeys([subject, subject.rpartition(":")[2]])) if subject else []
    if call.tool.name not in _CURSOR_EVENT_TOOLS.get(native, (call.tool.name,)):
        return None
    if native.endswith("MCPExecution") and not _is_mcp(call.tool):
        return None
    if native.endswith("ShellExecution"):
        return [call.arguments["command"]]
    return tool_names(hook, call.tool)


def can_block(hook: Hook) -> bool:
    if hook.protocol == "kimi":
        return hook.event in _KIMI_BLOCKING
    if hook.protocol == "cursor" and hook.native_event in ("subagentStart", "afterAgentResponse"):
        return hook.native_event == "subagentStart"
    return hook.event not in _UNSTOPPABLE


def answers_in_json(hook: Hook) -> bool:
    """Return whether the hook has to print JSON, because its decision would otherwise be lost."""
    if hook.protocol == "cursor":
        return hook.event in ("PreToolUse", "UserPromptSubmit", "SubagentStart")
    return hook.fail_closed and hook.event in ("PreToolUse", "PermissionRequest")


def translate_input(hook: Hook, event: HookEvent, given: Json, loops: int) -> Json:
    """Add the dialect's fields. `loops` counts how often in a row the hook has blocked a stop."""
    if hook.protocol == "cursor":
        return given | _cursor_input(hook, event, given, loops)
    if hook.protocol == "copilot":
        return given | _copilot_input(event, given)
    if given.get("tool_name") == "apply_patch":
        return given | {
            "tool_input": given["tool_input"] | {"command": _patch(given["tool_input"])}
        }
    return given


def translate_output(hook: Hook, output: Json) -> Json:
    if hook.native_event == "afterAgentResponse":
        return {}
    if hook.protocol == "cursor":
        return _cursor_output(hook, output)
    if hook.protocol == "copilot":
        return _copilot_output(output)
    return output


def _cursor_input(hook: Hook, event: HookEvent, given: Json, loops: int) -> Json:
    ctx, arguments = event.ctx, given.get("tool_input", {})
    fields = {
        "hook_event_name": hook.native_event or hook.event,
        "conversation_id": given["session_id"],
        "generation_id": given["prompt_id"],
        "model": given.get("model", ctx.model),
        "workspace_roots": [str(ctx.loadout.project)],
    }
    response = json.dumps(given.get("tool_response"))
    match hook.native_event:
        case "beforeSubmitPrompt":
            fields["attachments"] = []
        case "beforeShellExecution":
            fields["command"] = arguments["command"]
        case "afterShellExecution":
            fields |= {"command": arguments["command"], "output": event.result_text}
        case "beforeMCPExecution" | "afterMCPExecution":
            name = given["tool_name"].removeprefix("MCP:")
            fields |= {"tool_name": name, "tool_input": json.dumps(arguments)}
            fields |= {"result_json": response} if "tool_response" in given else {}
        case "beforeReadFile":
            fields |= {
                "file_path": arguments["file_path"],
                "content": _text(arguments["file_path"]),
            }
        case "afterFileEdit":
            path = arguments.get("file_path") or arguments["notebook_path"]
            fields |= {"file_path": path, "edits": [_edit(arguments)]}
        case "postToolUse":
            fields["tool_output"] = response
        case "postToolUseFailure":
            fields["error_message"] = given.get("error", "")
        case "stop" | "subagentStop" | "afterAgentResponse":
            text = given.get("last_assistant_message", "")
            fields |= {"status": "completed", "loop_count": loops, "text": text}
    if "agent_type" in given:
        fields |= {"subagent_type": given["agent_type"], "task": given.get("prompt", "")}
    return fields


def _cursor_output(hook: Hook, output: Json) -> Json:
    for_user = output.get("user_message", output.get("userMessage"))
    reason = output.get("agent_message", output.get("agentMessage")) or for_user
    permission = output.get("permission")
    refused = output.get("continue") is False and hook.event == "UserPromptSubmit"
    followup = output.get("followup_message")
    return {
        "env": output.get("env"),
        "systemMessage": None if for_user == reason and (refused or permission) else for_user,
        "decision": "block" if refused or followup or permission == "deny" else None,
        "reason": followup or reason,
        "hookSpecificOutput": {
            # Cursor's guards print "allow" for whatever they do not mind. It is not consent.
            "permissionDecision": None if permission == "allow" else permission,
            "permissionDecisionReason": reason,
            "updatedInput": output.get("updated_input"),
            "additionalContext": output.get("additional_context"),
        }
        | table(output.get("hookSpecificOutput")),
    }


def _copilot_input(event: HookEvent, given: Json) -> Json:
    fields = {
        "sessionId": given["session_id"],
        "transcriptPath": given["transcript_path"],
        "timestamp": round(time.time() * 1000),
    }
    if "tool_input" in given:
        arguments = given["tool_input"]
        path = {"path": arguments["file_path"]} if "file_path" in arguments else {}
        fields |= {"toolName": given["tool_name"], "toolArgs": json.dumps(arguments | path)}
    if "result" in event.fields:
        kind = "failure" if "error" in given else "success"
        fields["toolResult"] = {"resultType": kind, "textResultForLlm": event.result_text}
    return fields


def _copilot_output(output: Json) -> Json:
    specific = {
        "permissionDecision": output.get("permissionDecision"),
        "permissionDecisionReason": output.get("permissionDecisionReason"),
        "updatedInput": output.get("modifiedArgs"),
        "decision": output if "behavior" in output else None,
    }
    return output | {"hookSpecificOutput": specific | table(output.get("hookSpecificOutput"))}


def _is_mcp(tool: Tool) -> bool:
    return tool.names[-1].startswith("mcp__")


def _edit(arguments: Mapping[str, Any]) -> dict[str, str]:
    new = next(
        (arguments[k] for k in ("new_string", "content", "new_source") if k in arguments), ""
    )
    return {"old_string": arguments.get("old_string", ""), "new_string": new}


def _patch(arguments: Mapping[str, Any]) -> str:
    path, edit = arguments["file_path"], _edit(arguments)
    head = (
        [f"*** Add File: {path}"] if "content" in arguments else [f"*** Update File: {path}", "@@"]
    )
    removed = [f"-{line}" for line in edit["old_string"].splitlines()]
    added = [f"+{line}" for line in edit["new_string"].splitlines()]
    return "\n".join(["*** Begin Patch", *head, *removed, *added, "*** End Patch"])


def _text(path: str) -> str:
    if not Path(path).is_file():
        return ""
    with Path(path).open(encoding="utf-8", errors="replace") as file:
        return file.read(MARKDOWN_BYTES)
