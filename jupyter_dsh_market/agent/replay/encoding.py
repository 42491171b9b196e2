"""Converts a take to the line that a recording holds, which suits any machine, and back."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from ...errors import DshError
from ...system.secrets import map_strings, redact_json
from ..types.content import Result
from ..types.messages import Input, Message, Outcome
from .paths.marks import PathMarks, bare
from .paths.quoting import with_local_paths
from .records import Record, Take

LINE: TypeAdapter[Record] = TypeAdapter(
    Record,
    config=ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"),
)


def hidden(take: Take, marks: PathMarks) -> Take:
    """Return a take without secrets, this machine's paths, and what replay makes again."""
    threads = {name: tuple(map(_slim, each)) for name, each in take.threads.items()}
    take = replace(take, threads=threads)
    take = replace(take, unfit=_masked(take))
    take = _rewrite(take, lambda data: map_strings(redact_json(data), marks.hide))
    return replace(take, prompt=bare(take.prompt))


def revealed(take: Take, marks: PathMarks) -> Take:
    """Return a take with this machine's paths in it. A reply that cannot take them is unfit."""
    shown = _rewrite(take, lambda data: map_strings(data, marks.reveal))
    unfit = dict(shown.unfit)
    for recorded, call in zip(take.calls, shown.calls, strict=True):
        assert isinstance(call.arguments, dict)
        try:
            call.arguments.update(with_local_paths(recorded.part, marks) if call.runs_again else {})
        except DshError as error:
            unfit.setdefault(call.reply_key, error.cause)
    return replace(shown, unfit=unfit)


def _masked(take: Take) -> dict[str, str]:
    """Return why each reply whose call holds a secret cannot be replayed, by the reply's key."""
    return {
        call.reply_key: f"A key or password in its {call.tool} call is masked in the recording, "
        "so that call cannot run again. Keep the secret in a variable, and ask for code that uses "
        "it."
        for call in take.calls
        if call.runs_again and redact_json(dict(call.arguments)) != call.arguments
    }


def _slim(message: Message) -> Message:
    """Leave out what replay makes again: the user's instructions and memory, and local plots."""
    if not isinstance(message, Input):
        return message
    passages = [replace(each, images=()) for each in message.passages if each.replay != "fresh"]
    outcomes = map(_slim_outcome, message.outcomes)
    return replace(message, outcomes=tuple(outcomes), passages=tuple(passages))


def _slim_outcome(outcome: Outcome) -> Outcome:
    if outcome.recorded or outcome.tool == "Skill":  # Its data says which skill was loaded.
        return outcome
    result = outcome.result
    slim = Result(result.text, is_error=result.is_error, hashes=result.hashes)
    return replace(outcome, result=slim)


def _rewrite(take: Take, change: Callable[[Any], Any]) -> Take:
    changed = LINE.validate_json(json.dumps(change(_data(take))))
    assert isinstance(changed, Take)
    return changed


def _data(record: Record) -> Any:
    return LINE.dump_python(record, mode="json", exclude_defaults=True, fallback=str)


def to_line(record: Record) -> str:
    return json.dumps(_data(record), ensure_ascii=False)
