"""Reads what a turn said and did, from its cell's outputs or from its take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest
from typing import Any

from ...agent.replay.records import Take
from ...agent.types.messages import Input, Message, Reply
from ...errors import DshError
from ..actions import METADATA_KEY, Action, action_of, hash_words

Output = Mapping[str, Any]


@dataclass(frozen=True)
class ShownTurn:
    parts: list[str | Action | Output] = field(default_factory=list)
    """The model's Markdown, its actions, and the outputs of its code, in their order."""
    status: str = "done"


def turn_in_outputs(outputs: Sequence[Output], prompt: str) -> ShownTurn | None:
    """Return None unless the outputs are a whole turn that answers this very prompt."""
    parts: list[str | Action | Output] = []
    try:
        for output in outputs:
            saved = output.get("metadata", {}).get(METADATA_KEY, {})
            if "turn" in saved:
                is_current = saved["turn"]["prompt"] == hash_words([prompt])
                return ShownTurn(parts, str(saved["status"])) if is_current else None
            if "answer" in saved:
                parts.append("".join(output["data"]["text/plain"]))
            elif "actions" in saved:
                parts += [Action(**{"arguments": {}, **each}) for each in saved["actions"]]
            elif _is_from_code(output):
                parts.append(output)
    except (AttributeError, KeyError, TypeError) as error:
        raise DshError("A saved answer is damaged.", "Run its prompt cell again.") from error
    return None


def turn_in_take(take: Take) -> ShownTurn:
    threads = dict(take.threads)
    parts = list(_thread_parts(threads, "main"))
    while threads:  # A skill can start a subagent without a step.
        parts[:0] = _thread_parts(threads, list(threads)[-1])
    return ShownTurn([*parts], take.status)


def _thread_parts(threads: dict[str, tuple[Message, ...]], name: str) -> Iterator[str | Action]:
    """Take a thread out of `threads`, and yield its parts with those of its subagents."""
    messages: Sequence[Message] = threads.pop(name, ())
    step_ids = (str(number) if name == "main" else f"{name}.{number}" for number in count(1))
    for reply, answer in zip_longest(messages, messages[1:]):
        if not isinstance(reply, Reply):
            continue
        if name == "main" and reply.text.strip():
            yield reply.text
        outcomes = iter(answer.outcomes if isinstance(answer, Input) else ())
        for call in reply.calls:
            yield from _thread_parts(threads, next(step_ids))
            if (outcome := next(outcomes, None)) and not outcome.denied:
                status = "failed" if outcome.result.is_error else "done"
                facts = (status, outcome.plugin, outcome.result.text)
                if action := action_of(call.tool, call.arguments, *facts):
                    yield action


def _is_from_code(output: Output) -> bool:
    """Whether the agent's code made this output, as opposed to a notice or a blanked dialog."""
    data = output.get("data", {})
    is_ours = 'class="dsh-' in "".join(data.get("text/html", ""))
    return output["output_type"] == "stream" or (bool(data) and not is_ours)
