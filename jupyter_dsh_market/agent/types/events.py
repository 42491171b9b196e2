"""What happens during a turn, for a front end to draw.

`parent` is the id of the `Agent` step that an event belongs to, and empty for the main agent.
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
    requests: int = 0
    input_tokens: int = 0
    """Cache hits included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars. None where no price is known."""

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
    """One tool call. `result` is None until it ends."""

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
    """What `Session.ask` returns."""

    prompt: str
    text: str = ""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    usage: Usage = Usage()
    model: str = ""
    seconds: float = 0
    replayed: bool = False
    status: TurnStatus = "done"
    """`stopped` means that a hook or a limit ended it."""


@dataclass(frozen=True)
class TurnStarted:
    prompt: str


@dataclass(frozen=True)
class TextDelta:
    text: str
    kind: Literal["answer", "reasoning"] = "answer"
    parent: str = ""


@dataclass(frozen=True)
class ReplyEnded:
    """The model's reply is over. One that is `discarded` was cut off and is asked for again."""

    discarded: bool = False
    parent: str = ""


@dataclass(frozen=True)
class StepChanged:
    """A step began, or, with a result, ended. One that is denied never begins."""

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


@dataclass(frozen=True)
class TurnEnded:
    """The last event of every turn, however it ends."""

    turn: Turn


Event = TurnStarted | TextDelta | ReplyEnded | StepChanged | StepProgress | Notice | TurnEnded
