"""The JSON object that a handler is given."""

from pathlib import Path

from ...formats.records import Hook
from ...system.secrets import redact_json
from ..tools.targets import with_absolute_paths
from .dialects import translate_input
from .matching import tool_name
from .occasion import Json, Occasion


def build_input(hook: Hook, occasion: Occasion, transcript: Path, loops: int, serial: int) -> Json:
    """No other turn of the session has the same `serial`."""
    scope, call, fields = occasion.scope, occasion.call, dict(occasion.fields)
    given: Json = {
        "session_id": scope.session.id,
        "prompt_id": f"{scope.session.id}-{len(scope.session.turns) + 1}",
        "transcript_path": str(transcript),
        "cwd": str(scope.cwd),
        "permission_mode": "default",
        "hook_event_name": occasion.event,
    }
    if scope.agent_id:
        given |= {"agent_id": scope.agent_id, "agent_type": scope.agent_type}
    if occasion.event == "SubagentStop":
        given["agent_transcript_path"] = str(transcript)
    if result := fields.pop("result", None):
        if occasion.event == "PostToolUseFailure":
            fields.setdefault("error", result.text)
        else:
            fields["tool_response"] = result.text if result.data is None else result.data
    given |= redact_json(fields)
    if call:
        # The input is not masked: a guard has to see it, and may hand it back changed.
        given["tool_input"] = with_absolute_paths(call)
        given["tool_name"] = tool_name(hook, occasion)
        given["tool_use_id"] = f"{scope.session.id}-{serial}-{call.id}"
    return translate_input(hook, occasion, given, loops)
