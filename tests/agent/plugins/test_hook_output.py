import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jupyter_dsh_market import DshError
from tests.support.hooks import prints
from tests.support.internals.agent import Handler, combine, read_output
from tests.support.internals.connectors import ProcessResult
from tests.support.internals.formats import EVENTS, Components, Hook
from tests.support.internals.market import Origin
from tests.support.model import call

ORIGIN = Origin("p", "plugin", Path(), Components())
KEYS = st.sampled_from(
    (
        *("hookSpecificOutput", "hookEventName", "permissionDecision", "permissionDecisionReason"),
        *("updatedInput", "updatedToolOutput", "additionalContext", "additional_context", "env"),
        *("decision", "behavior", "message", "interrupt", "reason", "continue", "stopReason"),
        *("systemMessage", "permission", "user_message", "agent_message", "followup_message"),
        *("updated_input", "modifiedArgs", "text", "watchPaths", "", "a=b"),
    )
)
LEAVES = st.sampled_from(
    (None, True, False, 1, float("nan"), "", "x", "deny", "allow", "block", "\ud800", "a\0b")
) | st.just([{"text": "a"}, {"text": 1}, None])
OBJECTS = st.dictionaries(KEYS, LEAVES | st.dictionaries(KEYS, LEAVES, max_size=3), max_size=5)
OUTPUTS = OBJECTS | st.builds(lambda a, b: a | {"hookSpecificOutput": b}, OBJECTS, OBJECTS)


@settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(OUTPUTS | LEAVES, st.sampled_from([0, 0, 1, 2]))
def test_no_output_of_any_dialect_is_more_than_a_failed_hook(output, status):
    finished = ProcessResult(status, json.dumps(output), "")
    for protocol in ("claude", "codex", "cursor", "kimi", "copilot"):
        for event in EVENTS:
            try:
                answer = read_output(Handler(Hook(event, protocol=protocol), ORIGIN), finished)
            except DshError as error:
                str(error).encode()
                continue
            verdict = combine([answer.hook_result])
            texts = [verdict.blocked, verdict.stop, verdict.reason, verdict.output]
            texts += [each.text for each in (*verdict.context, *answer.notices)]
            json.dumps([texts, verdict.arguments], ensure_ascii=False, allow_nan=False).encode()
            for export in answer.exports:
                assert "\0" not in export.name + export.value
                assert export.name.partition("=")[0] == export.name != ""


def cursors(command, **keys):
    return {"beforeShellExecution": [{"command": command, **keys}]}


def claudes(command):
    return {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}


@pytest.mark.parametrize(
    ("hooks", "status", "notice"),
    [
        (cursors(prints({"permission": "deny", "hookSpecificOutput": "x"})), "denied", "blocked"),
        (cursors("echo not json", failClosed=True), "denied", "not a JSON object: not json"),
        (cursors("echo not json"), "done", "not a JSON object"),
        (cursors("true", failClosed=True), "done", ""),
        (claudes(prints({"systemMessage": []}, permissionDecision="deny")), "denied", "not text"),
        (claudes("""echo '{"reason": "a "b""}'"""), "done", "not a JSON object"),
        (claudes("echo checked"), "done", ""),
    ],
)
def test_a_guard_with_faulty_output_is_never_passed_over_in_silence(
    install, session, model, hooks, status, notice
):
    install("guard", {"hooks/hooks.json": {"hooks": hooks}})
    session.frontend.decide = "once"
    model.script(call("Bash", command="touch ran"), "Done")
    assert session.ask("Go").steps[0].status == status
    said = "\n".join(session.frontend.notices)
    assert notice in said if notice else not said
