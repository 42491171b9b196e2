"""One agent at work in one turn: all that its tools, hooks and extensions can see and do."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ...errors import DshError
from ...market.loadout.loadout import Loadout
from ...system.secrets import redact
from ..context.system_prompt import SYSTEM
from ..main_thread import MainThread
from ..permissions.anchors import Anchor, working_folder
from ..replay.tape import Tape
from ..types.events import Event, Notice, Step, Usage
from ..types.extension import Extension, Passage
from ..types.frontend import Answers, Form
from ..types.hook_result import HookResult
from ..types.messages import Input, Message, Part, since_summary
from ..types.tool import Call, Result, Tool
from . import replies
from . import tool_calls as steps

if TYPE_CHECKING:
    from ...connectors.mcp.records import Progress
    from ..replay.receipts import Receipts
    from ..session import AgentSession

T = TypeVar("T")


@dataclass
class TurnState:
    """What the main agent and its subagents share during a turn."""

    session: AgentSession
    loadout: Loadout
    main_thread: MainThread | None = None
    """None in a preview."""
    cwd: Path = field(default_factory=Path.cwd)
    """As the turn began."""
    anchor: Anchor = field(init=False)
    """What may be read unasked is reckoned from here, wherever the model goes."""
    tape: Tape = field(default_factory=Tape)
    receipts: Receipts | None = None
    progress: Progress | None = None
    """Also hears of an MCP call's progress, where another agent has made the call."""
    threads: dict[str, list[Message]] = field(default_factory=dict)
    completions: dict[str, str] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    stop: str | None = None
    """Why the turn has to end before its next step."""
    abandoned: bool = False
    """It then counts as interrupted, so that its denials are not replayed as the user's choice."""
    counts: Counter[str] = field(default_factory=Counter)
    warned: set[str] = field(default_factory=set)
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """The user is asked one thing at a time."""

    def __post_init__(self) -> None:
        self.anchor = self.session.gate.anchor_history.anchor(
            Anchor(self.cwd, self.loadout.project)
        )


class RunContext:
    def __init__(
        self,
        turn_state: TurnState,
        earlier: Sequence[Message] = (),
        agent_id: str = "",
        agent_type: str = "",
    ) -> None:
        self.turn = turn_state
        self.session, self.loadout = turn_state.session, turn_state.loadout
        self.cwd = turn_state.cwd
        """It moves only between this agent's calls, so that each runs where it was cleared."""
        self.preview = turn_state.main_thread is None
        self.agent_id, self.agent_type = agent_id, agent_type
        self.thread = agent_id or "main"
        self.new_messages = turn_state.threads.setdefault(self.thread, [])
        """The messages of this turn."""
        self.system = SYSTEM
        self.allows_tool: Callable[[Tool], bool] = lambda tool: True
        """Which tools this agent is offered."""
        self.tool_lists: tuple[Sequence[str], ...] = ()
        """The `tools` of this subagent and of those above it. A call has to be in each."""
        self.grants: list[str] = []
        self.withheld: list[str] = []
        self.model = self.effort = ""
        self._earlier = earlier
        """From the last summary on."""
        self._earlier_notes = _notes(earlier)

    @property
    def messages(self) -> list[Message]:
        return since_summary(self.new_messages, self._earlier)

    @property
    def notes(self) -> list[Input]:
        """All that context is worked out from. A long conversation has few of them."""
        return since_summary(_notes(self.new_messages), self._earlier_notes)

    @property
    def replaying(self) -> bool:
        return self.turn.tape.replaying

    @property
    def anchors(self) -> tuple[Anchor, Anchor]:
        """Where the user put this agent, and where it is now."""
        return self.turn.anchor, Anchor(self.cwd, self.loadout.project)

    def follow_cwd(self) -> bool:
        """Go where the model's Python has gone, and say if that is a move.

        An outside engine's own tools stay where its turn began, and ours stay with them.
        """
        before = self.cwd
        self.cwd = before if self.session.engine else working_folder() or before
        return self.cwd != before

    def passages(self) -> list[Passage]:
        return [passage for message in self.notes for passage in message.passages]

    def add(self, message: Input) -> None:
        """Append `message`, without secrets and without what the model has already been told."""
        passages = [replace(each, text=redact(each.text)) for each in message.passages if each.text]
        if any(passage.key for passage in passages):
            passages = list(_unsent(passages, self.passages()))
        message = replace(message, passages=tuple(passages), prompt=redact(message.prompt))
        self.new_messages.append(message)
        self.new_messages[-1] = self.turn.tape.check(
            self.thread, len(self.new_messages) - 1, message
        )

    def comparable(self, text: str) -> str:
        """`text` as replay compares it: the same on every machine."""
        return self.session.places(self.loadout).comparable(text)

    def next_step_id(self) -> str:
        self.turn.counts[self.thread] += 1
        return f"{self.agent_id}.{self.turn.counts[self.thread]}".lstrip(".")

    def emit(self, event: Event) -> None:
        if self.turn.main_thread:
            self.turn.main_thread.emit(event)

    def notice(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        self.emit(Notice(redact(text), level))

    async def run_on_main_thread(self, function: Callable[[], Any]) -> Any:
        """Call `function` on the thread that began the turn."""
        try:
            return (
                await self.turn.main_thread.call(function) if self.turn.main_thread else function()
            )
        finally:
            if folder := working_folder():
                self.session.gate.anchor_history.moved_by_model(self.turn.anchor, folder)

    async def ask_frontend(self, question: Callable[[], Any]) -> Any:
        """Put a question to the front end. If the user has left the turn, it ends here."""
        answer = await self.run_on_main_thread(question)
        if await self.run_on_main_thread(lambda: self.session.frontend.abandoned):
            self.turn.stop, self.turn.abandoned = "Its cell has gone.", True
        return answer

    async def ask(self, form: Form) -> Answers:
        async with self.turn.asking:
            answers: Answers = await self.ask_frontend(partial(self.session.frontend.ask, form))
        return answers

    async def gather(self, part: Callable[[Extension], Awaitable[Sequence[T]]]) -> list[T]:
        """What every extension contributes. One that fails costs a warning."""
        found: list[T] = []
        for extension in self.session.extensions:
            try:
                found += await part(extension)
            except DshError as error:
                if str(error) not in self.turn.warned:
                    self.turn.warned.add(str(error))
                    self.notice(str(error), "warning")
        return found

    async def tools(self) -> dict[str, Tool]:
        """Where two share a name, the earlier extension's is kept."""
        found: dict[str, Tool] = {}
        for tool in filter(self.allows_tool, await self.gather(lambda each: each.tools(self))):
            found.setdefault(tool.name, tool)
        return found

    async def run_hooks(self, event: str, subject: str = "", **fields: Any) -> HookResult:
        hook_result = await self.session.hooks.run_hooks(self, event, subject, **fields)
        if hook_result.stop is not None:
            self.turn.stop = hook_result.stop
        if not hook_result.context:
            return hook_result
        return replace(
            hook_result, context=tuple(replace(p, replay="reuse") for p in hook_result.context)
        )

    async def complete(self, prompt: str, model: str = "") -> str:
        """One answer from a model, with no tools and no conversation."""
        return await replies.complete(self, prompt, model)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """Call a tool as the model would: through hooks and the gate, and shown as a step."""
        batch = steps.ToolCallBatch(self, [Part("call", tool=name, arguments=arguments)])
        await batch.run()
        return batch.message().outcomes[0].result

    async def delegate(self, prompt: str, agent: str = "", model: str = "") -> str:
        """Have a subagent do `prompt`, and return its answer."""
        chosen = {
            name: value for name, value in [("subagent_type", agent), ("model", model)] if value
        }
        description = " ".join(prompt.split()[:8])
        result = await self.call("Agent", {"description": description, "prompt": prompt, **chosen})
        if result.is_error:
            raise DshError(f"The subagent failed: {result.text}")
        return result.text

    async def permits(self, name: str, arguments: Mapping[str, Any]) -> bool:
        """Whether the gate would let this call run with nobody asked."""
        tool = (await self.tools()).get(name)
        if tool is None:
            return False
        return self.session.gate.decide(Call("", tool, arguments, self)).behavior == "allow"


def _unsent(passages: Iterable[Passage], sent: Iterable[Passage]) -> Iterable[Passage]:
    latest = {passage.key: passage.text for passage in sent}
    for passage in passages:
        if not passage.key or latest.get(passage.key) != passage.text:
            latest[passage.key] = passage.text
            yield passage


def _notes(messages: Sequence[Message]) -> list[Input]:
    return [message for message in messages if isinstance(message, Input) and message.is_note]
