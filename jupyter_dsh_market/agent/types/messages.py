"""The messages of a conversation. Recordings store them, so they depend on no model library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from .content import Passage, Result
from .events import Turn, Usage

BYTES_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Part:
    """One part of a reply: answer text, reasoning, or a tool call."""

    kind: Literal["answer", "reasoning", "call"]
    text: str = ""
    """In a call, this holds the arguments if they were not a JSON object."""
    id: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    native: Mapping[str, Any] = field(default_factory=dict)
    """Data that the provider needs sent back with this part, such as a signature."""


@dataclass(frozen=True)
class Reply:
    parts: tuple[Part, ...]
    model: str = ""
    provider: str = ""
    usage: Usage = field(default_factory=Usage)
    warning: str = ""
    """What the user is told with it, such as that it was cut short."""
    native: Mapping[str, Any] = field(default_factory=dict)
    """What the provider said about this reply that decides how later requests must be made."""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if part.kind == "answer")

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "call"]


@dataclass(frozen=True)
class FileChange:
    """The hashes of a file before and after a call. `-` means that there was no file."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Outcome:
    """What became of the call with this `id`."""

    id: str
    tool: str
    result: Result
    plugin: str = ""
    denied: bool = False
    recorded: bool = False
    """Whether replay uses this outcome and does not run the call again."""
    changes: tuple[FileChange, ...] = ()
    """In a recording, the files that the call wrote or removed, or the one that it read."""
    repeatable: bool = False
    """Whether replay makes the call again if it can, although it is `recorded`."""


@dataclass(frozen=True)
class Input:
    """What the model is sent between two replies. The fields are sent in this order."""

    outcomes: tuple[Outcome, ...] = ()
    passages: tuple[Passage, ...] = ()
    prompt: str = ""
    summary: bool = False
    """Whether it is a summary that replaces every message before it."""

    @cached_property
    def has_context(self) -> bool:
        """Whether it has passages, or a tool's data, such as which skill was loaded."""
        has_data = any(isinstance(each.result.data, dict) for each in self.outcomes)
        return bool(self.passages) or self.summary or has_data


Message = Input | Reply
M = TypeVar("M", bound=Message)


@dataclass(eq=False)
class SavedTurn:
    """A finished turn, as the conversation holds it."""

    turn: Turn
    cell: str
    messages: tuple[Message, ...]
    loaded: Mapping[str, Passage] = field(default_factory=dict)
    """The skills that the user loaded for it. They are kept when its cell is run again."""
    id: str = ""
    """The id of its take, once it is in the recording."""
    is_restored: bool = False
    """Whether it was restored from the recording rather than run in this kernel."""
    serial: int = 0
    """Its number among the turns that ran in this kernel."""
    cell_prompt: str | None = None
    """The prompt that the open notebook showed in its cell, or None if we never saw the cell."""


def since_summary(messages: Sequence[M], earlier: Sequence[M] = ()) -> list[M]:
    """Return the messages from the last summary on. `earlier` has already been cut this way."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, Input) and message.summary:
            return list(messages[index:])
    return [*earlier, *messages]


def flatten(message: Message) -> str:
    """Return a message as plain text, with a label for each speaker."""
    if isinstance(message, Reply):
        calls = [f"Call of {call.tool}: {dict(call.arguments)}" for call in message.calls]
        lines = [message.text and f"Assistant: {message.text}", *calls]
    else:
        lines = [f"Result of {outcome.tool}: {outcome.result.text}" for outcome in message.outcomes]
        lines += [passage.text for passage in message.passages]
        lines.append(message.prompt and f"User: {message.prompt}")
    return "\n\n".join(filter(None, lines))


def count_tokens(messages: Sequence[Message]) -> int:
    """Return the provider's last count of tokens, plus an estimate for the later messages."""
    size = 0
    for message in reversed(messages):
        if isinstance(message, Reply) and message.usage.input_tokens:
            counted = message.usage.input_tokens + message.usage.output_tokens
            return counted + int(size / BYTES_PER_TOKEN)
        size += len(flatten(message).encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN)
