"""What a conversation is made of. Recordings hold these, so they owe nothing to a model library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from .content import Passage, Result
from .events import Turn, Usage

BYTES_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Part:
    """Some of a reply: its answer, its reasoning, or a call."""

    kind: Literal["answer", "reasoning", "call"]
    text: str = ""
    """For a call, arguments that were not a JSON object."""
    id: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    native: Mapping[str, Any] = field(default_factory=dict)
    """What the provider wants back with it, such as a signature."""


@dataclass(frozen=True)
class Reply:
    parts: tuple[Part, ...]
    model: str = ""
    provider: str = ""
    usage: Usage = field(default_factory=Usage)

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if part.kind == "answer")

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "call"]


@dataclass(frozen=True)
class FileChange:
    """Digests of a file's text before and after a call. `-` stands for no file."""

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
    """Whether replay returns it as it is, and does not run the call."""
    changes: tuple[FileChange, ...] = ()
    """To the file of an edit, or to edited files that code changed or opened. Only if recorded."""


@dataclass(frozen=True)
class Input:
    """What the model is told between two replies, in this order."""

    outcomes: tuple[Outcome, ...] = ()
    passages: tuple[Passage, ...] = ()
    prompt: str = ""
    summary: bool = False
    """Whether it stands in for every message before it."""

    @cached_property
    def is_note(self) -> bool:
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
    picked_up: bool = False
    """Whether it was restored from the recording rather than run in this kernel."""
    serial: int = 0
    """Its number among the turns that ran in this kernel."""


def since_summary(messages: Sequence[M], earlier: Sequence[M] = ()) -> list[M]:
    """The messages that the model is still sent. `earlier` ones have been cut already."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, Input) and message.summary:
            return list(messages[index:])
    return [*earlier, *messages]


def flatten(message: Message) -> str:
    """A message as labelled plain text."""
    if isinstance(message, Reply):
        calls = [f"Call of {call.tool}: {dict(call.arguments)}" for call in message.calls]
        lines = [message.text and f"Assistant: {message.text}", *calls]
    else:
        lines = [f"Result of {outcome.tool}: {outcome.result.text}" for outcome in message.outcomes]
        lines += [passage.text for passage in message.passages]
        lines.append(message.prompt and f"User: {message.prompt}")
    return "\n\n".join(filter(None, lines))


def count_tokens(messages: Sequence[Message]) -> int:
    """The provider's last count, and an estimate for what came after it."""
    size = 0
    for message in reversed(messages):
        if isinstance(message, Reply) and message.usage.input_tokens:
            counted = message.usage.input_tokens + message.usage.output_tokens
            return counted + int(size / BYTES_PER_TOKEN)
        size += len(flatten(message).encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN)
