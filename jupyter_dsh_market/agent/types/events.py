"""The events that a front end draws during a turn, and the records that a finished turn holds.

`parent` is the id of the `Agent` step that an event belongs to. It is empty for the main agent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .content import Result

Level = Literal["info", "warning"]
StepStatus = Literal["running", "done", "failed", "denied", "interrupted"]
TurnStatus = Literal["done", "stopped", "interrupted", "failed"]


@dataclass(frozen=True)
class Usage:
    """What model requests used. Two of these can be added with `+`."""

    requests: int = 0
    input_tokens: int = 0
    """This includes `cached_tokens`."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """The cost in US dollars, or None if no price is known."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
        )


@dataclass(frozen=True)
class Step:
    """One tool call of a turn.

    Attributes:
        id: Its number within the turn, such as `2`, or `2.1` for a call by a subagent.
        tool: The name of the tool.
        arguments: What the tool was called with. Secrets are masked.
        plugin: The plugin that provides the tool, if any.
        parent: The id of the `Agent` step whose subagent made the call, if any.
        status: `running`, `done`, `failed`, `denied` or `interrupted`.
        result: What the model was told, in `result.text`. It is None until the call ends.
        seconds: How long the tool ran.
    """

    id: str
    tool: str
    arguments: Mapping[str, Any]
    plugin: str = ""
    parent: str = ""
    status: StepStatus = "running"
    result: Result | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Turn:
    """A prompt and all that came of it. `Session.ask` returns one.

    Attributes:
        prompt: The prompt, with secrets masked.
        text: The model's last answer, as Markdown.
        steps: The tool calls, including those of subagents.
        usage: The requests, tokens and cost of the turn.
        model: The name of the model that answered.
        seconds: How long the turn took.
        replayed: Whether the answer came from a recording rather than from the model.
        status: `done`, `stopped` (by a hook or a limit), `interrupted` or `failed`.
        recorded: The date on which a replayed answer was recorded, if the recording says.
        output: The validated value, if the turn was given an `output_type` and is `done`.
        error: Why a turn of `ask_many` has no answer.

    Example:
        >>> turn = session.ask("Plot the prices.")
        >>> [step.arguments["code"] for step in turn.steps if step.tool == "Python"]
    """

    prompt: str
    text: str = ""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    usage: Usage = Usage()
    model: str = ""
    seconds: float = 0
    replayed: bool = False
    status: TurnStatus = "done"
    output: Any = None
    error: str = ""
    recorded: str = ""


@dataclass(frozen=True)
class TurnStarted:
    prompt: str


@dataclass(frozen=True)
class TextDelta:
    """The next piece of a reply, as it streams in."""

    text: str
    kind: Literal["answer", "reasoning"] = "answer"
    parent: str = ""


@dataclass(frozen=True)
class ReplyEnded:
    """The model's reply has ended. A `discarded` reply was cut off, and is requested again."""

    discarded: bool = False
    parent: str = ""


@dataclass(frozen=True)
class StepChanged:
    """A step has begun or, if it has a result, ended. A denied step ends without beginning."""

    step: Step


@dataclass(frozen=True)
class StepProgress:
    id: str
    message: str
    fraction: float | None = None


@dataclass(frozen=True)
class Notice:
    """A line for the user that the model does not see."""

    text: str
    level: Level = "info"
    details: str = ""
    """More text, which a notebook shows when the user unfolds the line."""


@dataclass(frozen=True)
class TurnEnded:
    """The last event of every turn, however it ends."""

    turn: Turn
    rows: tuple[str, ...] | None = None
    """For `ask_many`, the ids of the takes that its rows have in the recording."""


Event = TurnStarted | TextDelta | ReplyEnded | StepChanged | StepProgress | Notice | TurnEnded
