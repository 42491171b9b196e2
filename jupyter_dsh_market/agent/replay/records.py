"""The lines of a recording. `schemas/recording.schema.json` is generated from these."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal

from ..types.messages import Input, Message, Outcome, Part, Reply
from ..types.tool import Result

VERSION: Literal[1] = 1


@dataclass(frozen=True)
class Take:
    """One go at a turn. A turn that goes live again adds a take and leaves the older ones.

    One whose only thread is `receipt N` is no turn. It holds one remote call, which the turn had
    made N times before, and is written as that call begins and again as it ends.
    """

    version: Literal[1]
    prompt: str
    cell: str = ""
    id: str = ""
    after: str = ""
    """A digest of the ids of the turns before it."""
    status: Literal["done", "stopped", "interrupted", "failed"] = "done"
    reason: str = ""
    """Why it was stopped."""
    threads: Mapping[str, tuple[Message, ...]] = field(default_factory=dict)
    """The messages of `main`, and of each subagent under its step's id."""
    completions: Mapping[str, str] = field(default_factory=dict)
    """The model's answers to hooks and to compaction."""
    glimpses: Mapping[str, str] = field(default_factory=dict)
    """The shapes of variables, and a digest of the last error, where the answer rests on them."""
    repeat: int = 0
    """How many turns before it had the same prompt."""
    unfit: Mapping[str, str] = field(default_factory=dict)
    """Why a reply's calls must not run again, by its thread and its index there."""


@dataclass(frozen=True)
class Order:
    """The conversation as it stands, after any change but adding a turn at its end."""

    version: Literal[1]
    conversation: tuple[str, ...]


@dataclass(frozen=True)
class Start:
    """A kernel began with this take, having picked up the turns before it."""

    version: Literal[1]
    start: str


Record = Take | Order | Start


def reply_key(thread: str, index: int) -> str:
    return f"{thread}: {index}"


def receipt_thread(earlier: int) -> str:
    return f"receipt {earlier}"


def receipt_number(take: Take) -> int | None:
    """How often its call had been made before in its turn. None for a take that is no receipt."""
    found = re.fullmatch(r"receipt (\d{1,9})", next(iter(take.threads), ""))
    return int(found[1]) if found else None


def took_effect(outcome: Outcome) -> bool:
    return outcome.recorded and not outcome.result.is_error


def calls_of(take: Take) -> Iterator[tuple[str, Part, Outcome | None]]:
    """Each call, with the key of its reply and what became of it."""
    for thread, messages in take.threads.items():
        for index, (reply, answer) in enumerate(zip_longest(messages, messages[1:])):
            if isinstance(reply, Reply):
                outcomes = iter(answer.outcomes if isinstance(answer, Input) else ())
                for call in reply.calls:
                    yield reply_key(thread, index), call, next(outcomes, None)


def edited_open_notebook(take: Take) -> bool:
    outcomes = (outcome for _, _, outcome in calls_of(take) if outcome)
    data = (each.result.data for each in outcomes if each.tool == "NotebookEdit")
    return any(isinstance(each, dict) and "editedCell" in each for each in data)


def calls_to_run(take: Take) -> Iterator[tuple[str, Part]]:
    """Those that replay makes again, with the key of their reply."""
    for key, call, outcome in calls_of(take):
        if not (outcome and (outcome.recorded or outcome.denied)):
            yield key, call


def for_recording(message: Message) -> Message:
    """Without what replay makes anew: the user's instructions and memory, and local plots."""
    if not isinstance(message, Input):
        return message
    passages = [replace(each, images=()) for each in message.passages if each.replay != "fresh"]
    return replace(message, outcomes=tuple(map(_slim, message.outcomes)), passages=tuple(passages))


def _slim(outcome: Outcome) -> Outcome:
    if outcome.recorded or outcome.tool == "Skill":  # its data says which skill was loaded
        return outcome
    result = Result(outcome.result.text, is_error=outcome.result.is_error)
    return replace(outcome, result=result)
