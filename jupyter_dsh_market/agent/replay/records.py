"""The lines of a recording. `schemas/recording.schema.json` is generated from these."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from ..types.messages import FileChange, Input, Message, Outcome, Part, Reply
from ..types.recorder import Place

Version = Literal[1, 2]
VERSION: Version = 2


@dataclass(frozen=True)
class RecordedCall:
    """A tool call in a take, and what became of it."""

    place: Place
    part: Part
    outcome: Outcome | None

    @property
    def reply_key(self) -> str:
        return reply_key(self.place[0], self.place[1] - 1)

    @property
    def tool(self) -> str:
        return self.part.tool

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.part.arguments

    @property
    def is_denied(self) -> bool:
        return bool(self.outcome and self.outcome.denied)

    @property
    def runs_again(self) -> bool:
        """Whether replay has to make this call, and cannot use its recorded result."""
        return not (self.outcome and (self.outcome.recorded or self.outcome.denied))

    @cached_property
    def changes(self) -> list[FileChange]:
        """The changes that it made, without the files that it only looked at."""
        return [c for c in self.outcome.changes if c.before != c.after] if self.outcome else []


@dataclass(frozen=True)
class Take:
    """One run of a turn. A turn that goes live again adds a take and leaves the older ones.

    A take whose only thread is `receipt N` is no turn. It holds one remote call, which the turn had
    made N times before, and is written as that call begins and again as it ends.
    """

    version: Version
    prompt: str
    cell: str = ""
    id: str = ""
    after: str = ""
    """A hash of the ids of the takes above it."""
    turns_below: int = 0
    """How many turns at the end of the conversation stayed below it."""
    date: str = ""
    status: Literal["done", "stopped", "interrupted", "failed"] = "done"
    reason: str = ""
    """Why it was stopped."""
    threads: Mapping[str, tuple[Message, ...]] = field(default_factory=dict)
    """The messages of `main`, and of each subagent under its step's id."""
    completions: Mapping[str, str] = field(default_factory=dict)
    """The model's answers to hooks and to compaction."""
    glimpses: Mapping[str, str] = field(default_factory=dict)
    """What the model was shown unasked, as far as the answer can rest on it."""
    background: Mapping[str, str] = field(default_factory=dict)
    """The model's name, and hashes of the instructions, memories and cells that it was given.

    A line holds only what differs from the take above it, with `-` for what is gone.
    """
    packages: Mapping[str, str] = field(default_factory=dict)
    """The versions of the packages that its Python used, by the names that they are imported as."""
    repeat: int = 0
    """How many turns above it had the same prompt."""
    unfit: Mapping[str, str] = field(default_factory=dict)
    """Why a reply's calls must not run again, by its thread and its index there."""

    @cached_property
    def calls(self) -> list[RecordedCall]:
        """The calls of the main thread, and then those of each subagent."""
        return [call for thread in self.threads for call in self._calls_in(thread)]

    @property
    def answer(self) -> str:
        replies = (each for each in self.threads.get("main", ())[::-1] if isinstance(each, Reply))
        return next((reply.text for reply in replies if reply.text), "")

    @property
    def plugins(self) -> set[str]:
        """The plugins whose tools, skills, subagents or folders it used."""
        inputs = (m for thread in self.threads.values() for m in thread if isinstance(m, Input))
        named = "\n".join(each.key for message in inputs for each in message.passages)
        names = re.findall(r"(?m)^(?:skill|subagent):([^:\n]+):", named)
        for call in self.calls:
            text = str(call.arguments)
            if call.outcome:
                names.append(call.outcome.plugin)
                text += call.outcome.result.text if call.tool == "Skill" else ""
            names += re.findall(r"<<dsh:plugin:([^<>|\s]+)", text)
            names += re.findall(r'<skill name="([^":]+):', text)
        return set(filter(None, names))

    @property
    def edited_notebook(self) -> bool:
        """Whether it edited the open notebook, which a turn does only once."""
        edits = (call.outcome for call in self.calls if call.tool == "NotebookEdit")
        data = (outcome.result.data for outcome in edits if outcome)
        return any(isinstance(each, dict) and "editedCell" in each for each in data)

    @property
    def receipt_number(self) -> int | None:
        """How often its call had been made before in its turn. None if it is no receipt."""
        found = re.fullmatch(r"receipt (\d{1,9})", next(iter(self.threads), ""))
        return int(found[1]) if found else None

    def message(self, thread: str, index: int) -> Message | None:
        messages = self.threads.get(thread, ())
        return messages[index] if index < len(messages) else None

    def _calls_in(self, thread: str) -> Iterator[RecordedCall]:
        messages = self.threads[thread]
        for index, (reply, answer) in enumerate(zip_longest(messages, messages[1:]), 1):
            if isinstance(reply, Reply):
                outcomes = iter(answer.outcomes if isinstance(answer, Input) else ())
                for number, part in enumerate(reply.calls):
                    yield RecordedCall((thread, index, number), part, next(outcomes, None))


@dataclass(frozen=True)
class Order:
    """The conversation as it stands, after any change that a take does not describe."""

    version: Version
    conversation: tuple[str, ...]


@dataclass(frozen=True)
class Start:
    """A kernel began with this take, going on from the takes above it. Only 0.1.0 wrote this."""

    version: Version
    start: str


@dataclass(frozen=True)
class Undone:
    """The user threw this take away, so it is not replayed."""

    version: Literal[2]
    undone: str


Record = Take | Order | Start | Undone


def reply_key(thread: str, index: int) -> str:
    return f"{thread}: {index}"
