"""Builds the JSON object that a hook handler is given."""

from pathlib import Path

from ...formats.records import Hook
from ...system.secrets import redact_json
from ..permissions.targets import with_absolute_paths
from .dialects import translate_input
from .event import HookEvent, Json
from .matching import tool_name


def build_input(hook: Hook, event: HookEvent, transcript: Path, loops: int, serial: int) -> Json:
    """Build a handler's input. `serial` is unique to the turn, and makes call ids unique."""
    ctx, call, fields = event.ctx, event.call, dict(event.fields)
    given: Json = {
        "session_id": ctx.session_id,
        "prompt_id": f"{ctx.session_id}-{ctx.turn_number}",
        "transcript_path": str(transcript),
        "cwd": str(ctx.cwd),
        "permission_mode": "default",
        "hook_event_name": event.event,
    }
    if ctx.agent_id:
        given |= {"agent_id": ctx.agent_id, "agent_type": ctx.agent_type}
    if event.event == "SubagentStop":
        given["agent_transcript_path"] = str(transcript)
    if result := fields.pop("result", None):
        if event.event == "PostToolUseFailure":
            fields.setdefault("error", result.text)
        else:
            fields["tool_response"] = result.text if result.data is None else result.data
    given |= redact_json(fields)
    if call:
        # The input is not masked: a guard has to see it, and may hand it back changed.
        given["tool_input"] = with_absolute_paths(call)
        given["tool_name"] = tool_name(hook, event)
        given["tool_use_id"] = f"{ctx.session_id}-{serial}-{call.id}"
    return translate_input(hook, event, given, loops)
